"""A pool that root has started, with several real accounts: who runs what, and what users cannot do to others."""

import os
import re
import signal
from pathlib import Path

import pytest

from accounts import ALICE, BOB, LAB, POOL, SLOT
from harness import eventually

RUNNING, HELD = 2, 5
NOBODY = 65534
STAGED = "should_transfer_files = yes"
SLEEPER = "executable = /bin/sleep\narguments = 1000\ntransfer_executable = false\n"


def status_of(pid, field):
    return re.search(rf"^{field}:(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)[1].split()


def users_of(pid):
    """The real, effective and saved one."""
    return tuple(map(int, status_of(pid, "Uid")[:3]))


def start_sleeper(user, more=""):
    job = user.submit(f"{SLEEPER}{more}\nqueue")
    user.wait_status(job, RUNNING)
    return job


def sleepers(cluster):
    return {users_of(p.pid)[0]: p.pid for p in cluster.processes() if p.program.endswith("/sleep")}


@pytest.mark.parametrize("mode", ["", STAGED], ids=["shared", "staged"])
def test_a_job_runs_as_its_owner_with_her_groups(cluster, mode):
    alice = cluster.alice
    said = alice.output_of("id -u; id -G; echo $HOME; grep CapPrm /proc/self/status; touch made", f"log = log\n{mode}")
    assert said == [str(ALICE), f"{ALICE} {LAB}", str(alice.dir), "CapPrm:\t" + "0" * 16]
    assert {alice.path(name).stat().st_uid for name in ("made", "log", "job.out")} == {ALICE}
    assert cluster.bob.output_of("id -u", mode) == [str(BOB)]


def test_only_the_launcher_and_the_keepers_can_become_root(cluster):
    start_sleeper(cluster.alice, f"log = log\n{STAGED}")
    eventually(lambda: sleepers(cluster))
    found = {(Path(process.program).name, users_of(process.pid)) for process in cluster.processes()}
    daemons = {(f"kuntur-{name}", (POOL,) * 3) for name in ("master", "manager", "access", "execute", "port")}
    helpers = {("kuntur-keeper", (POOL, ALICE, 0)), ("kuntur-agent", (ALICE,) * 3), ("sleep", (ALICE,) * 3)}
    assert found == daemons | helpers | {("kuntur-master", (0, 0, 0))}
