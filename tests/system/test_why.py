"""kuntur why: each test sets up a cause on a real pool, and checks that the answer names it."""

import json
import os
import pty

import pytest

from harness import frozen
from jobs import NO_MACHINE, RUNNING, SLEEPER

EXIT_STATUS = {"well": 0, "stuck": 2, "waiting": 3}


def ask(pool, subject):
    result = pool.run("kuntur", "why", "--json", subject, check=False)
    if result.returncode == 1:
        return {"cause": None, "text": result.stderr}
    answer = json.loads(result.stdout)
    assert result.returncode == EXIT_STATUS[answer["outlook"]]
    return answer | {"text": "\n".join([answer["summary"], *answer["details"], *answer["advice"]])}


def expect(pool, subject, cause, *phrases, outlook=None):
    """Waits for the answer, as the daemons take a moment to hear of a change. Returns its text."""
    answer = {}

    def difference():
        answer.update(ask(pool, subject))
        return None if answer["cause"] == cause and all(each in answer["text"] for each in phrases) else dict(answer)

    pool.eventually(difference, None)
    assert outlook in (None, answer["outlook"])
    return answer["text"]


def sleeper(pool, settings="", count=1):
    return pool.submit(f"{SLEEPER}{settings}\nqueue {count}")


def running(pool, settings="", count=1):
    cluster = sleeper(pool, settings, count)
    pool.wait_status(cluster, RUNNING)
    return cluster


@pytest.mark.config('STARTD_ATTRS = Site\nSite = "north"')
def test_conditions_that_no_machine_meets(pool):
    pool.add_machine("small", 'MEMORY = 1024\nSTARTD_ATTRS = Site\nSite = "south"')
    large = sleeper(pool, "request_memory = 20000")
    expect(pool, large, "unmet-condition", "TARGET.Memory >= RequestMemory",
           "at least 20000 MiB; the nearest is 8192 MiB, on slot1@main", outlook="stuck")
    expect(pool, "small", "unsuitable", f"1 waiting job, such as {large}.0")
    expect(pool, sleeper(pool, 'requirements = Site == "soutj"'), "unmet-condition", 'require Site == "south"')
    expect(pool, sleeper(pool, "requirements = HasFileTransfre"), "unmet-condition",
           "No machine publishes HasFileTransfre", "a mistake for HasFileTransfer")
    expect(pool, sleeper(pool, 'requirements = Site == "south"\nrequest_memory = 2000'), "conflicting-conditions",
           "the nearest is 1024 MiB, on slot1@small")

    advice = ask(pool, large)["advice"][0].split(": ")[1]
    assert advice == f"kuntur qedit {large}.0 RequestMemory 8192"
    pool.run(*advice.split())
    expect(pool, large, "running", "on slot1_1@main", "that suited, of 2 free slots", outlook="well")


@pytest.mark.config('START = TARGET.Project =?= "optics"')
def test_a_machine_that_refuses(pool):
    expect(pool, "main", "no-demand", outlook="well")
    job = sleeper(pool, '+Project = "maths"')
    expect(pool, job, "refused", 'slot1@main requires TARGET.Project =?= "optics"', 'The job has Project = "maths"')
    expect(pool, "main", "refuses-jobs", 'START of slot1@main is TARGET.Project =?= "optics"', f"kuntur why {job}.0")


@pytest.mark.config("DB_LIMIT = 1\nGROUP_NAMES = lab\nGROUP_QUOTA_lab = 1\nNUM_CPUS = 8")
def test_limits_quotas_and_ceilings(pool):
    expect(pool, sleeper(pool, "concurrency_limits = db:2"), "concurrency-limit", "0 of 1 in use", outlook="stuck")
    expect(pool, "main", "jobs-limited")
    pool.run("condor_rm", 1)
    pool.run("condor_userprio", "-setceiling", "ann@localhost", 1)
    for settings, cause, name in [
        ("concurrency_limits = db", "concurrency-limit", "limit db"),
        ("accounting_group = lab\naccounting_group_user = bob", "group-quota", "group lab"),
        ("accounting_group_user = ann", "ceiling", "user ann@localhost"),
    ]:
        running(pool, settings)
        expect(pool, sleeper(pool, settings), cause, f"{name}: 1 of 1 in use, and it needs 1", outlook="waiting")


