"""Throw-away Debian systems. Each lives in memory, in namespaces of its own, so that nothing of it outlasts it."""

import platform
import shutil
import subprocess
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
ISOLATE = ["unshare", "--mount", "--net", "--pid", "--fork", "--kill-child"]
VARIABLES = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root", "LANG": "C.UTF-8", "DEBIAN_FRONTEND": "noninteractive"}

BOOTSTRAP = """
    mkdir "$0.root" && mount -t tmpfs -o mode=755 tmpfs "$0.root" && cd "$0.root"
    debootstrap --variant=minbase "$1" . $2
    cp /etc/hosts etc
    apt-config dump --no-empty Acquire::http Acquire::https Acquire::Check-Date Acquire::Check-Valid-Until \\
        >etc/apt/apt.conf.d/host
    echo 'Acquire::Retries "3";' >>etc/apt/apt.conf.d/host
    chroot . useradd --create-home user
    tar -cf "$0" --exclude '*.deb' .
"""

# The shell stays as process 1, to reap orphans, until its input is closed.
BOOT = """
    ip link set lo up
    mount -t tmpfs tmpfs "$1" && cd "$1"
    tar -xf "$0" --numeric-owner
    mount -t proc proc proc
    mount --rbind /dev dev
    pivot_root . mnt && umount -l /mnt
    echo up && read -r _
"""


def run(*command, check=True, **options):
    """Returns all that the command printed."""
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    result = subprocess.run([str(word) for word in command], timeout=1800, umask=0o022, **streams, **options)
    assert not check or result.returncode == 0, f"{command} gave {result.returncode}:\n{result.stdout}"
    return result.stdout


def bootstrap(archive):
    """Packs the least of this machine's release of Debian, from where its own apt would get it."""
    release = platform.freedesktop_os_release()["VERSION_CODENAME"]
    mirrors = run("apt-get", "indextargets", "--format", "$(REPO_URI)", "Origin: Debian", f"Codename: {release}")
    run("unshare", "--mount", "sh", "-ec", BOOTSTRAP, archive, release, *mirrors.split()[:1])


class Tree:
    """A running copy of what bootstrap() packed, with the ordinary account "user". It cannot see the checkout."""

    def __init__(self, archive, mount_point):
        self.holder = subprocess.Popen(
            [*ISOLATE, "sh", "-ec", BOOT, archive, mount_point], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        assert self.holder.stdout.readline() == b"up\n"
        self.first = int(Path(f"/proc/{self.holder.pid}/task/{self.holder.pid}/children").read_text())
        self.root = Path(f"/proc/{self.first}/root")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.holder.communicate()

    def sh(self, script, user="root", online=False, check=True):
        """Runs a script in the user's home. Unless it is `online`, its network is the tree's own loopback."""
        enter = ["nsenter", f"--target={self.first}", "--mount", "--pid", *([] if online else ["--net"])]
        shell = ["runuser", "-u", user, "--", "bash", "-euo", "pipefail", "-c", f"cd\n{script}"]
        return run(*enter, *shell, check=check, env=VARIABLES)

    def apt(self, arguments):
        return self.sh(f"apt-get -q -y --no-install-recommends {arguments}", online=True)

    def add(self, *files):
        """Copies files into /srv."""
        for file in files:
            shutil.copy(file, self.root / "srv")

    def has(self, path):
        return bool(self.sh(f"ls -d {path} 2>/dev/null", check=False))


def check_demo(output):
    assert output.count("\n       ") >= 14 and "Order is lost near 2.269" in output, output
