"""Priorities, quotas and concurrency limits on a real pool."""

import collections
import sqlite3

import pytest

from harness import frozen
from jobs import SLEEPER

GROUPS = "GROUP_NAMES = lab\nGROUP_QUOTA_lab = 2\n"

# Notes any moment at which more than two run at once.
COUNTER = """\
touch "$1/$$"
[ "$(ls "$1" | wc -l)" -le 2 ] || echo "$@" >>"$1.excess"
sleep "$2"
rm "$1/$$"
"""


def running(pool, attribute):
    return dict(collections.Counter(pool.lines("condor_q", "-global", "-run", "-af", attribute)))


def account(pool, name):
    return next((ad for ad in pool.query("condor_userprio", name)), {})


def test_settings_and_usage_survive_a_crash_and_a_restart(pool):
    said = pool.run("condor_userprio", "-setfactor", "ann@localhost", "20").stdout
    assert said == "The priority factor of ann@localhost was set to 20.000000\n"
    pool.run("condor_userprio", "-setceiling", "ann@localhost", "3", "-duration", "3600")
    pool.restart("manager")
    assert (account(pool, "ann")["PriorityFactor"], account(pool, "ann")["Ceiling"]) == (20, 3)
    assert "has a lease already" in pool.refused("condor_userprio", "-setceiling", "ann@localhost", 1, "-duration", 5)
    pool.run("condor_userprio", "-cancelceilinglease", "ann@localhost")

    pool.wait_done(pool.submit(SLEEPER + "arguments = 0.5\nrequest_cpus = 4\naccounting_group_user = ann\nqueue"))
    pool.eventually(lambda: account(pool, "ann")["ResourcesUsed"], 0)
    before = account(pool, "ann")
    assert before["WeightedAccumulatedUsage"] == pytest.approx(4 * before["AccumulatedUsage"])
    assert before["AccumulatedUsage"] > 0
    pool.restart()
    after = pool.eventually(lambda: account(pool, "ann"))
    assert (after["WeightedAccumulatedUsage"], after["Ceiling"]) == (before["WeightedAccumulatedUsage"], -1)

    pool.run("condor_userprio", "-delete", "ann@localhost")
    pool.restart("manager")
    assert account(pool, "ann") == {}


def test_a_newer_database_is_refused(pool):
    pool.main.stop()
    with sqlite3.connect(pool.main.dir / "spool" / "accounts.db") as database:
        database.execute("PRAGMA user_version = 2")
    database.close()
    assert "accounts.db' has format 2" in pool.refused("condor_master")


def test_bad_changes_are_refused(pool):
    assert "give the full name" in pool.refused("condor_userprio", "-setfactor", "ann", "5")
    for value in ("0.5", "nan", "1x", ""):
        assert "a number that is 1 or more" in pool.refused("condor_userprio", "-setfactor", "ann@x", value)
    assert "has no lease" in pool.refused("condor_userprio", "-cancelfloorlease", "ann@x")
    assert "-duration goes with" in pool.refused("condor_userprio", "-setprio", "ann@x", "5", "-duration", "5")
    assert pool.lines("condor_userprio", "-af", "Name") == ["<none>"]


@pytest.mark.config(GROUPS)
def test_the_table_and_saved_listings(pool):
    pool.wait_status(pool.submit(SLEEPER + "accounting_group = lab\naccounting_group_user = ann\nqueue 2"), 2)
    table = pool.lines("condor_userprio")
    assert table[1].split()[:5] == ["Group", "Config", "Use", "Effective", "Priority"]
    assert table[4].split()[:5] == ["lab", "2.00", "no", "1000.00", "2"]
    assert table[5].startswith("  ann@localhost ") and table[5].split()[2:4] == ["1000.00", "2"]
    assert table[7].startswith("Number of users: 1 ")
    assert pool.lines("condor_userprio", "-getreslist", "lab.ann@localhost")[-1] == "Number of Resources Used: 2"
    rolled_up = pool.lines("condor_userprio", "-grouprollup", "-af", "Name", "ResourcesUsed")
    assert sorted(rolled_up) == ["<none> 2", "lab 2", "lab.ann@localhost 2"]
    for form in ("-modular", "-legacy"):
        pool.write("saved", pool.run("condor_userprio", "-long", form).stdout)
        assert pool.lines("condor_userprio", "-inputfile", "saved", "-quotas")[1:] == (
            pool.lines("condor_userprio", "-quotas")[1:]
        )