@pytest.mark.config("NUM_CPUS = 1")
def test_a_full_pool_and_who_is_ahead(pool):
    running(pool, "accounting_group_user = holder")
    mine = sleeper(pool, "accounting_group_user = ann", 3)
    expect(pool, f"{mine}.2", "busy", "in use by holder@localhost", "after 2 jobs of the same user")
    expect(pool, "main", "working", "1 of its 1 core in use", "3 waiting jobs")

    pool.run("condor_userprio", "-setfactor", "ann@localhost", 100000)
    theirs = sleeper(pool, "accounting_group_user = bob", 2)
    sleeper(pool, "accounting_group_user = hopeless\nrequirements = false")
    text = expect(pool, mine, "users-ahead", "with 2 jobs waiting: bob@localhost", outlook="waiting")
    assert "hopeless" not in text
    expect(pool, f"{theirs}.1", "busy", "after 1 job of the same user", f"kuntur prio +1 {theirs}.1")
    pool.run("kuntur", "prio", "+1", f"{theirs}.1")
    assert "of the same user" not in expect(pool, f"{theirs}.1", "busy")


@pytest.mark.config("NUM_CPUS = 1")
def test_a_slot_that_was_taken_over(pool):
    pool.submit("executable = /bin/sleep\nqueue arguments in (0 1000)")
    expect(pool, "1.1", "running", "took over the slot", "has run 1 job before it")


@NO_MACHINE
def test_a_machine_that_vanishes(pool):
    node = pool.add_machine("node")
    job = sleeper(pool)
    expect(pool, job, "running")
    with frozen(node.pid("master")):  # or it would start the daemon again
        node.kill("execute")
        expect(pool, job, "disconnected", "unless the machine is back within")
    expect(pool, job, "running")


@pytest.mark.config("START = false\nIS_OWNER = true")
def test_a_machine_that_its_owner_keeps(pool):
    expect(pool, "main", "owner")
    expect(pool, sleeper(pool), "machines-closed", "is kept for its owner")


def test_room_that_is_kept_for_a_wide_job(pool):
    running(pool, "accounting_group_user = ann", 3)
    wide = sleeper(pool, "accounting_group_user = bob\nrequest_cpus = 4")
    expect(pool, wide, "busy", "Room is being gathered for it on slot1@main")

    def narrow_job_is_kept_out():
        """It starts if it comes while the reservation has lapsed."""
        narrow = sleeper(pool, "accounting_group_user = ann")
        pool.eventually(lambda: ask(pool, narrow)["cause"] != "matching")
        answer = ask(pool, narrow)
        pool.run("condor_rm", narrow)
        return answer["cause"] == "reserved" and answer["summary"]

    assert f"kept for job {wide}.0 of bob@localhost" in pool.eventually(narrow_job_is_kept_out)
    expect(pool, "main", "working", f"Room on slot1@main is kept for job {wide}.0", "if it had more room")


def test_draining_and_unhealthy_machines(pool):
    pool.run("condor_drain", "-reason", "new disks", "main")
    for name in ("main", "slot1@main"):
        expect(pool, name, "draining", "new disks", f"kuntur drain -cancel {name}")
    job = sleeper(pool)
    expect(pool, job, "machines-closed", "slot1@main would suit it, but is drained: new disks")

    execute = pool.main.dir / "execute"
    execute.chmod(0o555)
    expect(pool, "main", "unhealthy", "cannot write to the disk", outlook="stuck")
    pool.run("condor_drain", "-cancel", "main")
    expect(pool, job, "machines-closed", "is unhealthy: cannot write to the disk")
    execute.chmod(0o755)
    expect(pool, "slot1_1@main", "working")


@NO_MACHINE
def test_no_machine_and_then_a_choice_of_two(pool):
    job = sleeper(pool)
    expect(pool, job, "no-machines")
    expect(pool, "main", "no-execute-daemon")
    pool.run("condor_rm", job)
    pool.add_machine("slow.lab", "STARTD_ATTRS = Speed\nSpeed = 3")
    pool.add_machine("fast.lab", "STARTD_ATTRS = Speed\nSpeed = 7")
    expect(pool, sleeper(pool, "rank = Speed"), "running", "@fast.lab", "best that suited, of 2 free slots",
           "The job's rank gave it 7.")
    expect(pool, "fast", "working", "1 of its 4 cores")
    expect(pool, sleeper(pool), "running", "the least busy machine goes first; this one was")


@NO_MACHINE
def test_the_machine_that_a_job_failed_on(pool):
    pool.add_machine("has", 'NUM_CPUS = 1\nSTARTD_ATTRS = Program\nProgram = "/bin/true"')
    pool.add_machine("lacks", 'STARTD_ATTRS = Program\nProgram = "/no/such/program"')
    running(pool, 'requirements = Machine == "has"')
    job = pool.submit("executable = $$(Program)\ntransfer_executable = false\nqueue")
    expect(pool, job, "avoided", "It failed to start on lacks", "/no/such/program")
    expect(pool, "lacks", "avoided", f"such as {job}.0")


@NO_MACHINE
@pytest.mark.config("QUARANTINE_TIME = 1000\nQUARANTINE_QUICK_TIME = 100")
def test_a_quarantined_machine(pool):
    for name in ("sound", "sick"):
        pool.add_machine(name, f'NUM_CPUS = 1\nSTARTER_JOB_ENVIRONMENT = "NODE={name}"')
    pool.script("task", 'test "$NODE" = sound || exit 127\nsleep 0.3\n')
    pool.submit("executable = task\nqueue 200")
    expect(pool, "sick", "quarantined", "jobs fail here at once", "It opens by itself in", outlook="stuck")
    pool.run("condor_rm", "-all")


