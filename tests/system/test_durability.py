"""Streams of jobs under crashes and users' actions, and failures that must not repeat at full speed."""

import contextlib
import random
import re
import signal
import sqlite3
import time

import pytest

from harness import send_signal
from jobs import COMPLETED, REMOVED, began, stories

TRANSFER = pytest.mark.parametrize("transfer", ["NO", "YES"], ids=["shared", "transferred"])


def submit_stream(pool, count, transfer):
    pool.script("note", f'echo "$1" >>{pool.path("began")}\necho "$1"\n')
    pool.mkdir("out")
    pool.submit(
        f"executable = note\narguments = $(Process)\noutput = out/$(Process)\nlog = log\n"
        f"should_transfer_files = {transfer}\nqueue {count}"
    )


def assert_each_finished_once(pool, count):
    ended = [(ad["ProcId"], ad["JobStatus"], ad["ExitCode"]) for ad in pool.wait_done(1)]
    assert ended == [(proc, COMPLETED, 0) for proc in range(count)]
    assert [pool.read(f"out/{proc}") for proc in range(count)] == [f"{proc}\n" for proc in range(count)]
    assert len(list(pool.path("out").iterdir())) == count
    told = stories(pool)
    assert len(told) == count
    for job, story in told.items():
        assert (story.count(0), story.count(5), story[-1]) == (1, 1, 5), job


@TRANSFER
@pytest.mark.parametrize("victim", ["access", "manager", "execute", "keeper", "agent", "master", "host"])
def test_every_job_finishes_once_whatever_is_killed(pool, victim, transfer):
    count = 600
    submit_stream(pool, count, transfer)
    for reached in 30, 200:
        pool.eventually(lambda: len(began(pool)) >= reached)
        if victim == "host":
            pool.restart()
        elif victim == "master":
            pool.kill("master")
            pool.main.start()
        elif victim in ("keeper", "agent"):
            for pid in pool.keepers() if victim == "keeper" else pool.pids(victim):
                send_signal(pid, signal.SIGKILL)
        else:
            pool.restart(victim)
    assert_each_finished_once(pool, count)
    if victim in ("access", "manager"):
        assert len(began(pool)) == count


@TRANSFER
def test_actions_at_any_stage_leave_a_story_that_makes_sense(pool, transfer):
    count = 600
    submit_stream(pool, count, transfer)
    chance = random.Random(1)
    for _ in range(12):
        tool = chance.choice(["condor_hold", "condor_hold", "condor_rm"])
        pool.run(tool, "-constraint", "JobStatus == 2", check=False)
        pool.run("condor_release", "-all", check=False)
    ended = pool.wait_done(1)
    assert [ad["ProcId"] for ad in ended] == list(range(count))
    told = stories(pool)
    for ad in ended:
        story = "".join({0: "S", 1: "x", 4: "v", 5: "T", 9: "A", 12: "h", 13: "r", 40: ""}[number]
                        for number in told[f"1.{ad['ProcId']}"])
        assert re.fullmatch("S((xv)?hr)*" + ("(xv)?A" if ad["JobStatus"] == REMOVED else "xT"), story), ad


def test_a_job_that_is_always_requeued_is_paced(pool):
    pool.submit("executable = /bin/true\non_exit_remove = NumJobStarts >= 14\nqueue")
    [ad] = pool.wait_done(1)
    assert ad["NumJobStarts"] == 14
    assert ad["JobCurrentStartDate"] - ad["JobStartDate"] >= 4


@pytest.mark.config("NUM_CPUS = 1\nUSER_JOB_WRAPPER = @ROOT@/work/wrapper")
def test_a_machine_that_fails_every_start_is_tried_ever_more_slowly(pool):
    pool.submit("executable = /bin/true\nlog = log\nqueue 50")
    pool.eventually(lambda: sum(story.count(7) for story in stories(pool).values()) >= 9)
    pool.script("mended", 'exec "$@"').rename(pool.path("wrapper"))
    ended = pool.wait_done(1)
    assert {ad["JobStatus"] for ad in ended} == {COMPLETED}
    assert ended[0]["JobCurrentStartDate"] - ended[0]["JobStartDate"] >= 5


@pytest.mark.config("NUM_CPUS = 1\nSTART = TARGET.NumShadowStarts =!= 1 || TARGET.JobStatus == 1")
def test_a_job_that_its_slot_refuses_runs_later(pool):
    pool.submit("executable = /bin/true\nshould_transfer_files = NO\nlog = log\nqueue")
    assert [(ad["NumShadowStarts"], ad["NumJobStarts"]) for ad in pool.wait_done(1)] == [(2, 1)]
    assert stories(pool) == {"1.0": [0, 1, 5]}


def test_a_submission_revives_a_log_whose_folder_was_gone(pool):
    job = "executable = /bin/true\nhold = true\nlog = run/log\nqueue"
    pool.mkdir("run")
    pool.submit(job)
    pool.path("run").rename(pool.path("old"))
    pool.run("condor_rm", "1")
    pool.wait_done(1)
    pool.eventually(lambda: "will be tried again" in pool.main.log("SchedLog"))
    pool.mkdir("run")
    pool.write("job.sub", job)
    assert pool.run("condor_submit", "job.sub").stderr == ""
    assert stories(pool, "run/log")["2.0"] == [0]


def test_an_agent_that_outlives_its_daemon_does_not_repeat_events(pool):
    pool.submit("executable = /bin/true\nrequirements = false\nlog = log\nqueue")
    frozen = pool.pid("agent")
    send_signal(frozen, signal.SIGSTOP)
    pool.run("condor_hold", "1")
    pool.restart("access")
    pool.eventually(lambda: stories(pool), {"1.0": [0, 12]})
    outlived = frozen in pool.pids("agent")
    send_signal(frozen, signal.SIGCONT)
    assert not outlived
    pool.run("condor_rm", "1")
    pool.wait_done(1)
    assert stories(pool) == {"1.0": [0, 12, 9]}


def test_what_a_job_started_is_ended_when_its_keeper_dies_with_the_master(pool):
    pool.script("parent", "sleep 600 &\nwait\n")
    pool.submit("executable = parent\nshould_transfer_files = NO\nqueue")
    [first] = pool.eventually(pool.sleepers)
    execute, keeper = pool.pid("execute"), pool.pid("keeper")
    send_signal(execute, signal.SIGSTOP)
    pool.kill("master")
    send_signal(keeper, signal.SIGKILL)
    send_signal(execute, signal.SIGCONT)
    pool.main.start()
    pool.eventually(lambda: pool.sleepers() - {first})
    assert first not in pool.sleepers()


def test_a_result_outlasts_a_crash_at_each_end_before_its_commit(pool):
    pool.script("gate", f"until [ -e {pool.path('go')} ]; do sleep 0.05; done\necho done\n")
    pool.submit("executable = gate\nshould_transfer_files = YES\noutput = out\nlog = log\nqueue")
    pool.eventually(lambda: 1 in stories(pool)["1.0"])
    pool.main.kills += 1  # on a slow machine, the access point may tire of the lock first
    with contextlib.closing(sqlite3.connect(pool.main.dir / "spool/queue.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        pool.write("go", "")
        pool.wait_status(1, COMPLETED)
        pool.restart("execute")
        time.sleep(1)  # for the new daemon to offer the output again, which shows nowhere
        pool.kill("access")
    assert [ad["NumJobStarts"] for ad in pool.wait_done(1)] == [1]
    assert pool.read("out") == "done\n"
