"""condor_submit against a real access point."""

import os
import subprocess

import pytest

from harness import frozen
from jobs import HELD_JOB, NO_MACHINE


def submit(pool, text, *arguments, **options):
    pool.write("job.sub", text)
    return pool.run("condor_submit", "job.sub", *arguments, **options)


def refusal(pool, text, *arguments):
    pool.write("job.sub", text)
    return pool.refused("condor_submit", "job.sub", *arguments)


@NO_MACHINE
def test_each_style_of_report(pool):
    said = submit(pool, HELD_JOB + "queue 3")
    assert (said.stdout, said.stderr) == ("Submitting job(s)...\n3 job(s) submitted to cluster 1.\n", "")
    assert submit(pool, HELD_JOB + "queue 2", "-terse").stdout == "2.0 - 2.1\n"
    verbose = pool.lines("condor_submit", "-", input=HELD_JOB + "queue")
    assert verbose[:2] == ["", "** Proc 3.0:"] and 'Cmd = "/bin/true"' in verbose
    assert "1 job(s) submitted to cluster 4." in pool.lines("condor_submit", input=HELD_JOB)


@NO_MACHINE
def test_jobs_arrive_as_described_and_survive_a_restart(pool):
    pool.write("rows.csv", "\ufeffJosé,1 GiB\r\n\r\n,\r\nb, 512\r\n".encode())
    submit(pool, HELD_JOB + """
arguments = $(tag) $(name) $(Cluster).$(Process)
request_memory = $(size)
batch_name = overridden
queue name, size from rows.csv
hold = false
arguments = "last one"
queue
""", "tag=t", "-append", "priority = 4", "-batch-name", "sweep")
    columns = "Args", "Arguments", "RequestMemory", "JobStatus", "HoldReasonCode", "JobPrio", "JobBatchName"
    wanted = [
        "t José 1.0,undefined,1024,5,15,4,sweep",
        "t b 1.1,undefined,512,5,15,4,sweep",
        "undefined,last one,128,1,undefined,4,sweep",
    ]
    for _ in range(2):
        assert [line.replace(", ", ",") for line in pool.lines("condor_q", "-af:,", *columns)] == wanted
        pool.restart("access")


@NO_MACHINE
def test_a_fault_queues_nothing(pool):
    late = refusal(pool, HELD_JOB + "arguments = $(Process)\nqueue 20000\nrequest_cpus = 2 cores\nqueue")
    assert "job.sub, line 5: request_cpus = 2 cores: write a number" in late
    assert "-maxjobs sets the limit at 2" in refusal(pool, HELD_JOB + "queue 3", "-maxjobs", "2")
    assert "MAX_JOBS_PER_SUBMISSION" in refusal(pool, HELD_JOB + "queue 1000000000")
    assert "the grid universe is not supported" in refusal(pool, HELD_JOB + "universe = grid\nqueue")
    assert "-password is not supported" in refusal(pool, HELD_JOB + "queue", "-password")
    assert "too large" in refusal(pool, HELD_JOB + f"arguments = {'x' * 12_000_000}\nqueue")
    assert pool.jobs() == []


@NO_MACHINE
def test_doubtful_files_are_warned_of_by_name(pool):
    said = submit(pool, HELD_JOB + "input = absent.txt\nlog = nowhere/events\nouptut = x\nqueue 2").stderr
    assert [line.startswith("WARNING") for line in said.splitlines()] == [True] * 3
    assert "absent.txt" in said and "nowhere/events" in said and "Did you mean output?" in said
    assert len(pool.jobs()) == 2
    assert submit(pool, HELD_JOB + "input = absent.txt\nqueue", "-disable").stderr == ""


def test_a_script_saved_on_windows(workspace):
    workspace.write("run.sh", b"#!/bin/sh\r\n", executable=True)
    text = "executable = run.sh\nqueue"
    assert "dos2unix" in refusal(workspace, text, "-dry-run", "ads")
    assert "WARNING" in submit(workspace, text, "-dry-run", "ads", "-allow-crlf-script").stderr


def test_such_a_script_is_queued_with_a_warning(pool):
    pool.write("run.sh", b"#!/bin/sh\r\n", executable=True)
    assert "dos2unix" in submit(pool, "executable = run.sh\nhold = true\nqueue").stderr
    assert len(pool.jobs()) == 1


def test_a_dry_run_needs_no_pool(workspace):
    text = HELD_JOB + "universe = grid\narguments = $(Item)"
    said = submit(workspace, text, "-dry-run", "ads", "-queue", "in", "a", "b")
    assert "a real submission is refused" in said.stderr
    first, second, _ = workspace.read("ads").split("\n\n")
    assert {"ProcId=0", 'Args="a"', "JobUniverse=9"} <= set(first.splitlines())
    assert second == 'ProcId=1\nArgs="b"'
    assert "kuntur up" in refusal(workspace, HELD_JOB + "queue")


def test_a_job_that_no_machine_could_run(pool):
    assert submit(pool, HELD_JOB + "request_memory = 8 GiB\nrequest_cpus = 4\nqueue").stderr == ""
    said = submit(pool, HELD_JOB + "request_memory = $(size)\nqueue size in (1G 9G)").stderr
    assert "job 2.1: none meets TARGET.Memory >= RequestMemory, with RequestMemory = 9216" in said
    assert len(pool.jobs("2")) == 2


@NO_MACHINE
def test_a_frozen_manager_does_not_hold_up_a_submission(pool):
    with frozen(pool.pid("manager")):
        assert submit(pool, HELD_JOB + "queue", "-terse").stdout == "1.0 - 1.0\n"


@NO_MACHINE
@pytest.mark.skipif(os.geteuid() != 0, reason="only root's jobs belong to another account")
def test_files_of_root_are_checked_as_the_owner_of_the_jobs(pool):
    def submit_as_root(text):
        return subprocess.run([pool.bin / "condor_submit"], input=text, cwd=pool.dir, env=pool.env, text=True,
                              capture_output=True, check=False)

    private = pool.dir / "private"
    private.write_text("#!/bin/sh\n")
    private.chmod(0o700)
    assert f"root's jobs run as {pool.user}" in submit_as_root("executable = private").stderr
    said = submit_as_root(HELD_JOB + "input = private\naccounting_group = lab")
    assert f"{pool.user} cannot read '{private}'" in said.stderr
    assert pool.lines("condor_q", "-af", "Owner", "AccountingGroup") == [f"{pool.user} lab.{pool.user}"]
