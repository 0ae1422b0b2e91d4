"""The master, and the commands that start, stop and list a host's daemons."""

import os
import re
import signal
import socket
import subprocess
import time

import pytest

from harness import ACCOUNT
from jobs import LIGHT_SLEEPER, NO_MACHINE


def who(pool, **options):
    pairs = (line.split(" = ", 1) for line in pool.lines("condor_who", "-quick", **options) if line)
    return {name: value.strip('"') for name, value in pairs}


def wait_ready(pool, condition):
    pool.run("condor_who", "-wait:60", f"IsReady && {condition}")


@pytest.mark.parametrize(
    "command",
    ["q", "status", "history", "rm 1", "hold 1", "release 1", "who", "off", "on", "restart", "reconfig", "submit job"],
)
def test_with_no_pool_a_command_says_how_to_start_one(workspace, command):
    workspace.write("job", "executable = /bin/true\nqueue\n")
    assert "'kuntur up'" in workspace.refused("kuntur", *command.split())


def test_a_personal_pool_needs_no_configuration_and_keeps_its_queue(workspace):
    assert "personal pool is up" in workspace.run("kuntur", "up").stdout
    assert "already up" in workspace.run("kuntur", "up").stdout
    assert who(workspace)["MASTER_Addr"].startswith("<127.0.0.1:")
    workspace.write("job", LIGHT_SLEEPER + "queue\n")
    workspace.run("kuntur", "submit", "job")
    workspace.eventually(lambda: workspace.lines("kuntur", "q", "-af", "JobStatus"), ["2"])
    assert "is down" in workspace.run("kuntur", "down").stdout
    assert workspace.processes() == []
    assert "No pool" in workspace.run("kuntur", "down").stdout

    workspace.run("kuntur", "up")
    assert workspace.lines("kuntur", "q", "-af", "ClusterId") == ["1"]
    workspace.run("kuntur", "down", "-fast")
    assert workspace.processes() == []


@pytest.mark.skipif(os.geteuid() != 0, reason="needs root")
@pytest.mark.parametrize("mode", [0o755, 0o700])
def test_the_personal_pool_of_root_runs_as_nobody_wherever_the_programs_are(workspace, mode):
    def as_root(*words):
        env = workspace.env | {"_CONDOR_LOCAL_DIR": str(workspace.root / "state")}
        return subprocess.run(["kuntur", *words], env=env, check=True, stdout=subprocess.PIPE, text=True).stdout

    workspace.bin.chmod(mode)
    as_root("up")
    try:
        assert "slot1@" in as_root("status")
        assert len(workspace.processes()) >= 5
        for process in workspace.processes():
            with open(f"/proc/{process.pid}/status") as status:
                assert re.search(r"^Uid:(.*)", status.read(), re.M)[1].split() == [str(ACCOUNT.pw_uid)] * 4
    finally:
        as_root("down")
    assert workspace.processes() == []


def test_down_ends_the_jobs_that_a_killed_master_left_and_they_run_again(pool):
    pool.script("job", f"setsid sleep 1000 &\ntouch {pool.path('started')}\nsleep 1000\n")
    cluster = pool.submit("executable = job\nqueue")
    pool.eventually(pool.path("started").exists)
    pool.kill("master")
    assert "is down" in pool.run("kuntur", "down").stdout
    assert pool.processes() == []
    pool.start()
    pool.eventually(lambda: pool.lines("condor_q", cluster, "-af", "JobStatus", "NumJobStarts"), ["2 2"])


@NO_MACHINE
def test_a_second_master_is_refused(pool):
    assert f"its master is process {pool.pid('master')}" in pool.refused("condor_master")
    assert pool.jobs() == []


@NO_MACHINE
@pytest.mark.parametrize("daemon, name", [("manager", "COLLECTOR"), ("access", "SCHEDD"), ("port", "SHARED_PORT"),
                                          ("gateway", "GATEWAY")])
def test_a_crashed_daemon_comes_back(pool, daemon, name):
    pool.restart(daemon)
    wait_ready(pool, f"{name}_PID == {pool.pid(daemon)}")
    pool.eventually(lambda: pool.lines("condor_status", "-schedd", "-af", "Name"), ["main"])


@NO_MACHINE
@pytest.mark.config("MASTER_BACKOFF_CONSTANT = 499\nMASTER_BACKOFF_CEILING = 1000\nMASTER_RECOVER_FACTOR = 1000")
def test_a_daemon_that_keeps_crashing_rests_until_it_is_turned_on(pool):
    for _ in range(4):
        pool.kill("access")
    pool.eventually(lambda: "starting it again in 500 s" in pool.main.log("MasterLog"))
    assert who(pool)["SCHEDD"] == "Dead"
    pool.run("condor_on", "-schedd")
    assert pool.jobs() == []


