"""A long stream of jobs must leave memory, descriptors and history flat. It is not collected by itself:

    SOAK_JOBS=1000000 python3 -m pytest -s tests/system/soak.py
"""

import os
from pathlib import Path

import pytest

JOBS = int(os.environ.get("SOAK_JOBS", 1_000_000))
ROUNDS = 20
KEPT = JOBS // ROUNDS
DAEMONS = ("master", "manager", "access", "execute", "agent")


def measure(pool):
    """Private memory in KiB and descriptors, for each kind of process; and the spool's size in KiB."""
    figures = {}
    for name, pids in [(daemon, pool.pids(daemon)) for daemon in DAEMONS] + [("keeper", pool.keepers()[:1])]:
        status = [line.split() for pid in pids for line in Path(f"/proc/{pid}/status").read_text().splitlines()]
        figures[f"{name} KiB"] = sum(int(line[1]) for line in status if line[0] == "RssAnon:")
        figures[f"{name} fds"] = sum(len(os.listdir(f"/proc/{pid}/fd")) for pid in pids)
    figures["spool KiB"] = sum(file.stat().st_size for file in (pool.main.dir / "spool").glob("*.db")) // 1024
    return figures


def run_round(pool, number):
    """Mostly plain jobs, with some that move files, and some that are held and removed."""
    staged, removed = KEPT // 50, KEPT // 50
    log = f"log = log.{number}\n"
    pool.submit(log + f"executable = /bin/true\narguments = $(Process)\nqueue {KEPT - staged - removed}")
    pool.submit(log + f"executable = job\nshould_transfer_files = YES\noutput = out.$(Step)\nqueue {staged}")
    pool.run("condor_rm", pool.submit(log + f"executable = job\nhold = true\nqueue {removed}"))
    pool.run("condor_wait", f"log.{number}", timeout=3600)
    pool.eventually(pool.jobs, [])
    assert pool.read(f"log.{number}").count("Normal termination (return value 0)") == KEPT - removed
    pool.path(f"log.{number}").unlink()


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can count a keeper's descriptors")
@pytest.mark.config(f"NUM_CPUS = 8\nMAX_HISTORY_JOBS = {KEPT}")
def test_soak(pool):
    pool.script("job", "echo done")
    samples = []
    for number in range(ROUNDS):
        run_round(pool, number)
        samples.append(measure(pool))
        print((number + 1) * KEPT, samples[-1], flush=True)
    pool.eventually(lambda: len(pool.lines("condor_history", "-af", "ProcId")), KEPT)
    for name in samples[0]:
        early, late = (max(sample[name] for sample in part) for part in (samples[:ROUNDS // 2], samples[ROUNDS // 2:]))
        assert late <= 1.15 * early + (16 if name.endswith("fds") else 512), name
