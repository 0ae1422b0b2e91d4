"""The commands that change jobs: which jobs they reach, what they say, and their exit status."""

import pytest

from jobs import NO_MACHINE, SLEEPER

STUCK = "executable = /bin/true\nrequirements = false\nqueue 3"


def test_jobs_named_one_by_one(pool):
    pool.submit(STUCK)
    assert pool.lines("condor_hold", "-reason", "disk is full", "-subcode", 28, "1.1") == ["Job 1.1 held"]
    [held] = pool.jobs("1.1")
    assert (held["HoldReason"], held["HoldReasonSubCode"]) == (f"disk is full (by user {pool.user})", 28)
    assert pool.refused("condor_hold", "1.1") == "Job 1.1 already held\n"
    assert pool.refused("condor_release", "1.0") == "Job 1.0 not held to be released\n"
    assert "not in `X' state" in pool.refused("condor_rm", "-forcex", "1.0")
    assert pool.refused("condor_rm", "9.0") == "Job 9.0 not found\n"

    partly = pool.run("condor_rm", "9.0", "1.2")
    assert (partly.stdout, partly.stderr) == ("Job 1.2 marked for removal\n", "Job 9.0 not found\n")
    pool.eventually(pool.states, "15")


def test_clusters_users_and_constraints(pool):
    for _ in range(3):
        pool.submit(STUCK)
    assert pool.lines("condor_hold", 1) == ["All jobs in cluster 1 have been held"]
    said = "All jobs matching constraint ((ProcId > 0) && (ClusterId == 2)) have been held"
    assert pool.lines("condor_hold", 2, "-constraint", "ProcId > 0") == [said]
    assert pool.states() == "555155111"
    assert pool.lines("condor_rm", "-held", 2) == ["All held jobs in cluster 2 have been marked for removal"]
    assert pool.lines("condor_release", pool.user) == [f'All jobs of user "{pool.user}" have been released']
    pool.eventually(pool.states, "1111111")
    assert pool.refused("condor_release", 3) == "Couldn't find/release all jobs in cluster 3\n"
    assert "Couldn't find/remove all jobs of user" in pool.refused("condor_rm", "stranger")
    assert pool.lines("condor_rm", "-all", "-totals")[0].startswith("7 Succeeded, 0 Failed")
    pool.eventually(pool.states, "")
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
    pool.submit(STUCK)
    assert said in pool.refused("condor_rm", *arguments)
    assert pool.states() == "111"


def test_edits_in_every_form(pool):
    pool.submit(STUCK)
    said = pool.lines("condor_qedit", "1.0", "1.2", "Low", "-5", "Sum=Low + 1")
    assert said == ['Set attribute "Low" for 2 matching jobs.', 'Set attribute "Sum" for 2 matching jobs.']
    pool.run("condor_qedit", "-owner", pool.user, "-const", "ProcId == 1", "-edits", "-", input="\ufeffSum = 7\r\n")
    said = pool.lines("condor_qedit", "-dry-run", pool.user, "Sum", 0)
    assert said == ['Can Set attribute "Sum" for 3 matching jobs.']
    assert "JobStatus" in pool.refused("condor_qedit", 1, "Sum", 0, "JobStatus", 5)
    assert "illegal value for Sum" in pool.refused("condor_qedit", 1, "Sum", "1 +")
    assert "expression required" in pool.refused("condor_qedit", 1, "Sum")
    assert "no jobs specified" in pool.refused("condor_qedit", "Sum=0")
    assert "no job matches" in pool.refused("condor_qedit", "", "Sum=0")
    assert pool.lines("condor_q", "-af", "Sum") == ["-4", "7", "-4"]


LOGGED_SLEEPER = SLEEPER + "log = events\n"


def events(pool):
    return [line[:3] for line in pool.read("events").splitlines() if line[:3] in ("001", "004", "010", "011", "012")]


def test_vacating_by_command_and_by_policy(pool):
    def progress():
        return pool.lines("condor_q", 1, "-af", "JobStatus", "NumJobStarts", "VacateReasonCode")

    pool.submit(LOGGED_SLEEPER + "periodic_vacate = NumJobStarts == 2 && JobCurrentStartExecutingDate > 0\nqueue")
    pool.submit(STUCK)
    pool.eventually(progress, ["2 1 undefined"])
    assert pool.refused("condor_vacate_job", "-fast", "2.0") == "Job 2.0 not running to be fast-vacated\n"
    assert pool.lines("condor_vacate_job", "1.0") == ["Job 1.0 vacated"]
    pool.eventually(progress, ["2 3 1000"])
    pool.eventually(lambda: events(pool), ["001", "004", "001", "004", "001"])


@pytest.mark.config("""
    WANT_SUSPEND = TARGET.Wish =!= "leave"
    SUSPEND = TARGET.Wish =?= "rest"
    CONTINUE = TARGET.Wish =!= "rest"
    PREEMPT = TARGET.Wish =?= "leave" && TARGET.TotalSuspensions == 1 && TARGET.ResidentSetSize_RAW > 0
    START = TARGET.Wish =!= "leave"
    """)
def test_the_machines_policy_sees_edits_of_a_running_job(pool):
    pool.wait_status(pool.submit(LOGGED_SLEEPER + "queue"), 2)
    pool.run("condor_qedit", 1, "Wish", '"rest"')
    [job] = pool.wait_status(1, 7)
    assert job["TotalSuspensions"] == 1 and job["LastSuspensionTime"] >= job["QDate"]
    pool.restart("access")
    pool.run("condor_qedit", 1, "Wish", '"work"')
    assert pool.wait_status(1, 2)[0]["LastSuspensionTime"] == 0
    pool.run("condor_qedit", 1, "Wish", '"leave"')
    assert pool.wait_status(1, 1)[0]["VacateReasonCode"] == 1011
    pool.eventually(lambda: events(pool), ["001", "010", "011", "004"])


def test_the_users_hold_replaces_another_and_outlasts_periodic_release(pool):
    pool.submit("hold = true\nperiodic_release = MY.Go =?= true\n" + STUCK)
    assert pool.lines("condor_hold", "1.1") == ["Job 1.1 held"]
    assert pool.lines("condor_q", "-af", "HoldReasonCode") == ["15", "1", "15"]
    pool.run("condor_qedit", 1, "Go", "true")
    pool.eventually(pool.states, "151")


def test_only_its_input_releases_a_job_that_awaits_it(pool):
    pool.submit("hold = true\n+HoldReasonCode = 16\nperiodic_release = true\nperiodic_remove = true\n" + STUCK)
    assert "not held to be released" in pool.refused("condor_release", "1.0")
    assert "already held" in pool.refused("condor_hold", "1.0")
    assert pool.states() == "555"


@NO_MACHINE
def test_a_removal_of_many_commits_and_messages_logs_each_job_once(pool):
    jobs = 50000
    pool.submit(f"executable = /bin/true\nlog = log\nqueue {jobs}")
    pool.run("condor_rm", "1")
    pool.eventually(lambda: pool.lines("condor_q", "-limit", 1, "-af", "ProcId"), [])
    events = [line.split()[:2] for line in pool.read("log").splitlines() if line.startswith("00")]
    assert events == [[code, f"(001.{proc:03}.000)"] for code in ("000", "009") for proc in range(jobs)]
    assert sorted(map(int, pool.lines("condor_history", "-af", "ProcId"))) == list(range(jobs))
