"""Fixtures for tests that run the real programs, which are in the folder that KUNTUR_BIN names.

`pool` is a running pool, `stopped_pool` the same before its start, and `workspace` has the commands but no
configuration. `cluster` and `stopped_cluster` are pools that root starts, with several real accounts.
`real` runs HTCondor's own clients against `pool`; `Clients(any_pool, htcondor)` does so against another.
Each fails its test if a process is left, a daemon crashed or a sanitizer reported anything.
"""

import os
import shutil
import subprocess
import tempfile
import textwrap
from pathlib import Path

import pytest

from accounts import Cluster, own_accounts
from clients import Clients, find_clients
from harness import PROGRAMS, Pool, Workspace
from namespaces import Network

LOG_LINES_SHOWN = 40


def pytest_configure(config):
    config.addinivalue_line("markers", "config(text): settings for the pool; @ROOT@ is its folder")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and hasattr(item, "workspace"):
        for log in item.workspace.logs():
            lines = log.read_text(errors="replace").splitlines()
            report.sections.append((str(log), "\n".join(lines[-LOG_LINES_SHOWN:])))


@pytest.fixture(scope="session")
def programs():
    """A copy, because the account that runs them may be unable to read the build."""
    with tempfile.TemporaryDirectory(prefix="kuntur-programs-") as folder:
        copy = shutil.copytree(PROGRAMS, Path(folder) / "bin", symlinks=True)
        for program in copy.iterdir():
            if not program.is_symlink():
                program.chmod(0o755)
        yield copy


def supervise(request, kind, *arguments, root=None):
    root = root or Path(tempfile.mkdtemp(prefix="kuntur-test-")).resolve()
    request.node.workspace = workspace = kind(root, *arguments)
    yield workspace
    faults = workspace.finish()
    if not os.environ.get("KUNTUR_KEEP"):
        subprocess.run(["chmod", "-R", "u+rwX", root], check=False)
        shutil.rmtree(root)
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)


@pytest.fixture
def workspace(request, programs):
    yield from supervise(request, Workspace, programs)


def settings_for(request):
    outermost_first = reversed(list(request.node.iter_markers("config")))
    return "\n".join(textwrap.dedent(marker.args[0]) for marker in outermost_first)


@pytest.fixture
def stopped_pool(request, programs):
    yield from supervise(request, Pool, programs, settings_for(request))


@pytest.fixture
def pool(stopped_pool):
    stopped_pool.start()
    return stopped_pool


@pytest.fixture(scope="session")
def htcondor():
    """The folder that holds HTCondor's own clients."""
    return find_clients() or pytest.skip("needs HTCondor's clients, which scripts/install-clients gets with micromamba")


@pytest.fixture
def real(htcondor, pool):
    return Clients(pool, htcondor)


@pytest.fixture
def stopped_cluster(request, programs):
    with own_accounts() as root:
        if not root:
            pytest.skip("needs root")
        yield from supervise(request, Cluster, programs, settings_for(request), root=root)


@pytest.fixture
def cluster(stopped_cluster):
    stopped_cluster.start()
    return stopped_cluster


@pytest.fixture(params=["same host", "other host"])
def site(request, stopped_pool):
    """A pool whose one machine is on the access point's host, and then one whose machine is across TLS."""
    if request.param == "other host":
        stopped_pool.main.configure("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD")
    stopped_pool.start()
    if request.param == "other host":
        stopped_pool.add_machine("node")
    return stopped_pool


@pytest.fixture
def mount(stopped_pool):
    """Mounts a file system on a new folder of the pool's."""
    mounted = []

    def mount(name, kind, options):
        folder = stopped_pool.mkdir(stopped_pool.root / name)
        if subprocess.run(["mount", "-t", kind, "-o", options, kind, folder], check=False).returncode:
            pytest.skip(f"cannot mount a {kind} here")
        mounted.append(folder)
        return stopped_pool.give(folder)

    yield mount
    stopped_pool.main.stop()
    for folder in reversed(mounted):
        subprocess.run(["umount", "--lazy", folder], check=False)


@pytest.fixture
def network():
    if os.geteuid() != 0 or not all(map(shutil.which, ("ip", "unshare", "nsenter"))):
        pytest.skip("network namespaces need root, iproute2 and util-linux")
    made = Network()
    yield made
    made.close()
