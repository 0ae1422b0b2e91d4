"""Ways to measure a process, and how promptly a command is answered."""

import math
import os
import re
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from harness import Pool
from stage import Stage

PROMPT_MS = 50


def megabytes(pid: int, field: str = "VmRSS") -> float:
    """The peak is the field VmHWM."""
    return int(re.findall(rf"{field}:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def cores_used(pid: int, seconds: float) -> float:
    before = cpu_seconds(pid)
    time.sleep(seconds)
    return (cpu_seconds(pid) - before) / seconds


def seconds_of(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def percentile(values: Sequence[float], rank: float) -> float:
    return sorted(values)[math.ceil(len(values) * rank / 100) - 1]


def command_ms(pool: Pool, *command: object) -> float:
    return 1000 * seconds_of(lambda: pool.run(*command))


@contextmanager
def slow_reader(pool: Pool, stopped: threading.Event) -> Iterator[None]:
    """Reads full listings of the queue at about 1 MB/s."""
    def read() -> None:
        while not stopped.wait(0.1):
            with pool.spawn("condor_q", "-all", "-long") as process:
                while process.stdout.read(10_000) and not stopped.wait(0.01):
                    pass
                process.kill()

    thread = threading.Thread(target=read)
    thread.start()
    try:
        yield
    finally:
        stopped.set()
        thread.join()


@contextmanager
def timing_queries(stage: Stage, during: str, job: str) -> Iterator[None]:
    """Times condor_q for one job and for totals, beside a slow reader, for as long as the block lasts."""
    stopped = threading.Event()
    times: list[float] = []

    def ask() -> None:
        while not stopped.wait(0.04):
            times.append(command_ms(stage.pool, "condor_q", job))
            times.append(command_ms(stage.pool, "condor_q", "-totals"))

    thread = threading.Thread(target=ask)
    thread.start()
    with slow_reader(stage.pool, stopped):
        yield
    thread.join()
    if times:
        stage.figure(f"condor_q {during}, 99th percentile", percentile(times, 99), "ms", at_most=PROMPT_MS)
