"""Simulated jobs of no length, with an event log, through one access point."""

import time

from fleet import machine_of
from meters import cpu_seconds, timing_queries
from stage import Stage


def run(stage: Stage) -> None:
    pool, jobs = stage.pool, stage.sized(300_000)
    pool.start()
    stage.fleet.prepare()
    stage.fleet.add([machine_of(50)] * 40)
    access = pool.pid("access")
    began, cpu_before = time.monotonic(), cpu_seconds(access)
    cluster = pool.submit(f"executable = /bin/true\nlog = log\n+SimulatedMs = 0\nqueue {jobs}")
    with timing_queries(stage, "meanwhile", f"{cluster}.{jobs - 1}"):
        pool.run("condor_wait", "log", timeout=600)
    stage.figure(f"{jobs:,} jobs, from submission to the last event", jobs / (time.monotonic() - began), "a second",
                 at_least=10_000)
    stage.figure("the access point's CPU time", 1e6 * (cpu_seconds(access) - cpu_before) / jobs, "µs a job")
    assert pool.read("log").count("Normal termination") == jobs
