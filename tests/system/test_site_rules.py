"""A site's rules for its queue: transforms, submit requirements, user maps, limits and the global event log."""

import re

import pytest

from jobs import HELD_JOB, SLEEPER


@pytest.mark.config("""
    JOB_TRANSFORM_NAMES = Cap Label
    JOB_TRANSFORM_Cap @=end
      REQUIREMENTS RequestMemory > 1000
      RENAME RequestMemory AskedMemory
      SET RequestMemory 1000
      SET Owner "root"
    @end
    JOB_TRANSFORM_Label = EVALSET Label strcat(Owner, RequestMemory)
    """)
@pytest.mark.parametrize("sizes", [(100, 5000, 100, 7000), (5000, 100, 5000, 200)])
def test_each_job_is_transformed_as_if_it_were_alone(pool, sizes):
    pool.submit(HELD_JOB + f"arguments = $(Process)\nqueue request_memory in {sizes}")
    wanted = [
        f"{proc} {min(size, 1000)} {size if size > 1000 else 'undefined'} {pool.user}{min(size, 1000)} {pool.user}"
        for proc, size in enumerate(sizes)
    ]
    columns = ("condor_q", "-af", "Args", "RequestMemory", "AskedMemory", "Label", "Owner")
    assert pool.lines(*columns) == wanted
    pool.restart("access")
    assert pool.lines(*columns) == wanted


@pytest.mark.config('JOB_TRANSFORM_NAMES = Odd\nJOB_TRANSFORM_Odd = SET Half $(MY.ProcId) / $(MY.Parts)')
def test_a_transform_that_fails_queues_nothing(pool):
    pool.write("job.sub", HELD_JOB + "queue\n")
    assert "JOB_TRANSFORM_Odd, line 1" in pool.refused("condor_submit", "job.sub")
    pool.submit(HELD_JOB + "+Parts = 2\nqueue 3")
    assert pool.lines("condor_q", "-af", "Half") == ["0", "0", "1"]


@pytest.mark.parametrize("settings, words", [
    ("SUBMIT_REQUIREMENT_NAMES = Gone", "SUBMIT_REQUIREMENT_Gone is not set"),
    ("SUBMIT_REQUIREMENT_NAMES = Bad\nSUBMIT_REQUIREMENT_Bad = 1 +", "SUBMIT_REQUIREMENT_Bad"),
    ("JOB_TRANSFORM_NAMES = Gone", "JOB_TRANSFORM_Gone is not set"),
    ("use FEATURE : AssignAccountingGroup(/no/such/map)", "/no/such/map"),
])
def test_a_broken_rule_keeps_the_pool_from_starting(stopped_pool, settings, words):
    stopped_pool.main.configure(settings)
    stopped_pool.main.kills = 1
    assert words in stopped_pool.refused("condor_master")


@pytest.mark.config("""
    Ceiling = 2
    SCHEDD_ATTRS = Ceiling
    SUBMIT_REQUIREMENT_NAMES = Width
    SUBMIT_REQUIREMENT_Width = JOB.RequestCpus <= SCHEDD.Ceiling && TARGET.RequestCpus <= MY.Ceiling
    """)
def test_a_requirement_sees_the_job_and_the_access_point(pool):
    pool.submit(HELD_JOB + "request_cpus = 2\nqueue")
    pool.write("job.sub", HELD_JOB + "queue request_cpus in (1, 3)\n")
    assert "Submit requirement Width not met" in pool.refused("condor_submit", "job.sub")
    assert len(pool.jobs()) == 1


@pytest.mark.config("""
    SUBMIT_REQUIREMENT_NAMES = Most Many
    SUBMIT_REQUIREMENT_Most = TotalSubmitProcs <= 300
    SUBMIT_REQUIREMENT_Many = TotalSubmitProcs <= 2
    SUBMIT_REQUIREMENT_Many_IS_WARNING = 1 < 2
    JOB_TRANSFORM_NAMES = Note
    JOB_TRANSFORM_Note = EVALSET Siblings TotalSubmitProcs - 1
    """)
def test_rules_see_the_size_of_the_cluster(pool):
    pool.write("job.sub", HELD_JOB + "+TotalSubmitProcs = 1\nqueue 301\n")
    assert "Submit requirement Most not met" in pool.refused("condor_submit", "job.sub")
    pool.write("job.sub", HELD_JOB + f"arguments = $(Process) {'x' * 1000}\nqueue 300\n")
    pool.run("condor_submit", "job.sub")
    assert pool.lines("condor_q", "-af", "ProcId", "Siblings") == [f"{n} 299" for n in range(300)]


