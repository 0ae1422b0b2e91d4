"""A pool that root has started, with real accounts that exist only in a mount namespace of the test's own."""

import contextlib
import ctypes
import os
import pwd
import subprocess
from pathlib import Path

from harness import Pool

CLONE_NEWNS = 0x20000
POOL, ALICE, BOB, SLOT, SYSTEM, LAB = 61000, 61001, 61002, 61003, 42, 61100
ACCOUNTS = {"kuntur": POOL, "alice": ALICE, "bob": BOB, "slot1_1": SLOT, "lowly": SYSTEM}
OUTSIDE_TMP = "/mnt"  # a job whose sandbox is under /tmp gets no /tmp of its own

libc = ctypes.CDLL(None, use_errno=True)


def mount(*arguments):
    subprocess.run(["mount", "--no-mtab", *map(str, arguments)], check=True)


def extend(file, lines, folder):
    """Our lines go first, and win over any of the machine's with the same name."""
    copy = folder / Path(file).name
    copy.write_text("".join(line + "\n" for line in lines) + Path(file).read_text())
    mount("--bind", copy, file)


@contextlib.contextmanager
def own_accounts():
    """Gives an empty folder, or None if the kernel refuses. Alice is also in the groups lab and root."""
    here = os.getcwd()
    with open("/proc/thread-self/ns/mnt") as host:
        if libc.unshare(CLONE_NEWNS):
            yield None
            return
        try:
            mount("--make-rprivate", "/")
            mount("-t", "tmpfs", "-o", "mode=755", "accounts", OUTSIDE_TMP)
            top = Path(OUTSIDE_TMP)
            # Processes are recognised by this path, also those of tests in other namespaces.
            homes = top / f"pool-{os.getpid()}" / "homes"
            extend("/etc/passwd", [f"{n}:x:{i}:{i}::{homes / n}:/bin/sh" for n, i in ACCOUNTS.items()], top)
            groups = [f"{name}:x:{number}:" for name, number in ACCOUNTS.items()]
            extend("/etc/group", groups + [f"lab:x:{LAB}:alice", "root:x:0:alice"], top)
            homes.mkdir(parents=True)
            yield homes.parent
        finally:
            assert libc.setns(host.fileno(), CLONE_NEWNS) == 0
            os.chdir(here)


class User(Pool):
    """The pool as one user sees it, from a home that nobody else can enter."""

    def __init__(self, pool, name):
        self.__dict__.update(pool.__dict__)
        self.user, self.account = name, pwd.getpwnam(name)
        self.dir = self.root / "homes" / name
        self.dir.mkdir(0o700)
        self.give(self.dir)
        self.env = pool.env | {"HOME": str(self.dir), "USER": name}
        groups = os.getgrouplist(name, self.account.pw_gid)
        self.credentials = {"user": self.account.pw_uid, "group": self.account.pw_gid, "extra_groups": groups}

    def output_of(self, script, more=""):
        """Runs a job, and returns the lines that it printed."""
        self.script("job.sh", script)
        job = self.submit(f"executable = job.sh\noutput = job.out\nerror = job.out\n{more}\nqueue")
        self.wait_done(job)
        return self.read("job.out").splitlines()


class Cluster(Pool):
    """Its own commands run as root, and so do its masters. `alice` and `bob` are its users."""

    def __init__(self, root, programs, settings):
        super().__init__(root, programs, settings, account=pwd.getpwnam("root"))
        self.reports.chmod(0o1777)
        os.chown(self.root / "passwords.d", POOL, POOL)
        self.alice, self.bob = User(self, "alice"), User(self, "bob")

    def install(self, programs):
        mount("--bind", programs, self.bin)

    def finish(self):
        faults = super().finish()
        subprocess.run(["umount", "--no-mtab", "--lazy", self.bin], check=True)
        return faults
