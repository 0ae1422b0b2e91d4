"""The manager, with real machines and access points around it."""

import time

import pytest

from jobs import LIGHT_SLEEPER, NO_MACHINE, machines_of


def running(pool, *selection):
    return [ad for ad in pool.jobs(*selection) if ad["JobStatus"] == 2]


def test_every_daemon_is_listed(pool):
    wanted = {"Collector", "Negotiator", "DaemonMaster", "Scheduler", "Machine"}
    pool.eventually(lambda: set(pool.lines("condor_status", "-any", "-af", "MyType")), wanted)


@pytest.mark.config("NUM_CPUS = 600\nMEMORY = 60000\nNUM_SLOTS = 600")
def test_a_listing_waits_for_a_slow_reader_and_delays_no_other(pool):
    pool.eventually(lambda: len(pool.lines("condor_status", "-af", "Name")), 600)
    with pool.spawn("condor_status", "-long") as slow:
        first = slow.stdout.readline()
        assert len(pool.lines("condor_status", "-limit", 7, "-af", "Name")) == 7
        assert (first + slow.stdout.read()).count('MyType = "Machine"') == 600


@NO_MACHINE
def test_ads_come_and_go_with_their_machine(pool):
    cluster = pool.submit(LIGHT_SLEEPER + "queue")
    machine = pool.add_machine("late")
    assert machines_of(pool, cluster) == {"late": 1}
    pool.eventually(lambda: sorted(ad["SlotType"] for ad in pool.slots()), ["Dynamic", "Partitionable"])
    machine.stop()
    pool.eventually(pool.slots, [])


@NO_MACHINE
def test_jobs_spread_by_share_of_cores(pool):
    pool.add_machine("small", "NUM_CPUS = 4")
    pool.add_machine("large", "NUM_CPUS = 8")
    assert machines_of(pool, pool.submit(LIGHT_SLEEPER + "queue 6")) == {"small": 2, "large": 4}


@NO_MACHINE
@pytest.mark.config("NEGOTIATOR_POST_JOB_RANK = TotalMemory")
def test_the_jobs_rank_comes_before_the_pools(pool):
    pool.add_machine("small", "MEMORY = 2000")
    pool.add_machine("large", "MEMORY = 4000")
    assert machines_of(pool, pool.submit(LIGHT_SLEEPER + "queue 2")) == {"large": 2}
    assert machines_of(pool, pool.submit(LIGHT_SLEEPER + "rank = -TotalMemory\nqueue 2")) == {"small": 2}


@NO_MACHINE
def test_a_new_machine_can_tell_apart_jobs_that_looked_alike(pool):
    cluster = pool.submit(LIGHT_SLEEPER + '+Project = "$(name)"\nqueue name in (red, green, blue)')
    pool.add_machine("choosy", 'START = TARGET.Project =?= "green"')
    pool.eventually(lambda: [ad["Project"] for ad in running(pool, cluster)], ["green"])


@pytest.mark.config("NEGOTIATOR_INTERVAL = 1")
def test_a_requirement_that_reads_the_clock_comes_true(pool):
    opening = int(time.time()) + 3
    cluster = pool.submit(LIGHT_SLEEPER + f"requirements = time() >= {opening}\nqueue")
    assert pool.wait_status(cluster, 2)[0]["JobCurrentStartDate"] >= opening


def test_a_newcomer_gets_half_of_a_pool_full_of_short_jobs(pool):
    pool.submit(LIGHT_SLEEPER + "arguments = 0.2\naccounting_group_user = early\naccounting_group = a\nqueue 5000")
    pool.eventually(lambda: len(running(pool, "-run")) > 0)
    late = pool.submit(LIGHT_SLEEPER + "accounting_group_user = late\naccounting_group = a\nqueue 2")
    assert len(pool.wait_status(late, 2)) == 2


@pytest.mark.config("NUM_CPUS = 2")
def test_higher_priority_overtakes_claims_that_are_too_small_for_it(pool):
    pool.submit(LIGHT_SLEEPER + "arguments = 0.2\nrequest_memory = 128\nqueue 5000")
    pool.eventually(lambda: len(running(pool, "-run")) > 0)
    urgent = pool.submit(LIGHT_SLEEPER + "priority = 5\nrequest_memory = 2048\nqueue")
    assert pool.wait_status(urgent, 2)[0]["NumShadowStarts"] == 1


def test_matching_goes_on_after_the_manager_dies(pool):
    first = pool.submit(LIGHT_SLEEPER + "queue 2")
    before = [ad["RemoteHost"] for ad in pool.wait_status(first, 2)]
    pool.restart("manager")
    second = pool.submit(LIGHT_SLEEPER + "queue 3")
    pool.eventually(lambda: len(running(pool, second)), 2)
    assert [ad["RemoteHost"] for ad in running(pool, first)] == before


def test_a_second_access_point_is_found_by_name(pool):
    pool.add_host("second", "SCHEDD")
    pool.eventually(lambda: len(pool.slots("-schedd")), 2)
    cluster = pool.submit(LIGHT_SLEEPER + "queue", "-name", "second")
    pool.eventually(lambda: len(running(pool, "-name", "second", cluster)), 1)
    assert pool.jobs() == []
    said = pool.refused("condor_q", "-name", "third")
    assert "no access point named 'third'" in said and "second" in said


@pytest.mark.parametrize("tool", ["condor_q", "condor_status"])
def test_without_a_pool_a_command_says_how_to_start_one(stopped_pool, tool):
    assert "condor_master" in stopped_pool.refused(tool)
    personal = {"CONDOR_CONFIG": None, "KUNTUR_PERSONAL_DIR": stopped_pool.root / "personal"}
    assert "kuntur up" in stopped_pool.refused(tool, env=personal)
