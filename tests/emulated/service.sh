# shellcheck shell=dash disable=SC2016,SC2154
# service.sh: the units and the Debian package's scripts, under systemd.
# shellcheck source=/dev/null
. /tests/common.sh
config=/etc/kuntur/kuntur.conf

# still_runs WHAT: the job is as it was, and the daemons know it.
still_runs() {
    expect "$1" "2 1 $first" "echo \$(condor_q $job -af JobStatus NumJobStarts) \$(cat starts)"
    expect '  and its slot is busy' "$job.0" "condor_status -constraint 'Activity == \"Busy\"' -af JobId"
    expect '  and it is alive' "/proc/$first" "ls -d /proc/$first"
    expect '  in its cgroups' "$cgroups" "cat /proc/$first/cgroup"
}

sh /debian/postinst configure
expect 'the package makes the account' 'kuntur:*' 'grep ^kuntur: /etc/passwd'
expect 'and starts nothing' inactive 'systemctl is-active kuntur'

echo 'DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD' >>$config
systemctl enable --now kuntur
expect 'once started it answers' answers 'condor_q >/dev/null && echo answers'
submit 'until [ -e /tmp/work/go ]; do sleep 1; done' 'universe = local'
local_job=$job
expect 'a local job runs' 2 "condor_q $job -af JobStatus"
sed -i '$d' $config
systemctl restart kuntur
expect 'jobs get cgroups, though one ran before they were wanted' "cgroup v${CGROUP_VERSION:?}" "$tracking"

submit 'echo $$ >>/tmp/work/starts; until [ -e /tmp/work/go ]; do sleep 1; done; echo done' 'output = out' \
    'should_transfer_files = YES' 'request_memory = 64'
expect 'a job starts' '[0-9]*' 'cat starts'
first=$(cat starts)
cgroups=$(cat "/proc/$first/cgroup")
expect "in the jobs' unit" '*/kuntur-jobs.service/*/job_*' "cat /proc/$first/cgroup"
expect "and nowhere in the daemons'" 0 "grep -c /kuntur.service /proc/$first/cgroup"
expect 'it is not spared when memory runs out' 0 "cat /proc/$first/oom_score_adj"

master=$(cat /run/kuntur.pid)
systemctl restart kuntur
expect 'a restart replaces the master' '' "ls /proc | grep -x $master"
still_runs 'and leaves the job running'

echo 'MAX_JOBS_PER_OWNER = 77' >>$config
systemctl reload kuntur
expect 'a reload reads the configuration' 77 'condor_config_val -schedd MAX_JOBS_PER_OWNER'

echo 'if' >>$config
expect 'a bad configuration fails a reload' failed 'systemctl reload kuntur 2>/dev/null || echo failed'
expect 'and a restart' failed 'systemctl restart kuntur 2>/dev/null || echo failed'
sed -i '$d' $config
still_runs 'mended, the service comes back by itself'

cp -a /usr/libexec/kuntur /usr/libexec/new && rm -r /usr/libexec/kuntur && mv /usr/libexec/new /usr/libexec/kuntur
sh /debian/postinst configure 0.0.1
expect 'an upgrade runs the new programs' /usr/libexec/kuntur/kuntur-master 'readlink /proc/$(cat /run/kuntur.pid)/exe'
still_runs 'and leaves the job running'

master=$(cat /run/kuntur.pid)
kill -KILL "$master"
expect 'a master that crashes is replaced' '[0-9]*' "grep -vx $master /run/kuntur.pid"
still_runs 'and the job runs on'

touch go
expect 'the job ends, having started once' '0 1' "condor_history $job -af ExitCode NumJobStarts"
expect 'with its output' 'done' 'cat out'
expect 'so does the local job' '0 1' "condor_history $local_job -af ExitCode NumJobStarts"
submit "$hog" 'request_memory = 128'
expect 'limits still hold' 102 "condor_q $job -af HoldReasonSubCode"
expect 'and stop neither unit' 'active active' 'systemctl is-active kuntur kuntur-jobs | xargs'

submit 'trap "touch /tmp/work/warned; exit" TERM; touch /tmp/work/ready; sleep 600 & wait'
expect 'another job starts' ready 'ls ready'
for action in 'stop kuntur' 'restart kuntur-jobs' 'start shutdown.target'; do
    rm -f ready warned
    # shellcheck disable=SC2086
    systemctl $action
    expect "'systemctl $action' evicts it gently" warned 'ls warned'
    [ "$action" != 'stop kuntur' ] || expect 'and leaves no keeper' '' \
        'pidof kuntur-keeper kuntur-master | xargs -n 1 | grep -vx "$(cat /run/kuntur-jobs.pid)"'
    kuntur up
    expect "  after 'kuntur up' it runs again" ready 'ls ready'
    expect '  and the master is the service' active 'systemctl is-active kuntur'
done

kuntur down
expect "'kuntur down' stops the service" inactive 'systemctl is-active kuntur'
mv $config /tmp/head.conf
echo 'DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR' >>/tmp/head.conf
kuntur up
expect 'a personal pool is not the service' 'inactive up' 'echo $(systemctl is-active kuntur) $(condor_q >/dev/null && echo up)'
kuntur down
CONDOR_CONFIG=/tmp/head.conf kuntur up
(umask 077 && eval "$(CONDOR_CONFIG=/tmp/head.conf kuntur invite -name node)")
expect "'kuntur join' starts the service, whatever the umask" active 'systemctl is-active kuntur'
expect 'and the new machine has cgroups' "*node cgroup v$CGROUP_VERSION*" \
    'CONDOR_CONFIG=/tmp/head.conf condor_status -af Machine JobTracking'
CONDOR_CONFIG=/tmp/head.conf kuntur down

sh /debian/prerm remove
expect 'removal stops everything' 'inactive inactive' 'systemctl is-active kuntur kuntur-jobs | xargs'
expect 'and leaves no process' '' 'ps | grep [k]untur'

finish