@NO_MACHINE
def test_a_new_master_takes_over_from_a_killed_one(pool):
    pool.kill("master")
    pool.start()
    assert pool.jobs() == []


@NO_MACHINE
@pytest.mark.parametrize(
    "setting, complaint",
    [
        ("MAX_SCHEDD_LOG = plenty", "MAX_SCHEDD_LOG"),
        ("SPOOL = relative", "must be an absolute path"),
        ("SPOOL = /usr", "does not belong to"),
        ("NETWORK_INTERFACE = nosuch0", "matches no interface"),
    ],
)
def test_a_bad_setting_stops_the_start(stopped_pool, setting, complaint):
    stopped_pool.main.configure(setting)
    assert complaint in stopped_pool.refused("condor_master")


@NO_MACHINE
def test_a_busy_port_stops_the_start(stopped_pool):
    with socket.create_server(("127.0.0.1", 0)) as other:
        stopped_pool.main.configure(f"SHARED_PORT_PORT = {other.getsockname()[1]}")
        assert "Address already in use" in stopped_pool.refused("condor_master")


@NO_MACHINE
def test_a_daemon_that_cannot_start_stops_the_others(stopped_pool):
    stopped_pool.write(stopped_pool.main.dir / "spool" / "queue.db", "This is no database. " * 50)
    assert "the access point cannot start" in stopped_pool.refused("condor_master")


@NO_MACHINE
def test_in_the_foreground_the_master_stays_until_it_is_signalled(stopped_pool):
    with stopped_pool.spawn("condor_master", "-f") as master:
        wait_ready(stopped_pool, f"MASTER_PID == {master.pid}")
        master.send_signal(signal.SIGTERM)
        assert master.wait() == 0
    assert stopped_pool.processes() == []


@NO_MACHINE
def test_off_and_on(pool):
    assert pool.lines("condor_off", "-schedd") == ['Sent "Kill-Daemon" command for "schedd" to local master']
    pool.eventually(lambda: who(pool)["SCHEDD"], "Hold")
    assert "turned off; 'condor_on'" in pool.refused("condor_q")
    assert pool.lines("condor_off", "-fast") == ['Sent "Kill-All-Daemons-Fast" command to local master']
    pool.eventually(lambda: who(pool)["COLLECTOR"], "Hold")
    assert pool.lines("condor_on") == ['Sent "Spawn-All-Daemons" command to local master']
    assert pool.jobs() == []
    assert "not among this host's daemons" in pool.refused("condor_off", "-startd")
    pool.run("condor_off", "-master")
    pool.eventually(pool.processes, [])


@NO_MACHINE
@pytest.mark.parametrize("words", [[], ["-fast"], ["-schedd"]])
def test_the_command_after_a_restart_meets_the_new_daemon(pool, words):
    before = pool.pid("access")
    pool.run("condor_restart", *words)
    ad = who(pool)
    assert ad["SCHEDD"] == "Alive" and ad["SCHEDD_PID"] != str(before)
    assert pool.jobs() == []


def test_restarts_leave_a_job_running(pool):
    cluster = pool.submit(LIGHT_SLEEPER + "queue")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "NumJobStarts"), ["1"])
    for words, recipient in ((["-startd"], "startd"), ([], "master")):
        before = who(pool)["STARTD_PID"]
        assert pool.lines("condor_restart", *words) == [f'Sent "Restart" command to local {recipient}']
        wait_ready(pool, f"STARTD_PID > 0 && STARTD_PID != {before}")
        pool.eventually(lambda: f" {cluster}.0 " in pool.run("condor_who").stdout)
    assert pool.lines("condor_q", "-af", "JobStatus", "NumJobStarts") == ["2 1"]


@pytest.mark.config("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR")
def test_reconfig_follows_the_list_of_daemons_and_refuses_a_bad_file(pool):
    pool.main.configure("DAEMON_LIST = $(DAEMON_LIST) SCHEDD")
    assert pool.lines("condor_reconfig") == ['Sent "Reconfig" command to local master']
    assert pool.jobs() == []
    assert pool.lines("condor_reconfig", "-full", "-schedd") == ['Sent "Reconfig" command to local schedd']
    before = who(pool)
    pool.main.configure("MASTER.MAX_MASTER_LOG = plenty")
    for command in ("condor_reconfig", "condor_restart"):
        assert "keeping the old configuration" in pool.refused(command)
    assert who(pool)["SCHEDD_PID"] == before["SCHEDD_PID"]


