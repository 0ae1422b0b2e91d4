"""A million jobs that wait at one access point, which crashes, and from which they are then removed."""

from meters import megabytes, seconds_of, timing_queries
from stage import Stage

JOBS = "executable = /bin/true\nlog = log\narguments = input.$(Process)\noutput = out.$(Process)\nqueue {}"


def run(stage: Stage) -> None:
    pool, jobs = stage.pool, stage.sized(1_000_000)
    pool.start()
    pool.submit(JOBS.format(1))
    with timing_queries(stage, "during the submission", "1.0"):
        taken = seconds_of(lambda: pool.submit(JOBS.format(jobs), timeout=600))
    stage.figure(f"submitting {jobs:,} jobs", taken, "s", at_most=10)
    stage.figure("the access point's peak memory", megabytes(pool.pid("access"), "VmHWM"), "MB", at_most=1000)

    def crash() -> None:
        pool.kill("access")
        pool.eventually(lambda: f"{jobs + 1} idle" in pool.run("condor_q", "-totals", check=False).stdout)

    stage.figure("serving again after a crash", seconds_of(crash), "s", at_most=5)

    def remove() -> None:
        pool.run("condor_rm", 2)
        pool.eventually(lambda: pool.lines("condor_q", 2, "-limit", 1, "-af", "ProcId"), [])

    with timing_queries(stage, "during the removal", "1.0"):
        taken = seconds_of(remove)
    stage.figure("removing them", taken, "s")
    log = pool.path("log").read_bytes()
    assert (log.count(b"Job submitted"), log.count(b"Job was aborted")) == (jobs + 1, jobs)
