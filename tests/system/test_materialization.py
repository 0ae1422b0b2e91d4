"""Clusters with max_materialize or max_idle."""

import re

import pytest

STUCK = "executable = /bin/true\nrequirements = false\nlog = job.log\n"


def present(pool):
    return " ".join(pool.lines("condor_q", "-format", "%d", "ProcId", "-format", ":%d\\n", "JobStatus"))


def factory(pool):
    [ad] = pool.jobs("-factory")
    return ad["JobMaterializeNextProcId"], ad["JobsPresent"], ad["JobMaterializePaused"]


def test_every_job_runs_once_and_the_log_waits_for_the_last(pool):
    pool.submit("executable = /bin/true\nlog = job.log\nmax_materialize = 2\nqueue 40")
    pool.kill("access")
    pool.run("condor_wait", "job.log")
    assert [job["ProcId"] for job in pool.wait_done(1)] == list(range(40))
    events = re.findall(r"^(000|005|03[56]) ", pool.read("job.log"), re.M)
    assert (events[0], events[-1], events.count("000"), events.count("005")) == ("035", "036", 40, 40)
    assert max(events[:end].count("000") - events[:end].count("005") for end in range(len(events))) == 2
    assert "Materialized 40 jobs from 0 items.\tComplete" in pool.read("job.log")


def test_holding_editing_and_removing_reach_the_jobs_to_come(pool):
    pool.submit(STUCK + "max_idle = 2\nqueue 10")
    assert present(pool) == "0:1 1:1"
    assert "not found" in pool.refused("condor_rm", "1.7")
    pool.run("condor_hold", 1)
    pool.run("condor_rm", "1.0", "1.1")
    pool.eventually(lambda: present(pool), "")
    pool.restart("access")
    pool.eventually(lambda: pool.run("condor_q", check=False).returncode, 0)
    assert (present(pool), factory(pool)) == ("", (2, 0, 1))
    assert re.search(r"1\.\s+\S+ .* 10 +0 +0 +0 +0 +2 Held", pool.run("condor_q", "-factory").stdout)

    pool.run("condor_qedit", 1, "Colour", '"red"')
    pool.run("condor_rm", "-constraint", "ProcId == 3")
    pool.run("condor_release", 1)
    pool.eventually(lambda: present(pool), "2:1 4:1")
    pool.run("condor_qedit", 1, "JobMaterializeMaxIdle", 3)
    pool.eventually(lambda: present(pool), "2:1 4:1 5:1")
    assert pool.lines("condor_q", "-af", "Colour", "HoldReasonCode") == ["red undefined"] * 3

    pool.run("condor_rm", 1)
    assert [job["ProcId"] for job in pool.wait_done(1)] == [0, 1, 2, 4, 5]
    pool.run("condor_wait", "job.log")
    assert "Incomplete" in pool.read("job.log")
    assert pool.jobs("-factory") == []


@pytest.mark.parametrize("limit", ["max_idle", "max_materialize"])
def test_a_negative_limit_is_none(pool, limit):
    pool.submit(STUCK + f"{limit} = -1\nqueue 3")
    pool.eventually(lambda: present(pool), "0:1 1:1 2:1")


def test_no_job_slips_past_the_removal_of_a_large_cluster(pool):
    pool.submit(STUCK + "max_idle = 2\nqueue 50000")
    pool.run("condor_rm", "-all")
    pool.run("condor_wait", "job.log")
    assert len(pool.wait_done(1)) == 2


@pytest.mark.config("MAX_JOBS_PER_OWNER = 5")
def test_jobs_to_come_do_not_count_against_a_limit(pool):
    pool.submit(STUCK + "max_materialize = 3\nqueue 100")
    assert re.search(r" _ +_ +3 +100 1\.0-2", pool.run("condor_q").stdout)


@pytest.mark.config("MAX_JOBS_TO_MATERIALIZE_PER_OWNER = 10")
def test_jobs_to_come_have_a_limit_of_their_own(pool):
    first = pool.submit(STUCK + "max_materialize = 2\nqueue 8")
    pool.write("more.sub", STUCK + "max_materialize = 2\nqueue 7")
    assert "which is 10: you have 6" in pool.refused("condor_submit", "more.sub")
    pool.submit(STUCK + "queue 20")
    pool.run("condor_rm", first)
    pool.eventually(lambda: pool.run("condor_submit", "more.sub", check=False).returncode, 0)
