"""The access point: what it promises about durability and order, and the policy that it applies."""

import re

import pytest

from harness import frozen
from jobs import COMPLETED, HELD, IDLE, REMOVED, began, stories


def gated_job(pool):
    pool.script("gate", 'echo "$1" >>began\nuntil [ -e go ]; do sleep 0.05; done\nexit "$1"\n')
    return "executable = gate\narguments = $(Process)\nshould_transfer_files = NO\nlog = log\n"


def test_submit_returns_with_its_events_in_the_log(pool):
    pool.submit("executable = /bin/true\nrequirements = false\nlog = log\nqueue 5000")
    assert stories(pool) == {f"1.{proc}": [0] for proc in range(5000)}


@pytest.mark.parametrize("daemon", ["access", None], ids=["crash", "restart"])
def test_the_queue_and_history_survive(pool, daemon):
    pool.wait_done(pool.submit("executable = /bin/true\nqueue"))
    pool.submit("executable = /bin/true\nrequirements = false\narguments = año $(Process)\n+Two = ProcId * 2\nqueue 3")
    pool.run("condor_hold", "-reason", "later", "2.1")
    pool.wait_done(pool.submit("executable = /bin/true\nqueue"))

    def everything():
        return [{name: ad[name] for name in ad if name != "ServerTime"} for ad in pool.jobs() + pool.history()]

    before = everything()
    assert [ad["JobStatus"] for ad in before] == [IDLE, HELD, IDLE, COMPLETED, COMPLETED]
    pool.restart(daemon)
    assert everything() == before
    assert pool.submit("executable = /bin/true\nqueue") == 4


def test_running_jobs_outlive_the_access_point(pool):
    pool.submit(gated_job(pool) + "queue 6")
    pool.eventually(lambda: began(pool), list("0123"))
    pool.restart("access")
    pool.write("go", "")
    assert [(ad["ExitCode"], ad["NumJobStarts"]) for ad in pool.wait_done(1)] == [(proc, 1) for proc in range(6)]
    assert began(pool) == list("012345")
    assert stories(pool) == {f"1.{proc}": [0, 1, 5] for proc in range(6)}


def test_crashes_under_load_neither_drop_nor_double_a_job_or_an_event(pool):
    count = 1500
    pool.script("note", 'echo "$1" >>began\n')
    pool.submit(f"executable = note\narguments = $(Process)\nshould_transfer_files = NO\nlog = log\nqueue {count}")
    for reached in 100, 500:
        pool.eventually(lambda: len(began(pool)) >= reached)
        pool.restart("access")
    assert len(pool.wait_done(1)) == count
    assert began(pool) == sorted(map(str, range(count)))
    assert stories(pool) == {f"1.{proc}": [0, 1, 5] for proc in range(count)}


def test_events_wait_for_a_log_that_cannot_be_written(pool):
    pool.submit("executable = /bin/true\nhold = true\nlog = log\nqueue")
    pool.path("log").rename(pool.path("first"))
    pool.mkdir("log")
    pool.run("condor_release", "1")
    pool.wait_status(1, COMPLETED)
    assert pool.history() == []
    pool.path("log").rmdir()
    pool.wait_done(1)
    assert stories(pool)["1.0"][-3:] == [13, 1, 5]


def test_a_job_leaves_although_the_folder_of_its_log_is_gone(pool):
    pool.mkdir("run")
    pool.submit("executable = /bin/true\nhold = true\nlog = run/log\nqueue")
    pool.path("run/log").unlink()
    pool.path("run").rmdir()
    pool.run("condor_rm", "1")
    assert [ad["JobStatus"] for ad in pool.wait_done(1)] == [REMOVED]


def test_a_released_job_does_not_start_beside_its_last_attempt(pool):
    pool.script("linger", """\
        mkdir running || echo overlap >>began
        trap 'sleep 0.5; rmdir running; exit 1' TERM
        echo start >>began
        until [ -e go ]; do sleep 0.05; done
        """)
    pool.submit("executable = linger\nshould_transfer_files = NO\nlog = log\nqueue")
    pool.eventually(lambda: began(pool) and stories(pool)["1.0"], [0, 1])
    pool.run("condor_hold", "1")
    pool.run("condor_release", "1")
    pool.eventually(lambda: len(began(pool)) > 1)
    pool.write("go", "")
    pool.wait_done(1)
    assert began(pool) == ["start", "start"]
    assert stories(pool) == {"1.0": [0, 1, 4, 12, 13, 1, 5]}


