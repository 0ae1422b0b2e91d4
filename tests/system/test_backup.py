"""What is stored: backups, damage, the size of history, and the databases of earlier formats."""

import sqlite3
from pathlib import Path

import pytest

from harness import SOURCE
from jobs import HELD_JOB, NO_MACHINE

FIXTURES = sorted(SOURCE.glob("tests/fixtures/format-*"))


def database(pool):
    return pool.main.dir / "spool" / "queue.db"


def rows(file, query):
    connection = sqlite3.connect(f"file:{file}?immutable=1", uri=True)
    try:
        return connection.execute(query).fetchall()
    finally:
        connection.close()


def stored(pool, query):
    pool.run("kuntur", "backup", "peek")
    return rows(pool.path("peek/queue.db"), query)


def test_a_backup_of_a_busy_pool_is_of_one_moment(pool):
    pool.submit("executable = /bin/true\nqueue 600")
    for _ in range(5):
        runs = stored(pool, "SELECT id, 1 FROM jobs UNION ALL SELECT job, kept FROM history")
        assert sorted(first + i for first, count in runs for i in range(count)) == [(1 << 32) + i for i in range(600)]
    assert pool.path("peek/queue.db").stat().st_mode & 0o077 == 0
    assert "stop it first" in pool.refused("kuntur", "backup", "-restore", "peek")
    assert "SPOOL itself" in pool.refused("kuntur", "backup", database(pool).parent)


def overwrite(file):
    file.write_bytes(b"not a database" * 1000)


def empty(file):
    file.write_bytes(b"")


def spoil_pages(file):
    content = file.read_bytes()
    file.write_bytes(content[:4096] + b"\xff" * (len(content) - 4096))


def spoil_an_ad(file):
    connection = sqlite3.connect(file)
    connection.execute("UPDATE jobs SET ad = x'ffffff'")
    connection.commit()
    connection.close()


@pytest.mark.parametrize("damage", [overwrite, spoil_pages, spoil_an_ad, empty, Path.unlink])
def test_a_damaged_database_stops_the_pool_until_it_is_restored(pool, damage):
    pool.wait_done(pool.submit("executable = /bin/true\nqueue"))
    pool.submit(HELD_JOB + "queue 2")
    pool.run("kuntur", "backup", "copy")
    lost = pool.submit(HELD_JOB + "queue")
    pool.main.stop()
    with sqlite3.connect(database(pool)) as connection:
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    connection.close()
    damage(database(pool))

    if damage is not spoil_an_ad:
        assert "is damaged" in pool.refused("kuntur", "backup", "copy")
    pool.main.kills = 1
    said = pool.refused("condor_master")
    assert "is damaged" in said and "kuntur backup -restore" in said
    pool.eventually(lambda: pool.pids("master"), [])
    pool.run("kuntur", "backup", "-restore", "copy")
    pool.start()
    assert pool.lines("condor_q", "-af:j", "JobStatus") == ["2.0 5", "2.1 5"]
    assert pool.lines("condor_history", "-af:j", "ExitCode") == ["1.0 0"]
    assert pool.submit(HELD_JOB + "queue") > lost


def test_a_database_that_has_lost_its_last_commits_is_damaged_and_ids_never_repeat(pool):
    pool.submit(HELD_JOB + "queue")
    pool.run("kuntur", "backup", "copy")
    pool.main.kills = 2
    used = []
    for _ in range(2):
        used.append(pool.submit(HELD_JOB + "queue"))
        pool.main.stop()
        pool.write(database(pool), pool.path("copy/queue.db").read_bytes())
        assert f"cluster {used[-1]} was committed" in pool.refused("condor_master")
        pool.eventually(lambda: pool.pids("master"), [])
        pool.run("kuntur", "backup", "-restore", "copy")
        pool.start()
    assert pool.submit(HELD_JOB + "queue") > used[1] > used[0]


