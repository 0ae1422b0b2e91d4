"""The RPMs, built from the spec by Debian's rpmbuild, and installed by rpm in a fresh tree."""

import os
import shutil
from pathlib import Path

import pytest

from sites import check_upgrade, leftovers
from trees import SOURCE, check_demo, run

HERE = Path(__file__).parent
RPM = "rpm --nodeps"  # since dpkg installed the libraries


@pytest.fixture(scope="module")
def rpms(tmp_path_factory):
    """Releases 1 and 2. Without optimisation and with a cache, the two take less than one usual build."""
    folder = tmp_path_factory.mktemp("rpms")
    cache = {"CMAKE_C_COMPILER_LAUNCHER": "ccache", "CCACHE_BASEDIR": str(folder), "CCACHE_DIR": str(folder / "cache")}
    for release in "12":
        run(SOURCE / "scripts/package-rpm", folder, "--nodeps", "--load", HERE / "rpm.macros",
            "--define", "optflags -O0", "--define", f"_dbpath {folder}/database",
            env=os.environ | cache | {"RELEASE": release, "TMPDIR": str(folder)})
    yield folder
    shutil.rmtree(folder)


def package(rpms, name):
    (file,) = rpms.glob(f"{name}-[0-9]*-1.[!s]*.rpm")
    return file


def test_rpmlint_has_no_objection(rpms):
    run("rpmlint", "--strict", "--config", HERE / "rpmlint.toml", *rpms.glob("*-1.*.rpm"))


def test_install_upgrade_and_erase(tree, rpms, debs):
    libraries = run("dpkg-deb", "--field", *debs.glob("kuntur_*.deb"), "Depends").strip()
    tree.apt(f"satisfy 'rpm, {libraries}'")
    tree.add(*rpms.glob("*-[12].[!s]*.rpm"))
    tree.sh(f"{RPM} --install /srv/*-1.*.rpm")
    check_demo(tree.sh("/usr/share/kuntur/examples/demo", user="user"))
    version = tree.sh("rpm --query --queryformat %{VERSION} kuntur")
    assert f" Kuntur {version} " in tree.sh("condor_version"), "the spec's version is not CMakeLists.txt's"

    check_upgrade(tree, f"{RPM} --upgrade /srv/*-2.*.rpm")
    assert tree.sh(f"{RPM} --verify kuntur kuntur-condor kuntur-devel") == ""

    tree.sh(f"kuntur down && {RPM} --erase kuntur kuntur-condor kuntur-devel")
    assert leftovers(tree) == []
    assert tree.has("/etc/kuntur/kuntur.conf") and tree.has("/var/lib/kuntur/spool/queue.db")
    assert tree.sh("cat /run/asked").splitlines() == [
        "preset kuntur.service", "restart kuntur.service", "stop kuntur.service kuntur-jobs.service"
    ]


def test_a_program_links_against_the_libraries_in_lib64(rpms, tmp_path):
    run("sh", "-c", 'rpm2cpio "$0" | cpio -id', package(rpms, "kuntur-devel"), cwd=tmp_path)
    libraries = tmp_path / run("rpm", "--eval", "%{_libdir}").strip().lstrip("/")
    flags = run("pkg-config", "--cflags", "--libs", libraries / "pkgconfig/kuntur-client.pc").split()
    run("cc", SOURCE / "examples/library/submit.c", *flags, cwd=tmp_path)
    assert run(tmp_path / "a.out", check=False) == "Usage: submit FILE\n"
