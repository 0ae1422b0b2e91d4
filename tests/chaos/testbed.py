"""A pool whose hosts have networks, disks and clocks of their own, and the means to break each."""

import contextlib
import mmap
import os
import re
import shutil
import signal
import subprocess
import threading
import time
from pathlib import Path

from harness import Workspace, eventually, send_signal
from namespaces import Network

SUBNET = "192.0.2"
NOWHERE = "02:00:00:00:00:00"
JOB_PROGRAM = "witness"
IS_DAG = "Workflow =!= undefined"

# Crashes come far faster here than the usual pauses allow for, and claims must change hands within a run.
SETTINGS = f"""\
CONDOR_HOST = {SUBNET}.1
UID_DOMAIN = chaos
FILESYSTEM_DOMAIN = chaos
MEMORY = 8192
MASTER_BACKOFF_CEILING = 1
PERIODIC_EXPR_INTERVAL = 2
CLAIM_WORKLIFE = 10
QUARANTINE_TIME = 5
FAILED_START_PATIENCE = 5
"""


def program_of(pid):
    return Path(os.readlink(f"/proc/{pid}/exe")).name


def is_job(pid):
    """Until its exec, a job looks like its keeper."""
    parent = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[1]
    return program_of(parent) == "kuntur-keeper"


def dag_of(pid):
    found = re.search(r"\0-Dag\0(\w+)\.dag\0", Path(f"/proc/{pid}/cmdline").read_text())
    return found and is_job(pid) and found[1]


class Disk:
    """It is filled by shrinking it to what it holds."""

    ROOM = "2g"

    def __init__(self, path, owner):
        self.path = path
        path.mkdir()
        options = f"size={self.ROOM},nr_inodes=0,mode=755,uid={owner.pw_uid},gid={owner.pw_gid}"
        subprocess.run(["mount", "--no-mtab", "-t", "tmpfs", "-o", options, "chaos", path], check=True)

    def resize(self, size):
        command = ["mount", "--no-mtab", "--options-mode=ignore", "-o", f"remount,size={size}", self.path]
        return subprocess.run(command, stderr=subprocess.DEVNULL).returncode == 0

    def fill(self):
        slack = 4096  # the kernel refuses a size that has been outgrown meanwhile
        while not self.resize(shutil.disk_usage(self.path).used + slack):
            slack *= 2

    def free(self):
        assert self.resize(self.ROOM)


