"""kuntur pilots, with stand-ins for Slurm's commands that really start the pilots."""

import base64
import contextlib
import json
import re

import pytest

pytestmark = pytest.mark.config("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD")

# A job is a file in slurm/queue. The file slurm/site is run first, to vary what the cluster does.
SBATCH = """\
    echo "$@" >>slurm/calls
    for word; do case $word in --job-name=*) name=${word#*=};; esac; done
    cat >slurm/$name.sh
    state=RUNNING
    . slurm/site
    echo "$name|$state|$name" >slurm/queue/$name
    [ $state = PENDING ] || (sh slurm/$name.sh; rm slurm/queue/$name) >$name.out 2>&1 </dev/null &
    """
WAITER = "executable = wait.sh\nrequest_memory = 100\n"


def in_flight(pool):
    return sorted(file.name for file in pool.path("slurm/queue").iterdir())


@contextlib.contextmanager
def pilots(pool, *options, site=""):
    pool.mkdir("slurm/queue")
    pool.write("slurm/site", site)
    pool.script("slurm/sbatch", SBATCH)
    pool.script("slurm/squeue", "cat slurm/queue/* 2>/dev/null; true")
    pool.script("slurm/scancel", "rm slurm/queue/$2")
    pool.write("pilot.conf", "NETWORK_INTERFACE = 127.0.0.1\nSINGULARITY =\nDOCKER =\n")
    env = {"PATH": f"{pool.path('slurm')}:{pool.env['PATH']}", "TMPDIR": pool.mkdir("scratch")}
    usual = ["-interval", 1, "-idle", 12, "-manager", pool.address(), "-config", "pilot.conf"]
    with pool.path("said").open("w") as said:
        with pool.spawn("kuntur", "pilots", "slurm", *usual, *options, env=env, stderr=said) as process:
            try:
                yield
            finally:
                process.terminate()
    assert process.returncode == 0, pool.read("said")
    pool.eventually(lambda: in_flight(pool), [])
    assert not list(pool.path("scratch").iterdir())


def submit_waiters(pool, count):
    pool.script("wait.sh", f"until [ -e {pool.path('go')} ]; do sleep 0.2; done")
    return pool.submit(f"{WAITER}queue {count}")


def test_pilots_fill_their_allocation_up_to_the_cap_and_leave(pool):
    too_long = pool.submit("executable = /bin/true\nallowed_execute_duration = 7200\nqueue")
    cluster = submit_waiters(pool, 6)
    with pilots(pool, "-max", 2, "-time", "1h", site="export SLURM_CPUS_ON_NODE=2 SLURM_MEM_PER_NODE=900"):
        pool.eventually(lambda: [job["JobStatus"] for job in pool.jobs(cluster)].count(2), 4)
        sizes = pool.lines("condor_status", "-constraint", "PartitionableSlot", "-af", "TotalCpus", "TotalMemory")
        assert [[float(word) for word in line.split()] for line in sizes] == [[2, 900]] * 2
        assert f'Owner =?= "{pool.user}"' in pool.run("condor_status", "-af:r", "Start").stdout
        name = in_flight(pool)[0]
        token = pool.read(f"slurm/{name}.sh").splitlines()[2]
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        assert claims["machine"] == name and "WRITE" not in claims["scope"]
        assert abs(claims["exp"] - claims["iat"] - 25 * 3600) <= 1
        assert token not in pool.read("slurm/calls")
        pool.write("go", "")
        assert [job["ExitCode"] for job in pool.wait_done(cluster)] == [0] * 6
        pool.eventually(lambda: in_flight(pool), [])
    assert len(pool.read("slurm/calls").splitlines()) == 2
    assert "leaving: idle" in pool.read(f"{name}.out")
    assert pool.jobs(too_long)[0].get("NumJobStarts", 0) == 0


def test_only_what_is_needed_is_asked_for_and_then_withdrawn(pool):
    for misfit in "request_cpus = 5", "request_memory = 1T", "request_gpus = 1", "hold = true", "+MaxRuntime = 99999":
        pool.submit(f"executable = /bin/true\n{misfit}\nqueue 8")
    cluster = submit_waiters(pool, 9)
    with pilots(pool, "-cpus", 4, "-with", "--partition=short", site="state=PENDING"):
        pool.eventually(lambda: len(in_flight(pool)), 3)
        pool.run("condor_rm", cluster)
        pool.eventually(lambda: in_flight(pool), [])
    calls = pool.read("slurm/calls").splitlines()
    assert len(calls) == 3 and "--cpus-per-task=4 --mem=8192M --time=0:14400 --partition=short" in calls[0]


def test_a_draining_pilot_lets_its_job_finish(pool):
    cluster = submit_waiters(pool, 1)
    with pilots(pool, "-max", 1, "-time", 1000, "-drain", 910, "-everyone"):
        pool.wait_status(cluster, 2)
        assert "Owner" not in pool.run("condor_status", "-af:r", "Start").stdout
        name = in_flight(pool)[0]
        pool.eventually(lambda: "draining" in pool.read(f"{name}.out"))
        pool.write("go", "")
        assert [(job["ExitCode"], job["NumJobStarts"]) for job in pool.wait_done(cluster)] == [(0, 1)]


@pytest.mark.parametrize("site", ["exit 1", "echo false >slurm/$name.sh"])
def test_failing_pilots_back_off(pool, site):
    submit_waiters(pool, 1)
    with pilots(pool, site=site):
        pool.eventually(lambda: re.findall(r"waiting (\d+) s", pool.read("said"))[:2], ["2", "4"])


def test_bad_options_are_refused(pool):
    assert "kuntur pilots slurm" in pool.refused("kuntur", "pilots", "pbs")
    for option, value in ("-time", "1:30"), ("-memory", "lots"), ("-drain", "5h"), ("-name", "a b"), ("-idle", 1):
        assert option in pool.refused("kuntur", "pilots", "slurm", option, value)
