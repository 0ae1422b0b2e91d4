"""Debian's own Slurm, as scripts/unpack-slurm has left it.

Start it as root, in a mount namespace and a network namespace of your own: it covers /usr, and takes fixed ports.
"""

import subprocess
from pathlib import Path

from accounts import mount
from harness import eventually

UNPACKED = Path(__file__).resolve().parents[2] / "build-slurm" / "usr"
FIRST_NODE_PORT = 6818

# Each job is started as soon as it can be, and nothing is accounted for or logged that need not be.
HIGH_THROUGHPUT = """\
SchedulerType=sched/builtin
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0,default_queue_depth=1000
PriorityType=priority/basic
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
JobAcctGatherType=jobacct_gather/none
MpiDefault=none
SlurmctldDebug=error
SlurmdDebug=error
MinJobAge=10
MaxArraySize=100001
MaxJobCount=100000
"""


class Slurm:
    """The commands of `users`, who are workspaces, reach it from now on."""

    def __init__(self, root, users, cpus, gpus=0, nodes=1):
        self.dir, self.users, self.cpus, self.gpus = root / "slurm", users, cpus, gpus
        self.nodes = [f"node{number}" for number in range(nodes)]
        self.env = {"PATH": "/usr/sbin:/usr/bin", "SLURM_CONF": str(self.dir / "slurm.conf")}
        self.daemons = []

    def configure(self):
        size = f"CPUs={self.cpus} RealMemory=1000000 {f'Gres=gpu:{self.gpus}' if self.gpus else ''}"
        nodes = "\n".join(f"NodeName={name} NodeAddr=127.0.0.1 Port={FIRST_NODE_PORT + number} {size}"
                          for number, name in enumerate(self.nodes))
        (self.dir / "slurm.conf").write_text(f"""\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={self.dir}/munge.socket
StateSaveLocation={self.dir}/state
SlurmdSpoolDir={self.dir}/spool/%n
SlurmctldPidFile={self.dir}/slurmctld.pid
SlurmdPidFile={self.dir}/%n.pid
MailProg=/bin/true
MessageTimeout=60
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
{HIGH_THROUGHPUT}
{"GresTypes=gpu" if self.gpus else ""}
{nodes}
PartitionName=main Nodes=ALL Default=YES State=UP
PartitionName=closed Nodes=ALL State=DOWN
""")
        (self.dir / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
        for number in range(self.gpus):
            (self.dir / f"gpu{number}").symlink_to("/dev/null")
        (self.dir / "gres.conf").write_text(f"Name=gpu File={self.dir}/gpu[0-{self.gpus - 1}]\n" if self.gpus else "")

    def start(self, *command):
        with open(self.dir / "log" / f"{command[0]}Log", "a") as log:
            self.daemons.append(subprocess.Popen(command, env=self.env, cwd=self.dir, stdin=subprocess.DEVNULL,
                                                 stdout=log, stderr=log))

    def run(self, *command, check=True):
        """As root. Returns the lines that it printed."""
        done = subprocess.run([str(word) for word in command], env=self.env, text=True, capture_output=True)
        assert not check or done.returncode == 0, f"{command} gave {done.returncode}:\n{done.stderr}"
        return done.stdout.splitlines()

    def queue(self, fields="%j", *options):
        return sorted(self.run("squeue", "--noheader", f"--format={fields}", *options))

    def __enter__(self):
        for folder in "log", "state", *(f"spool/{node}" for node in self.nodes):
            (self.dir / folder).mkdir(parents=True)
        mount("-t", "overlay", "-o", f"ro,lowerdir={UNPACKED}:/usr", "slurm", "/usr")
        mount("-t", "tmpfs", "-o", "ro", "nothing", "/sys/fs/cgroup")
        self.run("ip", "address", "add", "127.0.0.2/8", "dev", "lo")  # with only 127.0.0.1, Slurm resolves nothing
        self.configure()
        for user in self.users:
            user.env["SLURM_CONF"] = self.env["SLURM_CONF"]
        self.run("mungekey", f"--keyfile={self.dir}/munge.key")
        try:
            self.start("munged", "--foreground", "--force", f"--socket={self.dir}/munge.socket",
                       *(f"--{kind}-file={self.dir}/munge.{kind}" for kind in ("key", "pid", "seed")))
            eventually((self.dir / "munge.pid").exists)
            self.start("slurmctld", "-D")
            eventually(lambda: self.run("ss", "-Hlnt", "sport = 6817"))
            for node in self.nodes:
                self.start("slurmd", "-D", "-N", node)
            eventually(lambda: self.run("sinfo", "--noheader", "--partition=main", "--format=%T"), ["idle"])
        except BaseException:
            self.stop()
            raise
        return self

    def stop(self):
        for daemon in reversed(self.daemons):
            daemon.kill()
            daemon.wait()

    def __exit__(self, *failure):
        try:
            for user in self.users:
                self.run("scancel", f"--user={user.user}")
            eventually(self.queue, [])
        finally:
            self.stop()