class Host:
    DIALS = ("clock step", "sync delay", "sync errno")  # struct faults in fakes/faults.c

    def __init__(self, bed, name, daemons, disks, settings="", as_root=False):
        self.bed, self.name, self.as_root = bed, name, as_root
        self.dir = bed.mkdir(bed.root / name)
        self.disks = {disk: Disk(self.dir / disk, bed.account) for disk in disks}
        self.address = f"{SUBNET}.{len(bed.hosts) + 1}"
        self.holder = bed.network.add()
        self.namespace = os.stat(f"/proc/{self.holder}/ns/net").st_ino
        bed.network.ip(os.getpid(), f"link add {name} type veth peer name eth0 netns {self.holder}",
                       f"link set {name} master switch up")
        self.ip(f"addr add {self.address}/24 dev eth0", "link set eth0 up")

        config = bed.write(self.dir / "config", f"{SETTINGS}LOCAL_DIR = {self.dir}\nDAEMON_LIST = MASTER {daemons}\n"
                           f"NETWORK_HOSTNAME = {name}\nNETWORK_INTERFACE = {self.address}\n"
                           f"CONDOR_IDS = {bed.account.pw_uid}.{bed.account.pw_gid}\n"
                           f"SEC_PASSWORD_DIRECTORY = {bed.keys}\n{settings}\n")
        dials = bed.write(self.dir / "dials", bytes(8 * len(self.DIALS)))
        with dials.open("r+b") as file:
            self.dials = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
        self.env = {"CONDOR_CONFIG": config, "FAKE_FAULTS": dials, "LD_PRELOAD": bed.bin / "libfake_faults.so"}
        self.is_wanted = True
        self.init = threading.Thread(target=self.keep_master_running, daemon=True)
        bed.hosts[name] = self

    def ip(self, *commands):
        self.bed.network.ip(self.holder, *commands)

    def spawn(self, *command, **options):
        with Network.inside(self.holder):
            return self.bed.spawn(*command, env=self.env, **options)

    def run(self, *command):
        with Network.inside(self.holder):
            return self.bed.run(*command, env=self.env, check=False, timeout=300)

    def keep_master_running(self):
        account = {"user": 0, "group": 0} if self.as_root else {}
        with (self.dir / "console").open("a") as console:
            while self.is_wanted:
                self.spawn("condor_master", "-f", stdin=subprocess.DEVNULL, stdout=console, stderr=console,
                           **account).wait()
                time.sleep(0.1)

    def survey(self, describe):
        """By pid: what it says of each process here, if anything."""
        found = {}
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with contextlib.suppress(OSError):
                if os.stat(f"/proc/{pid}/ns/net").st_ino == self.namespace and (said := describe(pid)):
                    found[int(pid)] = said
        return found

    def pids(self, program=""):
        """The pool's own processes here whose names begin so: not its jobs, and not commands."""
        return list(self.survey(lambda pid: program_of(pid).startswith(f"kuntur-{program}") and not is_job(pid)))

    def engines(self):
        """The name of its DAG, for each condor_dagman."""
        return self.survey(dag_of)

    def dags(self):
        """The name and cluster of each in the queue."""
        queue = self.run("condor_q", "-constraint", IS_DAG, "-af", "Workflow", "ClusterId")
        return [line.split() for line in queue.stdout.splitlines()]

    def release_dags(self):
        self.run("condor_release", "-constraint", f"{IS_DAG} && JobStatus == 5")

    def set_dial(self, dial, value):
        self.dials[self.DIALS.index(dial)] = value

    def cut_from(self, peers):
        """What it sends them vanishes, with no error."""
        self.ip(*(f"neigh replace {peer.address} lladdr {NOWHERE} dev eth0 nud permanent" for peer in peers))

    def rejoin(self, peers):
        self.ip(*(f"neigh flush to {peer.address} dev eth0 nud all" for peer in peers))

    def stop(self):
        self.is_wanted = False
        for pid in self.pids("master"):
            send_signal(pid, signal.SIGQUIT)
        self.init.join(60)

    def crashes(self):
        """Deaths by a signal that the test never sends."""
        lines = [line for log in self.dir.glob("log/MasterLog*") for line in log.read_text().splitlines()]
        return [f"{self.name}: {line}" for line in lines if re.search(r"signal (?!9\b)\d", line)]


class Testbed(Workspace):
    """Every second machine is started by root, so that keepers are tried with and without its powers."""

    def __init__(self, root, build, access_points, machines, slots):
        super().__init__(root, build)
        self.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
        self.keys = self.mkdir(self.root / "passwords.d")
        self.keys.chmod(0o700)
        self.network = Network()
        self.network.ip(os.getpid(), "link add switch type bridge", "link set switch up")
        self.hosts = {}
        self.manager = Host(self, "manager", "COLLECTOR NEGOTIATOR", [])
        self.access_points = [Host(self, f"access{n}", "SCHEDD", ["spool", "events", "output"])
                              for n in range(1, access_points + 1)]
        self.machines = [Host(self, f"node{n}", "STARTD", ["execute"], f"NUM_CPUS = {slots}", as_root=n % 2 == 0)
                         for n in range(1, machines + 1)]

    def install(self, build):
        shutil.copytree(build / "bin", self.bin, symlinks=True, dirs_exist_ok=True)
        for fake in JOB_PROGRAM, "libfake_faults.so":
            shutil.copy(build / "fakes" / fake, self.bin)

    def start(self):
        self.manager.init.start()
        eventually(lambda: any(self.keys.iterdir()))
        for host in self.access_points + self.machines:
            host.init.start()
        eventually(lambda: len(self.manager.run("condor_status", "-af", "Name").stdout.split()), len(self.machines))

    def finish(self):
        for host in reversed(self.hosts.values()):
            host.stop()
        complaints = super().finish()
        for host in self.hosts.values():
            complaints += host.crashes()
        for host in self.machines:
            complaints += [f"{left} was left behind" for left in host.disks["execute"].path.iterdir()]
        return complaints
