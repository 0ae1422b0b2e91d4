# shellcheck shell=dash disable=SC2016,SC2154
# cgroup2.sh: jobs' limits and tracking where there is only cgroup v2.
# shellcheck source=/dev/null
. /tests/common.sh
mount -t cgroup2 -o nsdelegate cgroup2 /sys/fs/cgroup
echo '+memory +cpu' >/sys/fs/cgroup/cgroup.subtree_control
echo 'CONDOR_IDS = 1500.1500' >>/etc/kuntur/kuntur.conf # under root, this account's jobs then run as nobody
mkdir /tmp/pool && chown ada: /tmp/pool

# start CGROUP USER: starts the master with nothing else in that cgroup.
start() {
    sh -c "echo \$\$ >$1/cgroup.procs && exec su $2 -c 'exec /usr/bin/condor_master'"
}

stop() {
    kill -QUIT "$(awk '/is starting as process/ { pid = $NF } END { print pid }' /tmp/pool/log/MasterLog)"
    expect 'the master stops' '' 'pidof kuntur-master kuntur-keeper'
}

service=/sys/fs/cgroup/service
mkdir $service
start $service root
expect 'a master started by root uses cgroups' 'cgroup v2' "$tracking"

submit "$hog" 'request_memory = 128'
expect 'a job over its request is held' '34 102 *limit of 128 MB*' \
    "condor_q $job -af HoldReasonCode HoldReasonSubCode HoldReason"
submit 'head -c 200000000 /dev/zero >$TMPDIR/file; sleep 600' 'request_memory = 128'
expect 'so is one that fills a scratch directory in RAM' '*scratch directory*' "condor_q $job -af HoldReason"
submit "$hog"
expect 'one that stated nothing is requeued with more' '1 384' "condor_q $job -af JobStatus RequestMemory"
condor_rm -all >/dev/null

submit 'head -c 40000000 /dev/zero >$TMPDIR/file; (env -i setsid sleep 601 &); exec sleep 601' \
    'request_memory = 128' 'request_cpus = 2'
expect 'scratch counts once' true "condor_q $job -af 'MemoryUsage >= 38 && MemoryUsage < 60'"
cgroup=$(dirname "$(grep -l . $service/*/job_*/cgroup.procs)")
expect 'the limit, swap and the weight are set' '134217728 0 80' \
    "cat $cgroup/memory.max $cgroup/memory.swap.max $cgroup/cpu.weight | xargs"
condor_qedit "$job" Pause true >/dev/null
expect 'suspension freezes it' '*frozen 1*' "cat $cgroup/cgroup.events"
condor_qedit "$job" Pause false >/dev/null
expect 'and it thaws' '*frozen 0*' "cat $cgroup/cgroup.events"
pids=$(xargs <"$cgroup/cgroup.procs")
expect 'it has two processes' '[0-9]* [0-9]*' "echo $pids"
kill -KILL "$(awk '/^PPid/ { print $2 }' "/proc/${pids%% *}/status")"
expect 'none outlives a dead keeper' '' "ls /proc | grep -xE '$(echo "$pids" | tr ' ' '|')'"
condor_rm -all >/dev/null
expect 'its cgroup is removed' '' "find $service -name 'job_*'"

submit 'setsid sleep 602 & cat /proc/self/cgroup' 'output = out.$(Process)' 'request_cpus = 4' 'queue 2'
expect 'jobs follow one whose leftovers were killed' '0 0 0' "condor_history $job -af ExitCode | xargs"
expect 'each in a cgroup' 3 'grep -l /job_ out.* | wc -l'
expect 'and no leftover lives' '' 'pidof sleep'
submit 'true' 'input = /missing' 'skip_filechecks = true' 'should_transfer_files = NO'
expect 'a failure to start is explained' 8 "condor_q $job -af HoldReasonCode"
condor_restart >/dev/null
expect 'a restarted master keeps its cgroups' 2 "grep -c 'jobs get cgroups in $service/[^/]*\$' /tmp/pool/log/MasterLog"
stop

delegated=/sys/fs/cgroup/delegated
mkdir $delegated
chown ada $delegated $delegated/cgroup.procs $delegated/cgroup.subtree_control
start $delegated ada
expect 'a delegated cgroup needs no root' 'cgroup v2' "$tracking"
submit "$hog" 'request_memory = 128'
expect 'and holds a job to its limit' 102 "condor_q $job -af HoldReasonSubCode"
stop
expect 'it is left as it was found' '' "find $delegated -mindepth 1 -type d; cat $delegated/cgroup.subtree_control"

sleep 600 &
echo $! >$delegated/cgroup.procs
start $delegated ada
expect 'in a shared cgroup jobs are polled' polling "$tracking"
expect 'the log says why' '*other processes share*' 'cat /tmp/pool/log/MasterLog'
expect 'and nothing is left there' '' "find $delegated -mindepth 1 -type d"

finish
