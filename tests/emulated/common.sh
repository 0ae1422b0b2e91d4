# shellcheck shell=dash disable=SC2016,SC2034
# common.sh: the pool's configuration, and what the suites check it with.
export PATH=/usr/bin:/bin
mkdir /etc/kuntur
cat >/etc/kuntur/kuntur.conf <<'EOF'
LOCAL_DIR = /tmp/pool
CONDOR_HOST = 127.0.0.1
NETWORK_INTERFACE = 127.0.0.1
NETWORK_HOSTNAME = localhost
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD
SEC_PASSWORD_DIRECTORY = /tmp/pool/keys
NUM_CPUS = 4
MEMORY = 256
JOB_DEFAULT_REQUESTDISK = 1024
WANT_SUSPEND = true
SUSPEND = TARGET.Pause =?= true
CONTINUE = TARGET.Pause =!= true
EOF
cd /tmp/work || exit
echo "Linux $(uname -r)"

tracking='condor_status -constraint PartitionableSlot -af JobTracking'
hog='dd if=/dev/zero bs=300M count=1 | sleep 600'

# expect WHAT PATTERN COMMAND: waits until the command's output matches.
expect() {
    for _ in $(seq 120); do
        got=$(eval "$3" 2>&1)
        # shellcheck disable=SC2254
        case $got in $2) echo "ok: $1" && return ;; esac
        sleep 0.5
    done
    echo "FAILED: $1: '$3' gave '$got'"
    tail -n 20 /tmp/pool/log/MasterLog /tmp/pool/log/StartLog
    poweroff -f
}

# submit SCRIPT [COMMAND]...: sets $job.
submit() {
    script=$(mktemp -p /tmp/work)
    printf '#!/bin/sh\nPATH=/bin\n%s\n' "$1" >"$script"
    chmod 755 "$script"
    shift
    job=$(printf '%s\n' "executable = $script" "$@" queue | su ada -c '/usr/bin/condor_submit -terse' | cut -d. -f1)
}

finish() {
    echo 'all passed'
    poweroff -f
}