def test_a_removed_job_waits_for_its_machine_unless_forced(pool):
    pool.submit(gated_job(pool) + "queue")
    pool.eventually(lambda: stories(pool)["1.0"], [0, 1])
    with frozen(pool.pid("execute")):
        pool.run("condor_rm", "1")
        assert [ad["JobStatus"] for ad in pool.jobs()] == [REMOVED]
        pool.run("condor_rm", "-forcex", "1")
        assert [ad["JobStatus"] for ad in pool.wait_done(1)] == [REMOVED]
    assert stories(pool) == {"1.0": [0, 1, 4, 9]}
    pool.eventually(lambda: [slot["Cpus"] for slot in pool.slots()], [4])


@pytest.mark.config("NUM_CPUS = 1")
def test_a_users_jobs_start_by_priority_and_then_by_id(pool):
    job = gated_job(pool)
    pool.submit(job + "queue")
    pool.eventually(lambda: began(pool))
    pool.submit(job + "arguments = $(code)\npriority = $(rank_in_line)\nqueue code, rank_in_line from (\n"
                "4 -5\n2 0\n1 10\n3 0\n)")
    pool.write("go", "")
    pool.wait_done(2)
    assert pool.read("began").split() == list("01234")


def test_even_the_shortest_job_logs_its_size(pool):
    pool.wait_done(pool.submit("executable = /bin/true\nshould_transfer_files = YES\nlog = log\nqueue"))
    assert re.fullmatch("000 040 040 001 (006 )+040 040 005 ", "".join(re.findall(r"(?m)^\d{3} ", pool.read("log"))))


def test_exit_policy_retries_and_holds(pool):
    pool.submit("executable = /bin/false\nmax_retries = 2\nlog = log\nqueue")
    assert [ad["NumJobStarts"] for ad in pool.wait_done(1)] == [3]
    assert stories(pool) == {"1.0": [0, 1, 4, 1, 4, 1, 5]}
    pool.submit("executable = /bin/false\non_exit_hold = ExitCode != 0\non_exit_hold_subcode = 7\nqueue")
    assert [(ad["HoldReasonCode"], ad["HoldReasonSubCode"]) for ad in pool.wait_status(2, HELD)] == [(3, 7)]


def test_holds_and_evictions_are_counted_by_reason(pool):
    pool.script("wait", f'[ -e {pool.path("go")} ] || exec sleep 600\n')
    pool.submit("executable = wait\nshould_transfer_files = YES\ntransfer_output_files = absent\nlog = log\nqueue")
    for starts in 1, 2:
        pool.eventually(lambda: stories(pool)["1.0"].count(1), starts)
        pool.run("condor_hold", "1")
        if starts == 2:
            pool.eventually(lambda: pool.jobs()[0]["CurrentHosts"], 0)
            pool.write("go", "")
        pool.run("condor_release", "1")
    [ad] = pool.wait_status(1, HELD)
    assert ad["NumHoldsByReason"] == ad["NumVacatesByReason"] == {"UserRequest": 2, "TransferOutputError": 1}
    assert (ad["NumHolds"], ad["NumVacates"], ad["NumSystemHolds"], ad["VacateReasonCode"]) == (3, 3, 0, 12)
    pool.eventually(lambda: stories(pool)["1.0"][-2:], [4, 12])


@pytest.mark.config("SYSTEM_PERIODIC_HOLD = JobStatus == 2 && time() - JobCurrentStartDate >= 1")
def test_policy_that_reads_the_clock_acts_with_no_other_change(pool):
    pool.submit("executable = /bin/sleep\narguments = 600\nperiodic_remove = time() - EnteredCurrentStatus >= 1 "
                "&& JobStatus == 5\nqueue")
    assert [(ad["JobStatus"], ad["LastHoldReasonCode"]) for ad in pool.wait_done(1)] == [(REMOVED, 26)]


def test_strings_are_expanded_from_the_matched_slot(pool):
    pool.submit("executable = /bin/echo\narguments = $$(Machine) $$(Absent:spare) $$([MY.N * 2])\n+N = 21\n"
                "output = out\njob_machine_attrs = Machine\nqueue")
    [job] = pool.wait_done(1)
    assert pool.read("out") == "main spare 42\n"
    assert (job["MATCH_Machine"], job["MachineAttrMachine0"]) == ("main", "main")
    pool.submit("executable = /bin/echo\narguments = $$(Absent)\nqueue")
    assert "Absent" in pool.wait_status(2, HELD)[0]["HoldReason"]


def test_a_reader_that_stops_delays_nobody(pool):
    pool.submit("executable = /bin/true\nrequirements = false\narguments = $(Process)\nqueue 30000")
    with pool.spawn("condor_q", "-long") as reader:
        assert reader.stdout.readline()
        pool.wait_done(pool.submit("executable = /bin/true\nqueue"))
        pool.run("condor_rm", "1")
        assert pool.lines("condor_history", "1.29999", "-af", "Args") == ["29999"]
        reader.kill()
