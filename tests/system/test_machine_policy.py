"""The machine's say over its jobs, and the figures that it goes by."""

from pathlib import Path

import pytest

from jobs import HELD, IDLE, SLEEPER


def slot(pool, *attributes):
    return pool.lines("condor_status", "-constraint", "PartitionableSlot =!= true", "-af", *attributes)


def set_mood(pool, mood):
    pool.reconfigure(f'Mood = "{mood}"')


def process_states(pool):
    return [Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] != "S" for pid in pool.sleepers()]


@pytest.mark.config("""
    NUM_SLOTS = 1
    Mood = "away"
    STARTD_ATTRS = Mood
    START = Mood == "away"
    IS_OWNER = START =?= false
    WANT_SUSPEND = true
    SUSPEND = Mood != "away"
    CONTINUE = Mood == "away"
    PREEMPT = Mood == "staying"
    """)
def test_an_owner_suspends_and_then_evicts_even_across_a_crash(pool):
    pool.submit(SLEEPER + "should_transfer_files = NO\nqueue")
    pool.eventually(lambda: process_states(pool), [False])
    set_mood(pool, "visiting")
    pool.eventually(lambda: slot(pool, "State", "Activity"), ["Claimed Suspended"])
    pool.eventually(lambda: process_states(pool), [True])
    pool.restart("execute")
    set_mood(pool, "away")
    pool.eventually(lambda: process_states(pool), [False])
    set_mood(pool, "staying")
    pool.eventually(lambda: slot(pool, "State", "Activity"), ["Owner Idle"])
    [job] = pool.wait_status(1, IDLE)
    assert (job["NumJobStarts"], job["VacateReasonCode"]) == (1, 1011)


@pytest.mark.config("PREEMPT = true\nMaxJobRetirementTime = TARGET.Promise\nMachineMaxVacateTime = 1")
def test_preempt_waits_for_retirement_which_a_job_can_only_shorten(pool):
    common = SLEEPER + "requirements = NumShadowStarts =?= undefined\n"
    pool.submit(common + "+Promise = 100000\nqueue")
    pool.submit(common + "+Promise = 100000\nmax_job_retirement_time = 2\nqueue")
    pool.submit(common + "+Promise = 2\nmax_job_retirement_time = 100000\nqueue")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus", "NumShadowStarts"), ["2 1", "1 1", "1 1"])
    pool.eventually(lambda: slot(pool, "Activity", "RetirementTimeRemaining > 99000", "TotalJobRunTime > 0"),
                    ["Retiring true true"])


@pytest.mark.config("MaxJobRetirementTime = 100000\nuse POLICY : Hold_If_Runtime_Exceeds(1)")
def test_a_policy_template_holds_with_its_reason(pool):
    [job] = pool.wait_status(pool.submit(SLEEPER + "queue"), HELD)
    assert (job["HoldReasonCode"], job["HoldReasonSubCode"]) == (21, 103)
    assert "runtime exceeded" in job["HoldReason"]


@pytest.mark.parametrize("template", ["Desktop", "UWCS_Desktop", "Desktop_Idle(9, 17, 1, 5)", "Desktop_Hours(9, 17)"])
def test_desktop_templates_give_answers(stopped_pool, template):
    stopped_pool.main.configure(f"NUM_SLOTS = 1\nuse POLICY : {template}")
    stopped_pool.start()
    answers = "isBoolean(Start) && isBoolean(SUSPEND) && !isError(PREEMPT) && CpuBusyValue >= 0 && KeyboardIdle >= 0"
    stopped_pool.eventually(lambda: slot(stopped_pool, answers, '(State == "Owner") != Start'), ["true true"])


@pytest.mark.config("NUM_CPUS = 1\nSTART = (RecentJobBusyTimeCount ?: 0) < 3")
def test_start_sees_the_statistics_of_the_job_before(pool):
    pool.submit("executable = /bin/true\nqueue 10")
    figures = ("condor_status", "-af", "Start", "JobStarts", "JobDurationCount", "JobDurationMax <= JobBusyTimeMax")
    pool.eventually(lambda: pool.lines(*figures), ["false 3 3 true"])
    pool.eventually(lambda: len(pool.history()), 3)


def test_a_busy_job_shows_as_the_pools_own_load(pool):
    pool.script("spin", "while :; do :; done")
    pool.submit("executable = spin\nqueue")
    pool.eventually(lambda: slot(pool, "CondorLoadAvg > 0 && CpusUsage > 0 && LoadAvg == CondorLoadAvg"), ["true"])