@pytest.mark.config("MAX_JOBS_RUNNING = 1\nSTART_LOCAL_UNIVERSE = false")
def test_what_the_access_point_keeps_back(pool):
    expect(pool, sleeper(pool, "deferral_time = time() + 7000"), "deferred", " min.")
    expect(pool, sleeper(pool, "universe = local"), "local-limit", "START_LOCAL_UNIVERSE")
    first = running(pool)
    waiting = sleeper(pool, "max_materialize = 1", 2)
    expect(pool, waiting, "max-jobs-running", "allows: 1 job")
    expect(pool, f"{waiting}.1", "not-materialized", "max_materialize is 1")
    expect(pool, first, "running", "the only one that suited, of 1 free slot")
    pool.run("condor_suspend", first)
    expect(pool, first, "suspended", f"kuntur continue {first}.0")


def test_a_manager_that_is_away(pool):
    annex = pool.add_host("annex", "SCHEDD")
    pool.main.stop()
    pool.env.update(annex.env)
    expect(pool, sleeper(pool), "no-manager", outlook="stuck")


def test_held_jobs(pool):
    expect(pool, sleeper(pool, "hold = true"), "held-by-user", "kuntur release 1.0", outlook="stuck")
    expect(pool, sleeper(pool, 'periodic_hold = true\nperiodic_hold_reason = "too odd"'), "held-by-policy", "too odd")
    missing = pool.submit("executable = /no/such/program\ntransfer_executable = false\nqueue")
    expect(pool, missing, "cannot-execute", "/no/such/program")
    lost = pool.submit("executable = /bin/true\nshould_transfer_files = YES\ntransfer_output_files = result\nqueue")
    expect(pool, lost, "output-error", "result")
    expect(pool, sleeper(pool, "allowed_execute_duration = 1"), "out-of-time", "AllowedExecuteDuration")
    data = pool.write("data", "")
    starved = sleeper(pool, "hold = true\nshould_transfer_files = YES\ntransfer_input_files = data")
    data.unlink()
    pool.run("condor_release", starved)
    expect(pool, starved, "input-error", str(data))


def test_jobs_that_have_ended(pool):
    pool.script("task", '[ "$1" = kill ] && kill -TERM $$\nexit "$1"\n')
    pool.wait_done(pool.submit("executable = task\nerror = err\nqueue arguments in (0 3 0)"))
    expect(pool, "1.0", "succeeded", outlook="well")
    expect(pool, "1", "failed", "Job 1.1 failed: it exited with code 3", str(pool.path("err")), "@main")
    expect(pool, pool.submit("executable = task\narguments = kill\nqueue"), "killed", "signal 15")
    pool.run("condor_rm", "-reason", "wrong input", sleeper(pool, "hold = true"))
    expect(pool, 3, "removed", "wrong input")


def test_advice_on_a_failure_can_be_followed(pool):
    pool.run("kuntur", "run", "false", check=False)
    assert ".kuntur-run" not in expect(pool, 1, "failed", "is not kept", "kuntur retry 1")
    pool.write("bad.sub", "executable = /bin/false\nqueue\n")
    pool.write("w.dag", "JOB A bad.sub\n")
    pool.run("condor_submit_dag", "w.dag")
    for job in 3, 2:
        assert "kuntur retry" not in expect(pool, job, "failed", "kuntur dag status 2")


def test_text_colour_and_bad_questions(pool):
    job = sleeper(pool, "requirements = false")
    pool.run("condor_hold", "-reason", "caf\u00e9 \033[2J", job)
    said = pool.refused("kuntur", "why", job)
    assert said.startswith("Job 1.0 is held: caf\u00e9") and "\nWhat to do:\n" in said and "\033" not in said
    for no_colour, escapes in ((None, 2), ("1", 0)):
        ours, theirs = pty.openpty()
        pool.run("kuntur", "why", job, check=False, stdout=theirs, env={"NO_COLOR": no_colour})
        os.close(theirs)
        assert os.read(ours, 4096).count(b"\033") == escapes
        os.close(ours)

    assert "kuntur why node7" in pool.run("kuntur", "why", "--help").stdout
    for subject, complaint in [("9", "no job of cluster 9"), ("1.5", "neither in the queue nor"),
                               ("nowhere", "no machine or slot named"), ('" || true || "', "not the name")]:
        assert complaint in ask(pool, subject)["text"]
    assert "name a job or a machine" in pool.refused("kuntur", "why")
    assert "name one job" in pool.refused("kuntur", "why", 1, 2)
