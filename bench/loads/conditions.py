"""Real jobs that do nothing, with an event log, on 128 slots: no hardship should halve their rate."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from harness import ACCOUNT, Pool, eventually
from relay import relay
from stage import Stage

SLOTS = 128
MACHINE = f"NUM_CPUS = {SLOTS}\nMEMORY = {SLOTS * 1024}\n"
DELAY_MS = 20


@contextmanager
def own_pool(stage: Stage, name: str, settings: str) -> Iterator[Pool]:
    pool = Pool(stage.pool.mkdir(stage.pool.root / name), stage.pool.bin, settings)
    try:
        yield pool
    finally:
        faults = pool.finish()
    assert not faults, faults


def rate(stage: Stage, pool: Pool) -> float:
    jobs = stage.sized(15_000)
    eventually(pool.slots)
    began = time.monotonic()
    pool.submit(f"executable = /bin/true\nlog = log\nrequest_disk = 1M\nqueue {jobs}")
    pool.run("condor_wait", "log", timeout=600)
    seconds = time.monotonic() - began
    assert pool.read("log").count("Normal termination (return value 0)") == jobs
    return jobs / seconds


def plain(stage: Stage) -> float:
    with own_pool(stage, "plain", MACHINE) as pool:
        pool.start()
        return rate(stage, pool)


def with_slow_syncs(stage: Stage) -> float:
    with own_pool(stage, "syncs", MACHINE) as pool:
        library = shutil.copy(stage.build / "bench" / "slow-sync.so", pool.root)
        pool.run("condor_master", env={"LD_PRELOAD": library})
        found = rate(stage, pool)
        for daemon in ("access", "agent"):
            assert "slow-sync.so" in Path(f"/proc/{pool.pid(daemon)}/maps").read_text()
        return found


def with_delay(stage: Stage) -> float:
    """The head gives out the relay's address as its own, and the machine knows no other."""
    with socket.create_server(("127.0.0.1", 0)) as unused:
        port = unused.getsockname()[1]
    head = f"DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD\nSHARED_PORT_PORT = {port}\n" \
           "BIND_ALL_INTERFACES = false\nTCP_FORWARDING_HOST = 127.0.0.2\n"
    with relay(("127.0.0.2", port), ("127.0.0.1", port), DELAY_MS / 2000), own_pool(stage, "delay", head) as pool:
        pool.start()
        assert pool.address() == f"127.0.0.2:{port}"
        pool.add_machine("far", MACHINE)
        return rate(stage, pool)


def as_root(stage: Stage) -> float:
    settings = f"CONDOR_IDS = {ACCOUNT.pw_uid}.{ACCOUNT.pw_gid}\nBASE_CGROUP = kuntur-scale\n"
    with own_pool(stage, "root", MACHINE + settings) as pool:
        subprocess.run([pool.bin / "condor_master"], env=pool.env, check=True, capture_output=True)
        assert eventually(pool.slots)[0]["JobTracking"].startswith("cgroup")
        return rate(stage, pool)


def run(stage: Stage) -> None:
    usual = plain(stage)
    stage.figure(f"{stage.sized(15_000):,} jobs on {SLOTS} slots", usual, "a second")
    hardships = {"with 10 ms added to each sync": with_slow_syncs,
                 f"on a machine with a round trip of {DELAY_MS} ms": with_delay}
    if os.geteuid() == 0:
        hardships["as root, with cgroups"] = as_root
    else:
        print("  not measured with cgroups, which need root")
    for name, measure in hardships.items():
        stage.figure(name, measure(stage), "a second", at_least=round(usual / 2))
