"""A hundred thousand jobs that run, and keep their cores busy, from one access point."""

import time

from fleet import machine_of
from meters import cores_used, megabytes, seconds_of, timing_queries
from stage import Stage

CORES = 50


def run(stage: Stage) -> None:
    pool, fleet = stage.pool, stage.fleet
    jobs = stage.sized(100_000 // CORES) * CORES
    pool.start()
    fleet.prepare()
    access = pool.pid("access")
    cluster = pool.submit(f"executable = /bin/true\nlog = log\narguments = input.$(Process)\nqueue {jobs}")
    when_idle = megabytes(access)

    def fill() -> None:
        fleet.add([machine_of(CORES)] * (jobs // CORES))
        fleet.wait(lambda tally: tally["running"] == jobs)

    with timing_queries(stage, "while they start", f"{cluster}.0"):
        stage.figure(f"starting {jobs:,} jobs", seconds_of(fill), "s")
    with timing_queries(stage, "while they run", f"{cluster}.0"):
        time.sleep(10)
    stage.figure("the access point's load when steady", cores_used(access, 10), "cores", at_most=0.25)
    stage.figure("its memory beyond that for idle jobs", megabytes(access) - when_idle, "MB", at_most=1000)
    stage.figure("jobs disturbed", fleet.tally()["disturbed"], "", at_most=0)
