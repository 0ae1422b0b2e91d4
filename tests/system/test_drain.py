"""Draining and vacating: of one slot, of a machine, and what follows."""

import pytest

from jobs import IDLE, RUNNING, SLEEPER

TWO_SLOTS = "SLOT_TYPE_1 = 50%\nNUM_SLOTS_TYPE_1 = 2\nSLOT_TYPE_1_PARTITIONABLE = true"


def running_on(pool):
    return sorted(pool.lines("condor_q", "-run", "-af", "RemoteSlotID"))


@pytest.mark.config(TWO_SLOTS)
def test_slots_drain_and_resume_independently(pool):
    pool.submit(SLEEPER + "log = log\nqueue 4")
    pool.eventually(lambda: pool.read("log").count("Job executing"), 4)
    assert "Only this slot" in pool.run("condor_drain", "slot2@main").stdout
    pool.eventually(lambda: pool.tops("State", "Activity"), ["Unclaimed Idle", "Drained Idle"])
    pool.eventually(lambda: running_on(pool), ["1", "1"])
    assert pool.lines("condor_q", "-idle", "-af", "VacateReasonCode") == ["1014"] * 2
    assert "already in progress" in pool.refused("condor_drain", "slot2@main")

    pool.run("condor_drain", "-reason", "new disks", "main")
    assert pool.tops("DrainReason") == ["new disks"] * 2
    pool.run("condor_drain", "-cancel", "slot2@main")
    pool.eventually(lambda: running_on(pool), ["2", "2"])
    pool.eventually(lambda: pool.tops("State", "Activity"), ["Drained Idle", "Unclaimed Idle"])


@pytest.mark.config(TWO_SLOTS)
def test_a_request_is_cancelled_by_its_id(pool):
    request = pool.run("condor_drain", "-verbose", "slot1@main").stdout.split()[-1]
    pool.run("condor_drain", "slot2@main")
    assert pool.tops("DrainingRequestId")[0] == request
    assert "no drain has the id" in pool.refused("condor_drain", "-cancel", "-request-id", "x", "main")
    pool.run("condor_drain", "-cancel", "-request-id", request, "main")
    assert pool.tops("Draining =?= true") == ["false", "true"]


@pytest.mark.config(TWO_SLOTS)
@pytest.mark.parametrize("arguments, words", [
    (["nowhere"], "no machine 'nowhere'"),
    (["slot9@main"], "no slot slot9@main"),
    (["-check", "SlotID == 1", "main"], "not true of slot2@main"),
    (["-check", "1 +", "main"], "-check"),
    (["-fast", "-start", "true", "main"], "only for a graceful"),
    (["-exit-on-completion", "slot1@main"], "whole of main"),
    (["-cancel", "-quick", "main"], "-cancel"),
    ([], "name one machine"),
])
def test_a_bad_request_drains_nothing(pool, arguments, words):
    assert words in pool.refused("condor_drain", *arguments)
    assert pool.tops("State") == ["Unclaimed"] * 2


@pytest.mark.config("NUM_SLOTS = 2\nMaxJobRetirementTime = 100000")
def test_admitted_jobs_fill_the_wait_and_leave_when_it_is_over(pool):
    pool.wait_status(pool.submit(SLEEPER + "queue"), RUNNING)
    pool.run("condor_drain", "-start", "TARGET.Filler =?= true", "main")
    pool.submit(SLEEPER + "queue")
    pool.wait_status(pool.submit(SLEEPER + "+Filler = true\nqueue"), RUNNING)
    pool.eventually(lambda: sorted(pool.tops("Activity", "AcceptedWhileDraining")), ["Busy true", "Retiring false"])
    pool.run("condor_rm", 1)
    pool.eventually(lambda: pool.tops("State", "Activity"), ["Drained Idle"] * 2)
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus", "NumShadowStarts ?: 0"), ["1 0", "1 1"])


