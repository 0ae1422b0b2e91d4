"""A hundred thousand jobs that run, and keep their cores busy, from one access point."""

import time

from fleet import machine_of
from meters import cores_used, megabytes, seconds_of, timing_queries
from stage import Stage

CORES = 50
# It reads both the clock and the usage, so each job is judged every 2 s as well as at each report.
POLICY = "RemoteUserCpu > 86400 || (JobStatus == 2 && time() - JobCurrentStartDate > 86400)"
# A simulated job uses a second of processor time each second.
STALENESS = "time() - JobCurrentStartExecutingDate - RemoteUserCpu"


def run(stage: Stage) -> None:
    pool, fleet = stage.pool, stage.fleet
    jobs = stage.sized(100_000 // CORES) * CORES
    pool.start()
    fleet.prepare()
    access = pool.pid("access")
    cluster = pool.submit(f"executable = /bin/true\nlog = log\narguments = input.$(Process)\n"
                          f"periodic_hold = {POLICY}\nqueue {jobs}")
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
    fresh = pool.lines("condor_q", "-constraint", f"{STALENESS} < 10", "-af", "ProcId")
    stage.figure("jobs whose usage is 10 s old or more", jobs - len(fresh), "", at_most=0)
    stage.figure("jobs disturbed", fleet.tally()["disturbed"], "", at_most=0)