@pytest.mark.config("MAX_HISTORY_JOBS = 10")
def test_history_keeps_the_newest_jobs_and_only_their_clusters(pool):
    pool.submit(HELD_JOB + "queue 2")
    pool.run("condor_rm", "1.0")
    for count in 5000, 6, 6:
        pool.run("condor_rm", cluster := pool.submit(HELD_JOB + f"queue {count}"))
        pool.eventually(lambda: pool.lines("condor_q", cluster, "-af", "ProcId"), [])
    pool.eventually(lambda: pool.lines("condor_history", "-af", "ClusterId"), ["4"] * 6 + ["3"] * 4)
    assert stored(pool, "SELECT id FROM clusters") == [(1,), (3,), (4,)]

    pool.reconfigure("MAX_HISTORY_JOBS = 0")
    pool.eventually(pool.history, [])
    pool.restart()
    assert pool.submit(HELD_JOB + "queue") == 5


def test_jobs_that_share_a_row_of_history_are_each_themselves(pool):
    pool.submit(HELD_JOB + "arguments = input.$(Process)\n+Third = $(Process) % 3\nqueue 200")
    pool.run("condor_qedit", "1.100", "Special", "true")
    pool.run("condor_qedit", "1.128", "Third", '"text"')
    before = pool.lines("condor_q", "-af", "ProcId", "Args", "Third", "Special", "GlobalJobId")
    pool.restart()
    pool.run("condor_rm", "1")
    ads = pool.wait_done(1)

    def listed(*arguments):
        return pool.lines("condor_history", *arguments, "-af", "ProcId", "Args", "Third", "Special", "GlobalJobId")

    assert listed("-forwards") == before
    assert listed() == before[::-1]
    assert [ad["GlobalJobId"] for ad in ads] == [line.split()[-1] for line in before]
    assert listed("1.3", "1.5", "1.150") == [before[150], before[5], before[3]]
    assert listed("-constraint", "ClusterId == 1 && ProcId == 70") == [before[70]]
    assert listed("1.200") == []
    assert listed("-limit", 3) == listed("-scanlimit", 3) == listed("-since", "1.196") == before[:196:-1]

    pool.submit(HELD_JOB + "queue 640")
    pool.run("condor_rm", "2")
    pool.wait_done(2)
    assert stored(pool, "SELECT count(*) FROM history WHERE job >> 32 = 2")[0][0] < 64


def test_a_row_of_history_may_fill_many_messages(pool):
    text = "x" * 600_000
    pool.submit(HELD_JOB + f'arguments = $(Process)\n+Large = "{text}"\nqueue 64')
    pool.run("condor_rm", "1")
    pool.eventually(lambda: len(pool.lines("condor_history", "-af", "ProcId")), 64)
    assert pool.lines("condor_history", "-af", "size(Large)") == [str(len(text))] * 64
    listed = pool.lines("condor_history", "-forwards", "-af", "ProcId", "size(Large)")
    assert listed == [f"{proc} {len(text)}" for proc in range(64)]


@pytest.mark.config("MAX_HISTORY_DAYS = 7")
def test_history_forgets_what_is_too_old(pool):
    for _ in range(2):
        pool.wait_done(pool.submit("executable = /bin/true\nqueue"))
    pool.main.stop()
    with sqlite3.connect(database(pool)) as connection:
        connection.execute("UPDATE history SET finished = finished - 8 * 86400 WHERE position = 1")
    connection.close()
    pool.start()
    pool.eventually(lambda: pool.lines("condor_history", "-af", "ClusterId"), ["2"])


@NO_MACHINE
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda folder: folder.name)
def test_the_databases_of_every_format_open_whole(stopped_pool, fixture):
    pool = stopped_pool
    spool = pool.mkdir(database(pool).parent)
    for file in fixture.glob("*.db"):
        pool.write(spool / file.name, file.read_bytes())
    pool.start()
    for command, listing in (["condor_q", "-allusers"], "queue.txt"), (["condor_history"], "history.txt"):
        ads = [set(ad.splitlines()) for ad in pool.run(*command, "-long").stdout.split("\n\n") if ad.strip()]
        wanted = [set(ad.splitlines()) for ad in (fixture / listing).read_text().split("\n\n") if ad.strip()]
        assert len(ads) == len(wanted) > 0
        assert [then - now for then, now in zip(wanted, ads)] == [set()] * len(wanted)
    [account] = (fixture / "accounts.txt").read_text().splitlines()
    assert account in pool.lines("condor_userprio", "-allusers", "-af", "Name", "PriorityFactor")
    assert pool.submit(HELD_JOB + "queue") == rows(fixture / "queue.db", "SELECT seq + 1 FROM sqlite_sequence")[0][0]
