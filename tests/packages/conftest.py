"""Fixtures for tests of what is delivered. KUNTUR_BIN names the programs of an optimised build."""

import fcntl
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from trees import ISOLATE, SOURCE, Tree, bootstrap, run

SHARED = "KUNTUR_PACKAGES_SCRATCH"  # how the first process of pytest tells its workers


def pytest_configure(config):
    if not hasattr(config, "workerinput"):
        os.environ[SHARED] = tempfile.mkdtemp(prefix="kuntur-packages-")
        config.add_cleanup(lambda: shutil.rmtree(os.environ[SHARED]))


def made_once(name, make):
    """A file or folder that all workers share, and that the first to ask for it makes."""
    path = Path(os.environ[SHARED], name)
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            draft = Path(tempfile.mkdtemp(dir=path.parent), name)
            make(draft)
            draft.rename(path)
    return path


@pytest.fixture(scope="session")
def build():
    return Path(os.environ.get("KUNTUR_BIN", SOURCE / "build" / "bin")).resolve().parent


@pytest.fixture(scope="session")
def debs(build):
    """The folder of the Debian packages."""
    maintainer = os.environ | {"DEBEMAIL": "packager@kuntur.test"}
    return made_once("debs", lambda folder: run(SOURCE / "scripts/package-deb", build, folder, env=maintainer))


@pytest.fixture(scope="session")
def debian():
    """An archive of what debootstrap installed."""
    if os.geteuid() != 0 or not shutil.which("debootstrap") or subprocess.run([*ISOLATE, "true"]).returncode:
        pytest.skip("needs root, namespaces and debootstrap")
    return made_once("debian", bootstrap)


@pytest.fixture
def tree(debian, tmp_path):
    """A fresh Debian."""
    with Tree(debian, tmp_path) as fresh:
        yield fresh
