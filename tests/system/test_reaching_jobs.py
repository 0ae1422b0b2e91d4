"""condor_tail, condor_ssh_to_job, condor_chirp and condor_submit -interactive."""

import fcntl
import os
import pty
import random
import select
import signal
import struct
import termios
from pathlib import Path

import pytest

from harness import PATIENCE
from jobs import RUNNING


def submit(pool, body, extra="", transfer="YES"):
    """The script can wait for the test with `await NAME`."""
    pool.script("work.sh", f"await() {{ until [ -e {pool.dir}/$1 ]; do sleep 0.02; done; }}\n"
                           f"PATH={pool.env['PATH']}\n{body}\n")
    return pool.submit(f"executable = work.sh\noutput = out\nerror = err\nlog = log\n"
                       f"should_transfer_files = {transfer}\n{extra}\nqueue")


def start(pool, body="", **options):
    job = submit(pool, f"{body}\ntouch {pool.dir}/started; await finish", **options)
    pool.eventually(pool.path("started").exists)
    pool.run("condor_tail", "-auto-retry", job)
    return job


def finish(pool, job):
    pool.write("finish", "")
    return pool.wait_done(job)[0]


def is_alive(pid):
    return Path(f"/proc/{pid}").exists()


class Terminal:
    """A command that has a terminal of its own."""

    def __init__(self, pool, *command):
        self.fd, self.far = pty.openpty()
        self.seen = ""
        self.resize(24, 80)
        self.process = pool.spawn("setsid", "--ctty", *command, stdin=self.far, stdout=self.far, stderr=self.far,
                                  env={"TERM": "vt100"})

    def resize(self, rows, columns):
        fcntl.ioctl(self.fd, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def expect(self, text):
        while text not in self.seen:
            assert select.select([self.fd], [], [], PATIENCE)[0], f"no {text!r} in {self.seen!r}"
            self.seen += os.read(self.fd, 4096).decode()
        self.seen = self.seen[self.seen.index(text) + len(text):]

    def type(self, keys, then=""):
        os.write(self.fd, keys.encode())
        self.expect(then)

    def end(self):
        status = self.process.wait(PATIENCE)
        assert termios.tcgetattr(self.far)[3] & termios.ICANON, "the terminal was left raw"
        os.close(self.fd)
        os.close(self.far)
        return status


def test_tail_shows_files_in_the_sandbox_and_none_outside(site):
    pool = site
    secret = pool.write("secret", "hidden")
    job = start(pool, f"seq 1000; echo oops >&2; mkdir d; echo deep >d/f; ln -s d/f in; ln -s {secret} out; mkfifo p")
    assert pool.run("condor_tail", job).stdout == "".join(f"{n}\n" for n in range(1, 1001))[-1024:]
    assert pool.lines("condor_tail", "-maxbytes", 5, f"{job}.0") == ["1000"]
    assert pool.lines("condor_tail", "-stderr", job, "d/f", "in") == ["oops", "deep", "deep"]
    for name in ("out", secret, "../../../work/secret"):
        assert "outside the job's directory" in pool.refused("condor_tail", job, name)
    assert "not a regular file" in pool.refused("condor_tail", job, "p")
    assert "No such file" in pool.refused("condor_tail", job, "absent")
    pool.run("condor_ssh_to_job", job, f"ln -sf {secret} _condor_stderr")
    assert "outside the job's directory" in pool.refused("condor_tail", "-stderr", job)


@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_following_shows_everything_up_to_the_last_words(pool, transfer):
    job = submit(pool, "echo first; await finish; seq 200000", transfer=transfer)
    with pool.spawn("condor_tail", "-follow", "-auto-retry", job) as follower:
        assert follower.stdout.readline() == "first\n"
        pool.write("finish", "")
        assert follower.stdout.read().split() == [str(n) for n in range(1, 200001)]
    assert follower.returncode == 0


def test_a_job_that_does_not_run_is_explained(pool):
    held = submit(pool, "", "hold = true")
    idle = submit(pool, "", "requirements = false")
    assert "It is held" in pool.refused("condor_tail", "-auto-retry", held)
    assert "not running yet" in pool.refused("condor_ssh_to_job", idle)
    assert "no job 9.0" in pool.refused("condor_tail", 9)
    assert "not a job's id" in pool.refused("condor_tail", "out")


def test_only_the_owner_and_an_administrator_reach_a_job(cluster):
    alice, bob = cluster.alice, cluster.bob
    job = start(alice, "echo private; condor_chirp put _condor_stdout sent", extra="want_io_proxy = true")
    for command in (["condor_tail", job], ["condor_ssh_to_job", job, "cat _condor_stdout"]):
        refusal = bob.refused(*command)
        assert "belongs to alice" in refusal and "private" not in refusal
        assert alice.lines(*command) == cluster.lines(*command) == ["private"]
    user, config = cluster.lines("condor_ssh_to_job", job, "id -un; echo $_CONDOR_CHIRP_CONFIG")
    assert user == "alice" and alice.path("sent").stat().st_uid == alice.account.pw_uid
    assert "Permission denied" in bob.refused("condor_chirp", "whoami", env={"_CONDOR_CHIRP_CONFIG": config})


def test_a_command_has_the_jobs_place_its_own_streams_and_a_status(site):
    pool = site
    job = start(pool, "echo $$ >pid", extra="environment = COLOUR=blue")
    words = ["test `cat pid` = $_CONDOR_JOB_PIDS &&", "echo $COLOUR; cat >&2; exit 7"]
    result = pool.run("condor_ssh_to_job", job, *words, input="typed", check=False)
    assert (result.returncode, result.stdout, result.stderr) == (7, "blue\n", "typed")
    assert pool.run("condor_ssh_to_job", job, "kill -9 $$", check=False).returncode == 137
    data = random.Random(1).randbytes(8 << 20)
    assert pool.run("condor_ssh_to_job", job, "cat", input=data, text=False).stdout == data


def test_a_reader_that_stalls_holds_back_only_its_own_stream(site):
    pool = site
    job = start(pool)
    size = 200 << 20
    with pool.spawn("condor_ssh_to_job", job, f"head -c {size} /dev/zero; touch sent", text=False) as slow:
        slow.stdout.read(1)
        for _ in range(10):
            assert pool.lines("condor_ssh_to_job", job, "test -e sent || echo waiting") == ["waiting"]
        assert 1 + sum(len(block) for block in iter(lambda: slow.stdout.read(1 << 20), b"")) == size
    assert slow.returncode == 0


def test_a_signal_gets_past_input_that_is_not_read(pool):
    job = start(pool)
    with open("/dev/zero", "rb") as endless, pool.spawn(
        "condor_ssh_to_job", job, "trap 'exit 5' INT; echo ready; while :; do sleep 0.05; done", stdin=endless
    ) as client:
        assert client.stdout.readline() == "ready\n"
        client.send_signal(signal.SIGINT)
        assert client.wait(PATIENCE) == 5


def test_a_shell_has_a_terminal_with_a_size_and_signals(site):
    terminal = Terminal(site, "condor_ssh_to_job", start(site))
    terminal.expect("Welcome to slot1_1@")
    terminal.type("echo $TERM `stty size`\n", "vt100 24 80")
    terminal.resize(50, 132)
    terminal.type("until stty size | grep 50; do sleep 0.05; done\n", "50 132")
    terminal.type("sh -c 'echo sleep$?; exec sleep 500'\n", "sleep0")
    terminal.type("\x03", "^C")
    terminal.type("echo status $?; exit 3\n", "status 130")
    assert terminal.end() == 3


def test_what_a_session_starts_is_the_jobs(pool):
    job = start(pool)
    pool.run("condor_ssh_to_job", job, "dd if=/dev/zero of=/dev/null bs=60M count=1")
    left = pool.lines("condor_ssh_to_job", job, "setsid sleep 500 >/dev/null 2>&1 & echo $!")[0]
    with pool.spawn("condor_ssh_to_job", job, "echo $$; exec sleep 500") as abandoned:
        pid = abandoned.stdout.readline().strip()
        abandoned.kill()
    pool.eventually(lambda: not is_alive(pid))
    with pool.spawn("condor_ssh_to_job", job, "echo in; sleep 500") as client:
        client.stdout.readline()
        assert is_alive(left)
        ad = finish(pool, job)
        assert client.wait(PATIENCE) == 255 and "the job has ended" in client.stderr.read()
    assert not is_alive(left) and ad["ExitCode"] == 0 and ad["ResidentSetSize"] > 50000


@pytest.mark.config("ENABLE_SSH_TO_JOB = TARGET.Shy =!= 1\nSCHEDD_ENABLE_SSH_TO_JOB = Shy =!= 2")
@pytest.mark.parametrize("shy, knob", [(1, " ENABLE_SSH_TO_JOB"), (2, "SCHEDD_ENABLE_SSH_TO_JOB")])
def test_a_site_can_forbid_entering(pool, shy, knob):
    assert knob in pool.refused("condor_ssh_to_job", start(pool, extra=f"+Shy = {shy}"), "true")


def test_an_interactive_job_lasts_as_long_as_its_shell(pool):
    terminal = Terminal(pool, "condor_submit", "-i", "request_cpus=2")
    terminal.expect("Welcome")
    terminal.type("echo cores $OMP_NUM_THREADS\n", "cores 2")
    assert [ad["InteractiveJob"] for ad in pool.wait_status(1, RUNNING)] == [True]
    terminal.type("exit 4\n")
    assert terminal.end() == 4
    assert pool.wait_done(1)[0]["ExitCode"] == 0


def test_an_interactive_job_has_its_files_and_does_not_run_its_program(pool):
    pool.script("build.sh", "echo built >>result")
    pool.write("job.sub", "executable = build.sh\narguments = -x\nshould_transfer_files = YES\nqueue\n")
    pool.run("condor_submit", "-interactive", "job.sub", input="./build.sh\n")
    pool.wait_done(1)
    assert pool.read("result") == "built\n"


def test_interrupting_the_wait_removes_an_interactive_job(pool):
    with pool.spawn("condor_submit", "-i", "requirements=false") as client:
        assert any("Waiting for job" in line for line in client.stderr)
        client.send_signal(signal.SIGINT)
        assert client.wait(PATIENCE) == 1
    assert pool.wait_done(1)[0]["JobStatus"] == 3


@pytest.mark.config("IMMUTABLE_JOB_ATTRS = Goal")
def test_chirp_reads_and_sets_attributes_and_logs(site):
    pool = site
    job = submit(pool, """
        c=condor_chirp
        $c get_job_attr goal; $c get_job_attr Absent
        $c set_job_attr Half 'Goal / 2'; $c get_job_attr Half
        $c set_job_attr_delayed ChirpNote '"a b"'; $c get_job_attr_delayed ChirpNote
        $c ulog 'one
...
005 (001.000.000) forged'
        for name in Owner jobstatus ProcId Goal WantIOProxy 'a b'; do $c set_job_attr "$name" 1 || echo no; done
        $c set_job_attr Bad '1 +' || echo no
        $c set_job_attr_delayed Other 1 || echo no
        """, "want_io_proxy = true\n+Goal = 10")
    ad = pool.wait_done(job)[0]
    assert pool.read("out").splitlines() == ["10", "UNDEFINED", "Goal / 2", '"a b"'] + ["no"] * 8
    assert (ad["ChirpNote"], ad["Owner"]) == ("a b", pool.user) and "Bad" not in ad
    codes = [line[:3] for line in pool.read("log").splitlines() if line[:1] == "0" and line[:3] not in ("040", "006")]
    assert codes == ["000", "001", "008", "005"]


def test_chirp_works_on_files_at_the_access_point(site):
    pool = site
    data = random.Random(2).randbytes(3 << 20)
    pool.write("big", data)
    pool.write("letters", "abcdefghij")
    pool.write("tree/inner/leaf", "")
    job = submit(pool, """
        set -e; c=condor_chirp
        $c fetch big here; $c put -perm 600 here back; rm here
        echo one | $c put - lines; echo two | $c put -mode wa - lines
        $c put -mode wcx /dev/null lines || echo exists
        $c read -offset 1 -stride 2 4 letters 5; echo
        echo XYZ | $c write -offset 2 -stride 1 3 letters - 2
        $c link -s letters soft; $c readlink soft; $c stat soft | grep ^size; $c remove soft
        $c getdir tree | sort | xargs; $c rmdir tree || $c rmdir -r tree
        $c truncate big 4; $c chmod big 640; $c utime big 5 6; $c access big rw
        $c fetch absent kept || test -e kept || echo untouched
        $c truncate big many || echo refused
        """, "want_io_proxy = true")
    assert pool.wait_done(job)[0]["ExitCode"] == 0, pool.read("err")
    assert pool.read("out").splitlines() == [
        "exists", "bcfgj", "letters", "size: 10", ". .. inner", "untouched", "refused"]
    assert pool.path("back").read_bytes() == data
    assert (pool.read("lines"), pool.read("letters")) == ("one\ntwo\n", "abXdeYghij")
    big, back = pool.path("big").stat(), pool.path("back").stat()
    assert (big.st_size, big.st_mode & 0o777, big.st_mtime, back.st_mode & 0o777) == (4, 0o640, 6, 0o600)
    assert not any(pool.path(name).exists() for name in ("tree", "soft", ".chirp.config"))


@pytest.mark.config("ENABLE_CHIRP_IO = false")
@pytest.mark.parametrize("extra, wanted", [("", "no yes no"), ("want_io_proxy = true", "yes yes no")])
def test_chirp_needs_the_leave_of_job_and_machine(pool, extra, wanted):
    job = submit(pool, """for words in 'set_job_attr A 1' 'set_job_attr_delayed ChirpA 1' 'stat .'; do
                              condor_chirp $words >&2 && echo yes || echo no
                          done""", extra)
    pool.wait_done(job)
    assert pool.read("out").split() == wanted.split()


def test_chirp_works_only_for_a_job_that_is_running(pool):
    pool.wait_done(submit(pool, f"cp $_CONDOR_CHIRP_CONFIG {pool.dir}/old", "want_io_proxy = true"))
    start(pool, extra="want_io_proxy = true")
    assert "only inside a running job" in pool.refused("condor_chirp", "whoami")
    assert "no job" in pool.refused("condor_chirp", "whoami", env={"_CONDOR_CHIRP_CONFIG": "old"})


@pytest.mark.parametrize("daemon", ["access", "execute"])
def test_chirp_and_entering_outlast_a_restart(pool, daemon):
    job = submit(pool, "await go; condor_chirp set_job_attr Step 2; await finish", "want_io_proxy = true")
    pool.run("condor_tail", "-auto-retry", job)
    pool.kill(daemon)
    pool.write("go", "")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "Step"), ["2"])
    assert pool.lines("condor_ssh_to_job", "-auto-retry", job, "echo in") == ["in"]
    assert finish(pool, job)["NumJobStarts"] == 1