@pytest.mark.config("""
    JOB_TRANSFORM_NAMES = Strip
    JOB_TRANSFORM_Strip @=end
      RENAME Owner Former
      DELETE /^(User|ProcId|Private.*)$/
    @end
    """)
def test_a_transform_cannot_delete_what_the_access_point_sets(pool):
    pool.submit(HELD_JOB + "+PrivateNote = $(Process)\nqueue 2")
    found = pool.lines("condor_q", "-af", "ProcId", "Owner", "Former", "isString(User)", "PrivateNote")
    assert found == [f"{proc} {pool.user} {pool.user} true undefined" for proc in range(2)]


@pytest.mark.config("""
    JOB_TRANSFORM_NAMES = Scale
    JOB_TRANSFORM_Scale @=end
      twice = $(MY.RequestCpus) * 2
      SET Threads $INT(twice)
      SET Label "$INT(MY.RequestCpus,%03d)"
    @end
    """)
def test_a_transform_calculates_with_its_own_macros_and_the_jobs(pool):
    pool.submit(HELD_JOB + "queue request_cpus in (1, 3)")
    assert pool.lines("condor_q", "-af", "Threads", "Label") == ["2 001", "6 003"]
    assert "SET Threads" in pool.run("condor_config_val", "-schedd", "-dump", "JOB_TRANSFORM").stdout


def test_accounting_groups_come_from_a_map_that_is_read_again(stopped_pool):
    pool = stopped_pool
    groups = pool.write("groups", f"* {pool.user} optics,acoustics\n")
    pool.main.configure(f"use FEATURE : AssignAccountingGroup({groups})")
    pool.start()
    pool.submit(HELD_JOB + "queue")
    pool.submit(HELD_JOB + "accounting_group = acoustics\naccounting_group_user = other\nqueue")
    assert pool.lines("condor_q", "-af", "AccountingGroup") == [f"optics.{pool.user}", f"acoustics.{pool.user}"]
    pool.write("job.sub", HELD_JOB + "accounting_group = law\nqueue\n")
    assert "is not in law" in pool.refused("condor_submit", "job.sub")
    pool.write("groups", f"* {pool.user} law\n")
    pool.run("condor_reconfig")
    pool.eventually(lambda: pool.run("condor_submit", "job.sub", check=False).returncode == 0)


@pytest.mark.config("MAX_JOBS_PER_OWNER = 3000")
def test_submissions_at_the_same_moment_share_one_limit(pool):
    pool.write("job.sub", HELD_JOB + "queue 1000\n")
    submissions = [pool.spawn("condor_submit", "job.sub") for _ in range(6)]
    said = [submission.communicate()[1] for submission in submissions]
    assert sum("MAX_JOBS_PER_OWNER" in text for text in said) == 3
    assert len(pool.lines("condor_q", "-af", "ProcId")) == 3000


@pytest.mark.config("MAX_JOBS_RUNNING = 2")
def test_no_more_jobs_run_than_allowed_and_no_slot_is_asked_for_in_vain(pool):
    pool.submit(SLEEPER + "queue request_memory in (200, 400, 600, 800)")
    pool.eventually(lambda: len(pool.lines("condor_q", "-run", "-af", "ProcId")), 2)
    pool.eventually(lambda: pool.lines("condor_status", "-af", "NumDynamicSlots")[0], "2")
    pool.run("condor_rm", "-constraint", "JobStatus == 2")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus"), ["2", "2"])


@pytest.mark.config("EVENT_LOG = @ROOT@/events\nEVENT_LOG_MAX_SIZE = 4000\nEVENT_LOG_MAX_ROTATIONS = 50")
def test_the_global_log_holds_every_event_once_across_rotations(pool):
    for _ in range(6):
        pool.wait_done(pool.submit("executable = /bin/true\nqueue 3"))

    def ends():
        text = "".join(file.read_text() for file in pool.root.glob("events*"))
        return sorted(re.findall(r"(?m)^005 \((\d+\.\d+)", text))

    pool.eventually(ends, [f"{cluster:03}.{proc:03}" for cluster in range(1, 7) for proc in range(3)])
    assert (pool.root / "events.2").exists()


def test_chosen_attributes_follow_each_event_as_text(pool):
    pool.submit(HELD_JOB + 'log = log\njob_ad_information_attrs = Note, Twice, Absent\n'
                '+Note = strcat("a", eval("\\"\\\\n\\""), "...")\n+Twice = 2 * 4\nqueue')
    events = pool.read("log").split("\n...\n")
    assert [event[:3] for event in events] == ["000", "028", ""]
    assert "\nTwice = 8" in events[1] and "Absent" not in events[1]
