"""Ten million jobs in history, of a thousand users.

One cluster really passes through the queue, by removal. The others are copies of its rows, made with SQL while the
pool is stopped. The database is then dropped from the page cache, so that the look-ups read the disk.
"""

import os
import random
import sqlite3
from contextlib import closing
from pathlib import Path

from meters import command_ms, megabytes, percentile, seconds_of, timing_queries
from stage import Stage

CLUSTER_JOBS = 1000
USERS = 1000
LOOK_UPS = 200


def packed(number: int) -> bytes:
    """As pack_uint does it."""
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + packed(number >> 7)


def packed_text(text: str) -> bytes:
    return packed(len(text)) + text.encode()


def identity(cluster: int, owner: str) -> list[bytes]:
    """The definitions, in the form of src/classad/codec.h, by which the ad of one copy differs from another's."""
    return [packed_text("ClusterId") + b"\5" + packed(2 * cluster), packed_text("Owner") + b"\7" + packed_text(owner)]


def multiply(database: Path, user: str, owners: dict[int, str]) -> None:
    """Copies cluster 1, which is the user's, to each of these clusters."""
    with closing(sqlite3.connect(database)) as db:
        db.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -200000;"
                         "CREATE TEMP TABLE model AS SELECT * FROM history")
        (model,), = db.execute("SELECT ad FROM clusters")
        for cluster, owner in owners.items():
            ad = model
            for old, new in zip(identity(1, user), identity(cluster, owner)):
                ad = ad.replace(old, new)
            db.execute("INSERT INTO clusters VALUES (?, 0, ?)", (cluster, ad))
            db.execute("INSERT INTO history SELECT NULL, job + ((? - 1) << 32), ?, (SELECT max(finished) FROM model),"
                       " completed, ad, kept FROM model", (cluster, owner))
        db.commit()
    with database.open("rb") as file:
        os.fsync(file)
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def run(stage: Stage) -> None:
    pool, clusters = stage.pool, stage.sized(10_000_000 // CLUSTER_JOBS)
    pool.start()
    pool.submit(f"executable = /bin/true\narguments = input.$(Process)\nqueue {CLUSTER_JOBS}")
    for parity in 0, 1:  # Neighbours that left together would share a row.
        pool.run("condor_rm", "-constraint", f"ProcId % 2 == {parity}")
    pool.wait_done(1)
    database = Path(pool.run("condor_config_val", "SPOOL").stdout.strip()) / "queue.db"
    pool.main.stop()

    # A few users have most of the jobs, and many have one cluster, long ago.
    chance = random.Random(1)
    owners = {cluster: f"user{int(USERS ** chance.random())}" for cluster in range(2, clusters + 1)}
    multiply(database, pool.user, owners)
    latest = {owner: cluster for cluster, owner in owners.items()} | {pool.user: 1}
    stage.figure(f"the database, with {clusters * CLUSTER_JOBS:,} jobs", database.stat().st_size / 2**20, "MB")

    def start() -> None:
        pool.start()
        pool.eventually(lambda: pool.run("condor_history", "-limit", 1, check=False).returncode == 0)

    stage.figure("starting", seconds_of(start), "s")
    waiting = pool.submit("executable = /bin/true\nqueue")

    def answer_ms(expected: list[str], *arguments: object) -> float:
        def ask() -> None:
            assert pool.lines("condor_history", *arguments, "-af", "ClusterId", "ProcId") == expected, arguments
        return 1000 * seconds_of(ask)

    jobs = [(chance.randint(1, clusters), chance.randrange(CLUSTER_JOBS)) for _ in range(LOOK_UPS)]
    by_id = [answer_ms([f"{cluster} {proc}"], f"{cluster}.{proc}") for cluster, proc in jobs]
    stage.figure("a command that asks nothing, median",
                 percentile([command_ms(pool, "condor_version") for _ in range(20)], 50), "ms")
    stage.figure("a job by its id, median", percentile(by_id, 50), "ms")
    stage.figure("a job by its id, 99th percentile", percentile(by_id, 99), "ms", at_most=10)
    by_user = [answer_ms([f"{latest[owner]} {CLUSTER_JOBS - 1 - 2 * i}" for i in range(100)], owner, "-limit", 100)
               for owner in chance.choices(list(latest), k=LOOK_UPS)]
    stage.figure("a user's latest 100, median", percentile(by_user, 50), "ms")
    stage.figure("a user's latest 100, 99th percentile", percentile(by_user, 99), "ms", at_most=50)

    scanned = min(clusters, 1000)
    found = [f"{cluster} 17" for cluster in range(clusters, clusters - scanned, -1)]
    with timing_queries(stage, "during a search of history", f"{waiting}.0"):
        taken = answer_ms(found, "-constraint", 'Args == "input.17"', "-limit", scanned)
    stage.figure("a search that no index helps", scanned * CLUSTER_JOBS / taken * 1000, "jobs/s")
    stage.figure("the access point's peak memory", megabytes(pool.pid("access"), "VmHWM"), "MB")
