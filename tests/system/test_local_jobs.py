"""The local and scheduler universes, which run on the access point's own host."""

import pytest

from jobs import NO_MACHINE

GATED = """
    universe = {}
    executable = gated.sh
    log = job.log
    output = out.$(Cluster).$(Process)
"""
SCRIPT = 'echo "start $CONDOR_ID"; setsid sleep 600 & until [ -e go ]; do sleep 0.05; done; exit 4'


def submit(pool, universe, more="queue"):
    if not pool.path("gated.sh").exists():
        pool.script("gated.sh", SCRIPT)
    return pool.submit(GATED.format(universe) + more)


def await_start(pool, name="out.1.0"):
    pool.eventually(lambda: pool.path(name).exists() and pool.read(name))


@NO_MACHINE
def test_the_daemon_starts_on_demand_and_jobs_leave_nothing(pool):
    assert pool.pids("local") == []
    submit(pool, "scheduler")
    await_start(pool)
    assert pool.slots() == []
    pool.write("go", "")
    [job] = pool.wait_done(1)
    assert (job["ExitCode"], job["NumJobStarts"], pool.read("out.1.0")) == (4, 1, "start 1.0\n")
    assert job["ResidentSetSize"] > 0
    assert not pool.sleepers()


@NO_MACHINE
@pytest.mark.parametrize("victim", ["access", "local", "master"])
def test_a_job_outlives_its_daemons(pool, victim):
    submit(pool, "local")
    await_start(pool)
    pool.kill(victim)
    if victim == "master":
        pool.main.start()
    pool.write("go", "")
    pool.eventually(lambda: "return value 4" in pool.read("job.log"))
    [job] = pool.wait_done(1)
    assert job["NumShadowStarts"] == 1


@NO_MACHINE
def test_stopping_the_access_point_evicts_its_jobs(pool):
    submit(pool, "local")
    await_start(pool)
    pool.run("condor_off", "-daemon", "schedd")
    pool.eventually(lambda: pool.pids("access") + pool.pids("local") + list(pool.sleepers()), [])
    pool.write("go", "")
    pool.run("condor_on", "-daemon", "schedd")
    pool.eventually(lambda: "return value 4" in pool.read("job.log"))
    assert pool.wait_done(1)[0]["NumJobStarts"] == 2


@pytest.mark.config("""
    START_LOCAL_UNIVERSE = TotalLocalJobsRunning < 2 && TARGET.Allowed =!= false
    MAX_RUNNING_SCHEDULER_JOBS_PER_OWNER = 1
""")
def test_limits_and_priorities(pool):
    submit(pool, "local", "+Allowed = $(Process) != 3\npriority = $(Process)\nqueue 4")
    submit(pool, "scheduler", "queue 2")
    submit(pool, "local", "requirements = false\npriority = 9\nqueue")
    pool.eventually(pool.states, "1221" "21" "1")
    pool.run("condor_rm", "1.2", "2.0")
    pool.eventually(pool.states, "221" "2" "1")
    assert pool.lines("condor_status", "-af", "State") == ["Unclaimed"]


@pytest.mark.config("""
    START = false
    NUM_SLOTS = 1
    PREEMPT = true
    USER_JOB_WRAPPER = /bin/false
    use POLICY : Hold_If_Memory_Exceeded
""")
def test_the_hosts_slots_have_no_say(pool):
    submit(pool, "local", "request_memory = 1\nshould_transfer_files = yes\nqueue 6")
    for proc in range(6):
        await_start(pool, f"out.1.{proc}")
    pool.write("go", "")
    assert [(job["ExitCode"], job["NumJobStarts"]) for job in pool.wait_done(1)] == [(4, 1)] * 6


@NO_MACHINE
def test_a_job_that_cannot_start_is_held(pool):
    pool.write("data", "no program")
    pool.submit("universe = local\nexecutable = data\nqueue")
    assert pool.wait_status(1, 5)[0]["HoldReasonCode"] == 6


@pytest.mark.config("STARTER_ALLOW_RUNAS_OWNER = false\nSLOT1_1_USER = slot1_1")
def test_a_job_runs_as_its_owner(cluster):
    for user, universe in (cluster.alice, "local"), (cluster.bob, "scheduler"):
        assert user.output_of("id -un", f"universe = {universe}") == [user.user]


@pytest.mark.config("START_LOCAL_UNIVERSE = false")
def test_a_waiting_job_is_not_offered_to_the_pool_after_a_restart(pool):
    local = pool.submit("universe = local\nexecutable = /bin/true\nqueue")
    pool.restart()
    pool.wait_done(pool.submit("executable = /bin/true\nqueue"))
    assert pool.lines("condor_q", local, "-af", "JobStatus", "NumJobStarts") == ["1 0"]
