"""condor_rm, condor_hold and condor_release: which jobs they reach, what they say, and their exit status."""

import pytest

IDLE = "executable = /bin/true\nrequirements = false\nqueue 3"


def states(pool):
    return "".join(pool.lines("condor_q", "-af", "JobStatus"))


def test_jobs_named_one_by_one(pool):
    pool.submit(IDLE)
    assert pool.lines("condor_hold", "-reason", "disk is full", "-subcode", 28, "1.1") == ["Job 1.1 held"]
    [held] = pool.jobs("1.1")
    assert (held["HoldReason"], held["HoldReasonSubCode"]) == (f"disk is full (by user {pool.user})", 28)
    assert pool.refused("condor_hold", "1.1") == "Job 1.1 already held\n"
    assert pool.refused("condor_release", "1.0") == "Job 1.0 not held to be released\n"
    assert "not in `X' state" in pool.refused("condor_rm", "-forcex", "1.0")
    assert pool.refused("condor_rm", "9.0") == "Job 9.0 not found\n"

    partly = pool.run("condor_rm", "9.0", "1.2")
    assert (partly.stdout, partly.stderr) == ("Job 1.2 marked for removal\n", "Job 9.0 not found\n")
    pool.eventually(lambda: states(pool), "15")


def test_clusters_users_and_constraints(pool):
    for _ in range(3):
        pool.submit(IDLE)
    assert pool.lines("condor_hold", 1) == ["All jobs in cluster 1 have been held"]
    said = "All jobs matching constraint ((ProcId > 0) && (ClusterId == 2)) have been held"
    assert pool.lines("condor_hold", 2, "-constraint", "ProcId > 0") == [said]
    assert states(pool) == "555155111"
    assert pool.lines("condor_rm", "-held", 2) == ["All held jobs in cluster 2 have been marked for removal"]
    assert pool.lines("condor_release", pool.user) == [f'All jobs of user "{pool.user}" have been released']
    pool.eventually(lambda: states(pool), "1111111")
    assert pool.refused("condor_release", 3) == "Couldn't find/release all jobs in cluster 3\n"
    assert "Couldn't find/remove all jobs of user" in pool.refused("condor_rm", "stranger")
    assert pool.lines("condor_rm", "-all", "-totals")[0].startswith("7 Succeeded, 0 Failed")
    pool.eventually(lambda: states(pool), "")
    assert "no jobs" in pool.run("condor_rm", "-all").stderr


@pytest.mark.parametrize(
    "arguments, said",
    [
        ([], "did not specify any jobs"),
        ([""], "is not a job id"),
        (["1 2"], "is not a job id"),
        (["-constraint", ""], "-constraint ''"),
        (["1.0", "-constraint", "ProcId =="], "-constraint 'ProcId =='"),
        (["-all", "1"], "cannot be combined"),
        (["1", "-subcode", "3"], "unrecognized argument -subcode"),
    ],
)
def test_a_bad_command_line_removes_nothing(pool, arguments, said):
    pool.submit(IDLE)
    assert said in pool.refused("condor_rm", *arguments)
    assert states(pool) == "111"