@pytest.mark.config(TWO_SLOTS)
def test_a_drain_outlives_a_crash_but_not_a_restart(pool):
    pool.run("condor_drain", "-reason", "repairs", "main")
    pool.run("condor_drain", "-cancel", "slot1@main")
    before = pool.tops("State", "DrainReason", "DrainingRequestId")
    pool.restart("execute")
    pool.eventually(lambda: pool.main.log("StartLog").count("joined the manager"), 2)
    pool.eventually(lambda: pool.tops("State", "DrainReason", "DrainingRequestId"), before)
    pool.run("condor_restart", "-startd")
    pool.eventually(lambda: pool.tops("State"), ["Unclaimed"] * 2)


@pytest.mark.parametrize("afterwards, wanted", [
    ("resume", ["Unclaimed 4 undefined"]),
    ("reconfig", ["Unclaimed 4 new"]),
    ("restart", ["Unclaimed 2 new"]),
    ("exit", []),
])
def test_what_follows_a_complete_drain(pool, afterwards, wanted):
    pool.wait_status(pool.submit(SLEEPER + "requirements = NumShadowStarts =?= undefined\nqueue"), RUNNING)
    pool.main.configure('NUM_CPUS = 2\nEdition = "new"\nSTARTD_ATTRS = Edition')
    pool.run("condor_drain", f"-{afterwards}-on-completion", "main")
    pool.wait_status(1, IDLE)
    pool.eventually(lambda: pool.tops("State", "Cpus", "Edition"), wanted)


@pytest.mark.config("MaxJobRetirementTime = 100000")
def test_vacating_evicts_only_what_is_named(pool):
    pool.submit(SLEEPER + "requirements = NumJobStarts == 0\nqueue 3")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "NumJobStarts"), ["1"] * 3)
    pool.run("condor_vacate", pool.jobs("1.0")[0]["RemoteHost"])
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus"), ["1", "2", "2"])
    pool.eventually(lambda: pool.lines("condor_status", "-constraint", 'JobId == "1.1"', "-af", "JobId"))
    pool.run("condor_vacate", "-fast", "-constraint", 'JobId == "1.1"')
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus"), ["1", "1", "2"])
    pool.run("condor_vacate")
    assert [job["VacateReasonCode"] for job in pool.wait_status(1, IDLE)] == [1010] * 3


@pytest.mark.config("MaxJobRetirementTime = 100000")
@pytest.mark.parametrize("command, wanted", [(["condor_off", "-startd"], []), (["condor_restart"], ["Unclaimed 2"])])
def test_daemons_stop_or_restart_once_the_machine_is_drained(pool, command, wanted):
    cluster = pool.submit(SLEEPER + "queue")
    pool.wait_status(cluster, RUNNING)
    pool.main.configure("NUM_CPUS = 2")
    assert "not true of" in pool.refused(*command, "-drain", "-check", "false")
    assert "only be used with -drain" in pool.refused(*command, "-reason", "kernel")
    pool.run(*command, "-drain", "-reason", "kernel")
    assert pool.tops("State", "Activity", "DrainReason") == ["Drained Retiring kernel"]
    pool.run("condor_rm", cluster)
    pool.eventually(lambda: pool.run("condor_status", "-af", "State", "Cpus", check=False).stdout.splitlines(), wanted)


def test_turning_off_after_a_drain_stops_every_daemon_but_the_master(pool):
    pool.run("condor_off", "-drain")
    pool.eventually(lambda: "NumHold = 4\n" in pool.run("condor_who", "-quick").stdout)


@pytest.mark.config("NUM_SLOTS = 2")
def test_slots_count_their_time_and_what_draining_cost(pool):
    pool.submit(SLEEPER + "requirements = SlotID == 1\nqueue")
    pool.eventually(lambda: pool.tops("TotalTimeClaimedBusy >= 2"), ["true", "undefined"])
    pool.run("condor_drain", "slot1@main")
    pool.eventually(lambda: pool.tops("TotalMachineDrainingBadput > 0", "TotalMachineDrainingUnclaimedTime > 0"),
                    ["true true"] * 2)
    busy = pool.tops("TotalTimeClaimedBusy")[0]
    pool.eventually(lambda: pool.tops("TotalTimeDrainedIdle >= 2")[0], "true")
    assert pool.tops("TotalTimeClaimedBusy")[0] == busy
