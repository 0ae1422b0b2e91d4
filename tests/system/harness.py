"""Real pools in temporary folders, and the commands and processes that belong to them."""

import contextlib
import fcntl
import json
import os
import pwd
import re
import signal
import subprocess
import textwrap
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]
PROGRAMS = Path(os.environ.get("KUNTUR_BIN", SOURCE / "build" / "bin"))
PATIENCE = int(os.environ.get("KUNTUR_PATIENCE", 60))  # seconds; only a failing test waits this long
ACCOUNT = pwd.getpwnam("nobody") if os.geteuid() == 0 else pwd.getpwuid(os.geteuid())


def eventually(probe, want=True, timeout=PATIENCE):
    """Polls until probe() gives `want` or, by default, anything true. Returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while True:
        got = probe()
        if got if want is True else got == want:
            return got
        assert time.monotonic() < deadline, f"wanted {want!r}, still {got!r} after {timeout} s"
        time.sleep(pause)
        pause = min(2 * pause, 0.2)


def send_signal(pid, number):
    try:
        os.kill(pid, number)
    except ProcessLookupError:
        pass


@contextlib.contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        send_signal(pid, signal.SIGCONT)


@contextlib.contextmanager
def leased(path, kind):
    """Others hang as they open the file: for writing if the kind is F_RDLCK, and at all if it is F_WRLCK."""
    handler = signal.signal(signal.SIGIO, signal.SIG_IGN)
    try:
        with path.open() as file:
            fcntl.fcntl(file, fcntl.F_SETLEASE, kind)
            yield file
    finally:
        signal.signal(signal.SIGIO, handler)


class Process:
    def __init__(self, folder):
        self.pid = int(folder.name)
        self.program = os.readlink(folder / "exe")
        self.cwd = os.readlink(folder / "cwd")
        self.environment = (folder / "environ").read_bytes().decode(errors="replace").split("\0")

    def __repr__(self):
        return f"{self.program} ({self.pid})"


class Workspace:
    """A folder, with its own links to the programs, in which commands run as an ordinary user."""

    def __init__(self, root, programs, account=ACCOUNT):
        self.root = Path(root)
        self.root.chmod(0o755)
        self.user, self.account = account.pw_name, account
        credentials = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        self.credentials = credentials if os.geteuid() == 0 else {}
        self.bin = self.root / "bin"
        self.bin.mkdir()
        self.install(programs)
        self.give(self.root)
        self.dir = self.root / "work"
        self.mkdir(self.dir)
        self.reports = self.mkdir(self.root / "sanitizers")
        self.env = {
            "PATH": f"{self.bin}:/usr/bin:/bin",
            "HOME": str(self.mkdir(self.root / "home")),
            "USER": self.user,
            "LANG": "C.UTF-8",
            "TZ": "UTC",
            "ASAN_OPTIONS": f"log_path={self.reports}/asan:handle_abort=1",
            "UBSAN_OPTIONS": f"log_path={self.reports}/ubsan:print_stacktrace=1",
        }

    def install(self, programs):
        for program in programs.iterdir():
            os.link(program, self.bin / program.name, follow_symlinks=False)

    def give(self, path):
        if self.credentials:
            os.chown(path, self.account.pw_uid, self.account.pw_gid)
        return path

    def path(self, name):
        """Relative names are in the working directory of the commands."""
        return self.dir / name

    def mkdir(self, name):
        folder = self.path(name)
        if not folder.is_dir():
            self.mkdir(folder.parent)
            folder.mkdir()
            self.give(folder)
        return folder

    def write(self, name, content, executable=False):
        """Text is dedented; bytes are written as they are."""
        file = self.path(name)
        self.mkdir(file.parent)
        file.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).encode())
        file.chmod(0o755 if executable else 0o644)
        return self.give(file)

    def script(self, name, body):
        return self.write(name, "#!/bin/sh\n" + textwrap.dedent(body), executable=True)

    def read(self, name):
        return self.path(name).read_text()

    def lines_of(self, name):
        """A file that does not exist yet has none."""
        return self.read(name).splitlines() if self.path(name).exists() else []

    def spawn(self, *command, env=None, cwd=".", **options):
        """Starts a command and returns its Popen. A variable set to None in `env` is removed."""
        variables = {name: str(value) for name, value in {**self.env, **(env or {})}.items() if value is not None}
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(
            [str(word) for word in command], env=variables, cwd=self.path(cwd), **self.credentials | streams | options
        )

    def run(self, *command, check=True, input=None, timeout=PATIENCE, **options):
        """Runs a command to its end, and returns a CompletedProcess."""
        with self.spawn(*command, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout)
            finally:
                process.kill()
        assert not check or process.returncode == 0, f"{command} gave {process.returncode}:\n{stdout}{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def lines(self, *command, **options):
        return self.run(*command, **options).stdout.splitlines()

    def refused(self, *command, **options):
        """Runs a command that must fail, and returns all that it said."""
        result = self.run(*command, check=False, **options)
        assert result.returncode > 0, f"{command} gave {result.returncode}:\n{result.stdout}{result.stderr}"
        return result.stdout + result.stderr

    eventually = staticmethod(eventually)

    def processes(self):
        """Everything that runs our programs, or runs in our folder, as jobs do."""
        found = []
        for folder in Path("/proc").glob("[0-9]*"):
            try:
                if any(os.readlink(folder / link).startswith(f"{self.root}/") for link in ("exe", "cwd")):
                    found.append(Process(folder))
            except OSError:
                continue
        return [process for process in found if process.pid != os.getpid()]

    def sleepers(self):
        return {process.pid for process in self.processes() if process.program.endswith("/sleep")}

    def finish(self):
        """Ends whatever still runs, and returns a description of each thing that went wrong."""
        faults = []
        try:
            eventually(self.processes, [], timeout=15)
        except AssertionError:
            faults.append(f"left running: {self.processes()}")
            for process in self.processes():
                send_signal(process.pid, signal.SIGKILL)
        return faults + [report.read_text(errors="replace") for report in self.reports.iterdir()]

    def logs(self):
        return sorted(
            Path(folder, name)
            for folder, _, names in os.walk(self.root)  # which passes over a sandbox that vanishes meanwhile
            for name in names
            if folder.endswith("/log") and name.endswith("Log")
        )


class Host:
    """One condor_master and its daemons, which are named as their programs are: "manager", "access"..."""

    def __init__(self, pool, name, settings):
        self.pool = pool
        self.name = name
        self.dir = pool.mkdir(pool.root / name)
        self.config = pool.write(self.dir / "config", f"LOCAL_DIR = {self.dir}\n{settings}\n")
        self.env = {"CONDOR_CONFIG": str(self.config)}
        self.kills = 0

    def configure(self, settings):
        """Takes effect when the daemons next start."""
        self.pool.write(self.config, f"{self.config.read_text()}{textwrap.dedent(settings)}\n")

    def start(self):
        self.pool.run("condor_master", env=self.env)

    def pids(self, daemon):
        return [
            process.pid
            for process in self.pool.processes()
            if Path(process.program).name == f"kuntur-{daemon}"
            and f"CONDOR_CONFIG={self.config}" in process.environment
        ]

    def pid(self, daemon):
        return eventually(lambda: self.pids(daemon))[0]

    def keepers(self):
        """They hide from their own user, so only their names and their parent give them away."""
        found = []
        for master in self.pids("master"):
            for child in Path(f"/proc/{master}/task/{master}/children").read_text().split():
                with contextlib.suppress(OSError):
                    if re.search(r"\(kuntur-keeper\) [^Z]", Path(f"/proc/{child}/stat").read_text()):
                        found.append(int(child))
        return found

    def kill(self, daemon, number=signal.SIGKILL):
        """Returns once the process is gone. The master starts a daemon again by itself."""
        pid = self.pid(daemon)
        self.kills += daemon != "master"
        send_signal(pid, number)
        eventually(lambda: pid not in self.pids(daemon))

    def restart(self, daemon=None):
        """Kills one daemon and waits for its successor or, with no name, stops and starts the whole host."""
        if daemon:
            self.kill(daemon)
            self.pid(daemon)
        else:
            self.stop()
            self.start()

    def stop(self, number=signal.SIGQUIT):
        """SIGQUIT is a fast shutdown, SIGTERM a graceful one."""
        for pid in self.pids("master"):
            send_signal(pid, number)
        eventually(lambda: self.pids("master"), [])

    def log(self, name):
        file = self.dir / "log" / name
        return file.read_text(errors="replace") if file.exists() else ""

    def crashes(self):
        deaths = [line for line in self.log("MasterLog").splitlines() if "unexpectedly" in line]
        return deaths if len(deaths) > self.kills else []


class Pool(Workspace):
    """A whole pool on one host, `main`, which further hosts can join."""

    def __init__(self, root, programs, settings, account=ACCOUNT):
        super().__init__(root, programs, account)
        keys = self.mkdir(self.root / "passwords.d")
        keys.chmod(0o700)
        self.settings = textwrap.dedent(f"""\
            CONDOR_HOST = 127.0.0.1
            NETWORK_INTERFACE = 127.0.0.1
            SHARED_PORT_PORT = 0
            UID_DOMAIN = localhost
            FILESYSTEM_DOMAIN = localhost
            SEC_PASSWORD_DIRECTORY = {keys}
            SINGULARITY =
            DOCKER =
            NUM_CPUS = 4
            MEMORY = 8192
            """)
        daemons = "DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD STARTD\nNETWORK_HOSTNAME = main\n"
        self.main = Host(self, "main", self.settings + daemons + settings.replace("@ROOT@", str(self.root)))
        self.hosts = [self.main]
        self.env.update(self.main.env)
        self.pid, self.pids, self.keepers = self.main.pid, self.main.pids, self.main.keepers
        self.kill, self.restart = self.main.kill, self.main.restart

    def start(self):
        self.main.start()
        if "STARTD" in self.run("condor_config_val", "DAEMON_LIST").stdout:
            eventually(self.slots)

    def reconfigure(self, settings):
        self.main.configure(settings)
        self.run("condor_reconfig")

    def token(self, user, *terms):
        return self.run("condor_token_create", "-identity", f"{user}@localhost", *terms).stdout

    def address(self):
        """The main host's "host:port", which changes when its master restarts."""
        found = eventually(lambda: self.lines("condor_status", "-collector", "-af", "MyAddress"))
        return re.match(r"<([^?>]+)", found[0])[1]

    def add_host(self, name, daemons, settings=""):
        own = f"DAEMON_LIST = MASTER {daemons}\nNETWORK_HOSTNAME = {name}\nCOLLECTOR_HOST = {self.address()}\n"
        host = Host(self, name, self.settings + own + textwrap.dedent(settings))
        self.hosts.append(host)
        host.start()
        return host

    def add_blank_host(self, name):
        """One with no configuration, for `kuntur join`."""
        host = Host(self, name, "")
        host.config.unlink()
        self.hosts.append(host)
        return host

    def add_machine(self, name, settings=""):
        host = self.add_host(name, "STARTD", settings)
        eventually(lambda: self.slots("-constraint", f'Machine == "{name}"'))
        return host

    def submit(self, description, *arguments, **options):
        """Returns the number of the first cluster."""
        self.write("job.sub", textwrap.dedent(description) + "\n")
        said = self.run("condor_submit", *arguments, self.path("job.sub"), **options).stdout
        return int(re.search(r"submitted to cluster (\d+)", said)[1])

    def query(self, tool, *arguments, **options):
        """The ads that a tool lists, as dictionaries."""
        return json.loads(self.run(tool, *arguments, "-json", **options).stdout.strip() or "[]")

    def jobs(self, *arguments):
        return self.query("condor_q", *arguments)

    def history(self, *arguments):
        return self.query("condor_history", *arguments)

    def slots(self, *arguments):
        return self.query("condor_status", *arguments)

    def tops(self, *attributes):
        """A line for each slot that is not carved from another."""
        return self.lines("condor_status", "-constraint", "DynamicSlot =!= true", "-af", *attributes)

    def states(self):
        """Each job's JobStatus, as one string."""
        return "".join(self.lines("condor_q", "-af", "JobStatus"))

    def wait_status(self, job, status):
        """Waits until the job, or every job of the cluster, has this JobStatus. Returns their ads."""
        eventually(lambda: {ad["JobStatus"] for ad in self.jobs(job)}, {status})
        return self.jobs(job)

    def wait_done(self, job):
        """Waits until the job or cluster has left the queue. Returns its history, in order of id."""
        eventually(lambda: self.lines("condor_q", job, "-af", "ProcId", "JobStatus", "HoldReason"), [])
        return sorted(self.history(job), key=lambda ad: (ad["ClusterId"], ad["ProcId"]))

    def finish(self):
        faults = []
        for host in reversed(self.hosts):
            faults += host.crashes()
            try:
                host.stop()
            except AssertionError:
                faults.append(f"the master of {host.name} did not stop")
        return faults + super().finish()
