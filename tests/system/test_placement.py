"""Where jobs go, and how room is made for them: reservations, preemption and defragmentation."""

import pytest

from jobs import LIGHT_SLEEPER, NO_MACHINE, machines_of

BY_WORTH = "NUM_CPUS = 4\nRANK = TARGET.Worth\n"
EAGER_DEFRAG = "DEFRAG_INTERVAL = 1\nDEFRAG_DRAINING_MACHINES_PER_HOUR = 3600\n"


def start(pool, description):
    cluster = pool.submit(LIGHT_SLEEPER + description)
    pool.eventually(lambda: {ad.get("NumJobStarts") for ad in pool.wait_status(cluster, 2)}, {1})
    return cluster


def statuses(pool, cluster):
    return sorted(ad["JobStatus"] for ad in pool.jobs(cluster))


def activities(pool):
    return pool.lines("condor_status", "-constraint", "DynamicSlot", "-af", "Activity")


@NO_MACHINE
def test_outside_load_counts_as_cores_in_use(pool):
    for name, load in ("busy", 4.5), ("quiet", 0.5):
        pool.add_machine(name, f"""
            NUM_CPUS = 8
            STARTD_CRON_JOBLIST = load
            STARTD_CRON_LOAD_EXECUTABLE = /bin/echo
            STARTD_CRON_LOAD_ARGS = TotalLoadAvg={load}
            STARTD_CRON_LOAD_PERIOD = 1h
        """)
    pool.eventually(lambda: sorted(ad["TotalLoadAvg"] for ad in pool.slots()), [0.5, 4.5])
    assert machines_of(pool, pool.submit(LIGHT_SLEEPER + "queue 8")) == {"busy": 2, "quiet": 6}


@NO_MACHINE
@pytest.mark.config("NEGOTIATOR_PLACEMENT = Pack\nNUM_CPUS = 4")
def test_packing_fills_one_machine_first(pool):
    pool.add_machine("first")
    pool.add_machine("second")
    assert sorted(machines_of(pool, pool.submit(LIGHT_SLEEPER + "queue 5")).values()) == [1, 4]


@pytest.mark.config("NEGOTIATOR_PLACEMENT = scatter")
def test_an_unknown_placement_is_refused(stopped_pool):
    assert "NEGOTIATOR_PLACEMENT must be spread or pack, not 'scatter'" in stopped_pool.refused("condor_master")
    stopped_pool.main.kills += 1


@pytest.mark.config("NUM_CPUS = 4")
@pytest.mark.parametrize("whose", ["accounting_group = a\naccounting_group_user = other\n", ""], ids=["other", "same"])
def test_a_wide_job_starts_behind_a_stream_of_narrow_ones(pool, whose):
    narrow = pool.submit(LIGHT_SLEEPER + "arguments = 0.$RANDOM_INTEGER(2, 7)\nqueue 5000")
    pool.eventually(lambda: len(activities(pool)), 4)
    wide = pool.submit(LIGHT_SLEEPER + whose + "arguments = 0\nrequest_cpus = 4\nqueue")
    assert pool.wait_done(wide)[0]["ExitCode"] == 0
    pool.eventually(lambda: len(activities(pool)), 4)
    assert {ad["NumJobStarts"] for ad in pool.history(narrow)} == {1}


@pytest.mark.config("NUM_CPUS = 4")
def test_room_that_is_kept_in_vain_is_given_back(pool):
    start(pool, "queue 3")
    wide = pool.submit(LIGHT_SLEEPER + "request_cpus = 4\nqueue")
    start(pool, "queue")
    assert statuses(pool, wide) == [1]


@pytest.mark.config(BY_WORTH)
def test_rank_evicts_just_enough_from_a_partitionable_slot(pool):
    better = start(pool, "+Worth = 2\nqueue")
    worse = start(pool, "+Worth = 1\nlog = events\nqueue 3")
    pool.eventually(lambda: activities(pool), ["Busy"] * 4)
    start(pool, "+Worth = 3\nrequest_cpus = 2\nqueue")
    pool.eventually(lambda: statuses(pool, worse), [1, 1, 2])
    assert [(ad["JobStatus"], ad["NumJobStarts"]) for ad in pool.jobs(better)] == [(2, 1)]
    pool.eventually(lambda: pool.read("events").count("Job was evicted"), 2)


@pytest.mark.config(BY_WORTH + "MaxJobRetirementTime = 100000")
def test_a_retiring_job_is_spared_when_its_challenger_leaves(pool):
    guest = start(pool, "+Worth = 1\nrequest_cpus = 4\nqueue")
    host = pool.submit(LIGHT_SLEEPER + "+Worth = 2\nqueue")
    pool.eventually(lambda: activities(pool), ["Retiring"])
    pool.run("condor_rm", host)
    pool.eventually(lambda: activities(pool), ["Busy"])
    assert statuses(pool, guest) == [2]


@pytest.mark.config("""
NUM_CPUS = 4
NUM_SLOTS_TYPE_1 = 2
SLOT_TYPE_1 = 50%
SLOT_TYPE_1_PARTITIONABLE = true
""")
def test_another_host_has_one_slot_defragmented(pool):
    spared = start(pool, "requirements = SlotID == 1\nqueue")
    evicted = start(pool, "requirements = SlotID == 2 && NumJobStarts == 0\nqueue")
    pool.add_host("tidier", "DEFRAG", EAGER_DEFRAG + "DEFRAG_REQUIREMENTS = SlotID == 2")
    pool.wait_status(evicted, 1)
    pool.eventually(lambda: pool.slots("-constraint", "Draining =?= true"), [])
    assert [(ad["JobStatus"], ad["NumJobStarts"]) for ad in pool.jobs(spared)] == [(2, 1)]
    assert len(pool.slots("-collector")) == 1


@pytest.mark.config(EAGER_DEFRAG + """
DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD DEFRAG
NUM_CPUS = 4
MaxJobRetirementTime = 100000
DEFRAG_WHOLE_MACHINE_EXPR = Cpus >= 2
""")
def test_a_drain_is_cancelled_once_the_slot_is_whole_enough(pool):
    def reasons():
        return pool.lines("condor_status", "-constraint", "PartitionableSlot && Draining", "-af", "DrainReason")

    pool.run("condor_off", "-daemon", "DEFRAG")
    cluster = start(pool, "queue 4")
    pool.run("condor_on", "-daemon", "DEFRAG")
    assert pool.eventually(reasons)[0].startswith("Defrag ")
    pool.run("condor_rm", f"{cluster}.0", f"{cluster}.1")
    pool.eventually(reasons, [])
    assert [ad["NumJobStarts"] for ad in pool.wait_status(cluster, 2)] == [1, 1]


@pytest.mark.config("DAEMON_LIST = MASTER COLLECTOR DEFRAG\nDEFRAG_SCHEDULE = sudden")
def test_an_unknown_draining_schedule_is_reported(stopped_pool):
    assert "DEFRAG_SCHEDULE must be graceful, quick or fast" in stopped_pool.run("condor_master").stderr