@pytest.mark.config("DB_LIMIT = 2")
def test_a_limit_holds_across_access_points_and_reused_claims(pool):
    annex = pool.add_host("annex", "SCHEDD")
    job = f"executable = {pool.script('count', COUNTER)}\narguments = {pool.mkdir('now')} 0.02\n"
    limited = job + "concurrency_limits = db\nqueue 30\n"
    pool.submit("executable = /bin/true\nqueue 30\n" + limited)
    pool.submit(limited, env=annex.env)
    pool.eventually(lambda: pool.lines("condor_q", "-global", "-af", "ProcId"), [])
    assert not pool.path("now.excess").exists()


@pytest.mark.config(GROUPS + "DB_LIMIT = 1")
def test_quotas_and_limits_hold_while_daemons_restart(pool):
    slow = pool.add_machine("slow")
    there = SLEEPER + 'requirements = Machine == "slow"\n'
    kinds = ("accounting_group = lab\nqueue 2", "concurrency_limits = db\nqueue")
    for kind in kinds:
        pool.wait_status(pool.submit(there + kind), 2)
    waiting = [pool.submit(SLEEPER + kind) for kind in kinds]
    pool.run("condor_userprio", "-resetall")  # returns once everything is saved

    def only_a_free_job_starts():
        free = pool.submit(SLEEPER + "arguments = 0\nqueue")
        pool.wait_done(free)
        assert {ad.get("NumShadowStarts", 0) for cluster in waiting for ad in pool.jobs(cluster)} == {0}

    slow.restart("execute")
    only_a_free_job_starts()
    pool.eventually(lambda: len(pool.slots("-constraint", 'RemoteGroup == "lab" || ConcurrencyLimits == "db"')), 3)
    with frozen(slow.pid("execute")):
        pool.restart("manager")
        only_a_free_job_starts()
    pool.run("condor_rm", "1", "2")
    for cluster in waiting:
        pool.wait_status(cluster, 2)


@pytest.mark.config(GROUPS + 'START = TARGET.SubmitterGroup =?= "lab"')
def test_start_reads_the_submitters_group(pool):
    outsider = pool.submit(SLEEPER + "queue")
    assert len(pool.wait_done(pool.submit(SLEEPER + "arguments = 0\naccounting_group = lab\nqueue 5"))) == 5
    assert pool.jobs(outsider)[0]["JobStatus"] == 1


@pytest.mark.config("PREEMPTION_REQUIREMENTS = RemoteUserPrio > 2 * SubmitterUserPrio")
@pytest.mark.config("MAXJOBRETIREMENTTIME = 3\nMachineMaxVacateTime = 0")
def test_priority_evicts_several_jobs_for_a_wide_one_after_their_retirement(pool):
    pool.run("condor_userprio", "-setfactor", "urgent@localhost", "10")
    bulk = pool.submit(SLEEPER + "accounting_group_user = bulk\nqueue 4")
    began = min(ad["JobCurrentStartDate"] for ad in pool.wait_status(bulk, 2))
    wide = pool.submit(SLEEPER + "accounting_group_user = urgent\nrequest_cpus = 3\nqueue")
    assert pool.wait_status(wide, 2)[0]["JobCurrentStartDate"] >= began + 2
    pool.eventually(lambda: running(pool, "AcctGroupUser"), {"bulk": 1, "urgent": 1})
    assert sum(ad["NumShadowStarts"] for ad in pool.jobs(bulk)) == 4