@NO_MACHINE
@pytest.mark.config("MAX_MASTER_LOG = 1000")
def test_a_log_is_bounded(pool):
    for _ in range(40):
        pool.run("condor_reconfig", "-schedd")
    sizes = [len(pool.main.log(name)) for name in ("MasterLog", "MasterLog.old")]
    assert 0 < min(sizes) and max(sizes) < 1500


@NO_MACHINE
def test_who_lists_the_daemons(pool):
    ad = who(pool)
    assert (ad["IsReady"], ad["NumDead"], ad["SCHEDD"]) == ("true", "0", "Alive")
    assert ad["NEGOTIATOR_PID"] == ad["COLLECTOR_PID"] == str(pool.pid("manager"))
    assert re.search(rf"^Schedd +yes +{pool.pid('access')} ", pool.run("condor_who", "-daemons").stdout, re.M)
    assert pool.lines("condor_who") == []
    assert "not true" in pool.refused("condor_who", "-wait:0", "NumDead > 0")


def test_version(workspace):
    version, platform = workspace.lines("condor_version")
    assert re.fullmatch(r"\$CondorVersion: \d+\.\d+\.\d+ .* Kuntur .* \$", version)
    assert platform.startswith("$CondorPlatform: ")
    assert workspace.lines("condor_version", "-arch") == workspace.lines("condor_config_val", "ARCH")
    assert "-nosuch" in workspace.refused("condor_version", "-nosuch")


def test_a_master_that_leaves_by_signal_hands_its_jobs_to_the_next(stopped_pool):
    pool = stopped_pool
    pool.run("condor_master", "-pidfile", "master.pid")
    assert int(pool.read("master.pid")) == pool.pid("master")
    pool.script("job", f"cd {pool.dir}; echo start >>starts; until test -e go; do sleep 0.1; done")
    cluster = pool.submit("executable = job\nqueue")
    pool.eventually(lambda: (pool.dir / "starts").exists())
    pool.main.stop(signal.SIGUSR1)
    pool.start()
    pool.write("go", "")
    (job,) = pool.wait_done(cluster)
    assert (job["ExitCode"], job["NumJobStarts"], pool.read("starts")) == (0, 1, "start\n")


def test_a_master_stays_down_without_its_pid_file_or_its_anchor(stopped_pool):
    pool = stopped_pool
    assert "missing/pid" in pool.refused("condor_master", "-pidfile", "missing/pid")
    pool.eventually(pool.processes, [])
    pool.write("stale.pid", f"{os.getpid()}\n")
    assert "does not name a running kuntur-jobs" in pool.refused("condor_master", "-jobs-beside", "stale.pid")
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    assert pool.spawn("kuntur-master", "-anchor", "-pidfile", "anchor.pid", **quiet).wait() == 0
    try:
        assert "only root" in pool.refused("condor_master", "-jobs-beside", "anchor.pid")
    finally:
        os.kill(int(pool.read("anchor.pid")), signal.SIGTERM)


def test_a_personal_pool_leaves_room_for_sockets_in_a_jobs_tmpdir(workspace):
    workspace.run("kuntur", "up")
    (tmpdir,) = workspace.lines("condor_run", "echo $TMPDIR")
    (local,) = workspace.lines("condor_config_val", "LOCAL_DIR")
    workspace.run("kuntur", "down")
    tail = re.sub(r"dir_\d+", "dir_4194304", tmpdir.removeprefix(local))
    assert tail != tmpdir
    # As Python's multiprocessing names its socket.
    assert len(f"/home/alovelace/.local/state/kuntur/login-node-01{tail}/pymp-12345678/listener-12345678") <= 107


def test_a_job_that_a_shutdown_kills_just_before_its_keeper_runs_again(pool):
    pool.script("job", f"cd {pool.dir}; test -e pid && exit; echo $$ $PPID >draft; mv draft pid; exec sleep 1000")
    cluster = pool.submit("executable = job\nqueue")
    pool.eventually(lambda: (pool.dir / "pid").exists())
    job, keeper = map(int, pool.read("pid").split())
    pool.main.stop(signal.SIGUSR1)
    os.kill(job, signal.SIGTERM)
    while os.path.exists(f"/proc/{job}"):
        time.sleep(0.002)
    time.sleep(0.02)  # time enough to record a result
    os.kill(keeper, signal.SIGTERM)
    pool.start()
    (ended,) = pool.wait_done(cluster)
    assert (ended["ExitCode"], ended["NumJobStarts"]) == (0, 2)
