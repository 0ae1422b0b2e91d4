"""kuntur pilots, on Debian's own Slurm. Alice sends them, and has no right to the pool's key."""

import base64
import contextlib
import json
import re
import signal
import tarfile
import time
from pathlib import Path

import pytest

import test_gpus
from harness import eventually, frozen
from slurm import UNPACKED, Slurm

IDLE = 1

pytestmark = pytest.mark.config("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD\nPILOT_SENDERS = alice")


@pytest.fixture
def slurm(network, stopped_cluster):
    if not UNPACKED.exists():
        pytest.skip("needs Slurm, which scripts/unpack-slurm gets")
    cluster = stopped_cluster
    cluster.alice.env["TMPDIR"] = cluster.alice.mkdir("scratch")
    with network.inside(network.add()), Slurm(cluster.root, [cluster.alice], cpus=8, gpus=3) as running:
        cluster.start()
        yield running
    eventually(lambda: list(cluster.alice.path("scratch").iterdir()), [])


@pytest.fixture
def alice(slurm, stopped_cluster):
    return stopped_cluster.alice


@contextlib.contextmanager
def pilots(user, *options, settings=""):
    """What the command says goes to the file "said", and what it prints to "printed"."""
    text = f"NETWORK_INTERFACE = 127.0.0.1\nSINGULARITY =\nDOCKER =\n{settings}"
    user.write("pilot.conf", text.replace("\n", "\r\n").encode("utf-8-sig"))
    command = ["kuntur", "pilots", "slurm", "-interval", 1, "-config", "pilot.conf", *options]
    with user.path("said").open("w") as said, user.path("printed").open("w") as printed:
        with user.spawn(*command, stdout=printed, stderr=said) as process:
            try:
                yield process
            finally:
                process.terminate()
                for file in user.path("said"), *user.dir.glob("*.out"):
                    print(f"--- {file.name}\n{file.read_text()}")
    assert process.returncode in (0, -signal.SIGKILL)


def status(user, *options):
    return json.loads(user.run("kuntur", "pilots", "slurm", "-status", "-json", *options).stdout)


def submit_waiters(user, count, more="", **options):
    """They end when the file "go" is there. Each first adds its process to the file "started"."""
    user.script("wait.sh", f"echo $$ >>{user.dir}/started; until [ -e {user.dir}/go ]; do sleep 0.2; done")
    return user.submit(f"executable = wait.sh\nrequest_memory = 100\nlog = log\n{more}\nqueue {count}", **options)


def wait_started(user, count):
    eventually(user.path("started").exists)
    eventually(lambda: len(user.read("started").split()), count)


def finish(user, cluster):
    user.write("go", "")
    return [(job.get("ExitCode"), job["NumJobStarts"]) for job in user.wait_done(cluster)]


def submitted(user):
    return re.findall(r"submitted (\S+)", user.read("said"))


def token_of(slurm, name):
    (number,) = slurm.queue("%i", f"--name={name}")
    (token,) = [line for line in slurm.run("scontrol", "write", "batch_script", number, "-") if line.startswith("eyJ")]
    return token, json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def shadow_squeue(user, script):
    """The script runs before each of the user's calls of squeue, on the nodes too."""
    user.script("shadow/squeue", f'{script}\nexec /usr/bin/squeue "$@"')
    user.env["PATH"] = f"{user.path('shadow')}:{user.env['PATH']}"


def shown_by_processes(pool):
    shown = b""
    for process in pool.processes():
        with contextlib.suppress(OSError):
            shown += b"".join(Path(f"/proc/{process.pid}/{part}").read_bytes() for part in ("cmdline", "environ"))
    return shown


def test_pilots_fill_their_allocation_up_to_the_cap_and_leave(slurm, alice, stopped_cluster):
    others = submit_waiters(stopped_cluster.bob, 1)
    too_long = submit_waiters(alice, 1, "allowed_execute_duration = 1500\npriority = 1")
    cluster = submit_waiters(alice, 6)
    given = "-with", "--cpus-per-task=2", "-with", "--mem=900M", "-with", "--time=20"
    with pilots(alice, "-max", 2, "-time", "1h", "-idle", 10, "-json", *given):
        wait_started(alice, 4)
        sizes = alice.lines("condor_status", "-constraint", "PartitionableSlot", "-af", "int(TotalCpus)", "TotalMemory")
        assert sizes == ["2 900"] * 2
        eventually(lambda: [pilot["jobs"] for pilot in status(alice)["pilots"]], [2, 2])
        assert re.search(r"kuntur-pilot-\w+ +1 busy +2 ", alice.run("kuntur", "pilots", "slurm", "-status").stdout)

        name = slurm.queue()[0]
        token, claims = token_of(slurm, name)
        assert (claims["machine"], claims["sub"], claims["serves"]) == (name, "condor@alice.pilots", "alice@localhost")
        assert claims["scope"] == "condor:/ADVERTISE_STARTD condor:/ADVERTISE_MASTER"
        assert abs(claims["exp"] - claims["iat"] - 25 * 3600) <= 2
        assert token.encode() not in shown_by_processes(alice)

        assert finish(alice, cluster) == [(0, 1)] * 6
        eventually(slurm.queue, [])
        eventually(lambda: json.loads(alice.read("printed").splitlines()[-1]),
                   {"pilots": [], "wanted": 0, "pause_seconds": 0})
    assert len(submitted(alice)) == 2
    assert "leaving: idle" in alice.read(f"{name}.out") and token not in alice.read(f"{name}.out")
    assert [alice.jobs(job)[0].get("NumJobStarts", 0) for job in (others, too_long)] == [0, 0]


def test_only_what_all_access_points_need_is_asked_for_and_then_withdrawn(slurm, alice, stopped_cluster):
    for misfit in ("request_cpus = 5", "request_memory = 1T", "request_gpus = 1", "+MaxRuntime = 14300",
                   "requirements = TARGET.IsPilot =!= true", "hold = true"):
        alice.submit(f"executable = /bin/true\n{misfit}\nqueue 8")
    second = stopped_cluster.add_host("second", "SCHEDD")
    here = submit_waiters(alice, 5)
    submit_waiters(alice, 4, env=second.env)
    eventually(lambda: status(alice, "-cpus", 4), {"pilots": [], "wanted": 3, "fitting_jobs": 9, "unfit_jobs": 40})
    alice.env["SQUEUE_STATES"] = "RUNNING"
    with pilots(alice, "-cpus", 4, "-with", "--partition=closed"):
        eventually(lambda: slurm.queue("%C %m %l %T"), ["4 8G 4:00:00 PENDING"] * 3)
        alice.run("condor_rm", here)
        eventually(slurm.queue, submitted(alice)[:1])
    assert slurm.queue() == [] and len(submitted(alice)) == 3


def test_a_place_in_the_queue_outlasts_an_absent_slurm_manager_or_access_point(slurm, alice, stopped_cluster):
    submit_waiters(alice, 1)
    shadow_squeue(alice, f"echo >>{alice.dir}/looks; [ ! -e {alice.dir}/down ] || exit 1")

    def let_it_look():
        before = len(alice.read("looks"))
        eventually(lambda: len(alice.read("looks")) > before + 3)

    with pilots(alice, "-with", "--partition=closed", "-with", "--job-name=mine"):
        eventually(lambda: submitted(alice))
        eventually(lambda: " (PartitionDown)\n" in alice.run("kuntur", "pilots", "slurm", "-status").stdout)
        alice.write("down", "")
        eventually(lambda: "squeue failed" in alice.read("said"))
        alice.path("down").unlink()
        stopped_cluster.run("condor_off", "-fast", "-schedd")
        eventually(lambda: stopped_cluster.pids("access"), [])
        stopped_cluster.restart("manager")
        let_it_look()
        assert slurm.queue() == submitted(alice) and len(submitted(alice)) == 1
    assert "only pilots on this host can reach the manager" in alice.read("said")


def test_a_pilot_that_slurm_cannot_clear_away_is_replaced(slurm, alice):
    submit_waiters(alice, 2)
    with pilots(alice, "-max", 1):
        wait_started(alice, 1)
        with frozen(slurm.daemons[-1].pid):  # the node's
            slurm.run("scancel", "--user=alice")
            eventually(lambda: len(submitted(alice)), 2)
            assert slurm.queue("%T", f"--name={submitted(alice)[0]}") == ["COMPLETING"]


def test_time_spent_asking_a_silent_slurm_is_not_offered(slurm, alice):
    submit_waiters(alice, 1)
    shadow_squeue(alice, '[ -z "$SLURM_JOB_ID" ] || { sleep 2; exit 1; }')
    with pilots(alice, "-max", 1, "-time", 3600):
        wait_started(alice, 1)
    assert 3000 < int(re.search(r"MiB for (\d+) s", alice.read(f"{submitted(alice)[0]}.out"))[1]) <= 3598


def test_a_pilot_that_waits_too_long_is_replaced(slurm, alice):
    submit_waiters(alice, 1)
    with pilots(alice, "-wait", 1, "-with", "--partition=closed"):
        eventually(lambda: len(submitted(alice)) > 1)
    assert f"withdrew {submitted(alice)[0]}: its token would not last" in alice.read("said")
    assert "before trying" not in alice.read("said")


def test_the_next_run_takes_the_pilots_over(slurm, alice):
    cluster = submit_waiters(alice, 3, "request_cpus = 5")
    with pilots(alice, "-cpus", 5, "-max", 2) as first:
        wait_started(alice, 1)
        eventually(lambda: slurm.queue("%T"), ["PENDING", "RUNNING"])
        first.kill()
    with pilots(alice, "-cpus", 5, "-max", 2, "-json"):
        eventually(lambda: alice.read("printed"))
        assert finish(alice, cluster) == [(0, 1)] * 3
        eventually(lambda: slurm.queue("%T"), ["RUNNING"])
    assert "taken over: 2" in alice.read("said") and not submitted(alice)


def test_a_draining_pilot_lets_its_job_finish(slurm, alice):
    cluster = submit_waiters(alice, 1)
    with pilots(alice, "-max", 1, "-cpus", 2, "-time", 1000, "-drain", 930):
        wait_started(alice, 1)
        (name,) = slurm.queue()
        eventually(lambda: "draining" in alice.read(f"{name}.out"))
        late = submit_waiters(alice, 1)
        assert [pilot["state"] for pilot in status(alice)["pilots"]] == ["draining"]
        assert finish(alice, cluster) == [(0, 1)]
        assert name not in alice.wait_done(late)[0]["LastRemoteHost"]


def test_a_job_that_outlasts_its_pilot_is_asked_to_stop_and_runs_again(slurm, alice):
    alice.script("job.sh", f"""\
        [ -e {alice.dir}/asked ] && exit 0
        trap 'touch {alice.dir}/asked; exit 1' USR1
        while :; do sleep 0.1; done
        """)
    cluster = alice.submit("executable = job.sh\nkill_sig = SIGUSR1\nlog = log\nqueue")
    with pilots(alice, "-max", 1, "-time", 20):
        (job,) = alice.wait_done(cluster)
    assert job["ExitCode"] == 0 and job["NumJobStarts"] > 1
    assert "The machine is shutting down" in alice.read("log")


def test_the_jobs_of_a_cancelled_pilot_run_again(slurm, alice):
    """Slurm signals every process, as at its time limit. It may come to a job first, so a failure waits a second."""
    cluster = submit_waiters(alice, 3)
    with pilots(alice, "-max", 1, "-cpus", 3, "-json"):
        wait_started(alice, 3)
        eventually(lambda: '"busy"' in alice.read("printed"))
        slurm.run("scancel", "--user=alice")
        wait_started(alice, 6)
        assert finish(alice, cluster) == [(0, 2)] * 3

        began = time.monotonic()
        (failed,) = alice.wait_done(alice.submit("executable = /bin/false\nqueue"))
        assert time.monotonic() - began >= 1
    assert (failed["ExitCode"], failed["NumJobStarts"]) == (1, 1)
    assert "Shadow exception" not in alice.read("log") and "before trying" not in alice.read("said")


def test_one_pilot_finds_out_what_the_nodes_have(slurm, alice):
    impossible = submit_waiters(alice, 5, "requirements = TARGET.HasUnicorn")
    with pilots(alice, "-max", 3, "-idle", 10, settings="HasHorse = true\nSTARTD_ATTRS = HasHorse"):
        eventually(lambda: "has left" in alice.read("said"))
        assert len(submitted(alice)) == 1 and "fit no pilot: 5" in alice.read("said")
        alice.run("condor_qedit", impossible, "Requirements", "TARGET.HasHorse =?= true")
        wait_started(alice, 3)
    assert "before trying" not in alice.read("said")


@pytest.mark.parametrize("option, value, why", [("-with", "--partition=none", "nvalid partition"),
                                                ("-programs", "/nowhere", "never seen in the pool")])
def test_failing_pilots_back_off(slurm, alice, option, value, why):
    submit_waiters(alice, 3)
    with pilots(alice, option, value):
        eventually(lambda: re.findall(r"waiting (\d+) s", alice.read("said"))[:2], ["2", "4"])
    assert why in alice.read("said")


def test_a_pilot_offers_only_its_own_gpus(slurm, alice):
    test_gpus.fake(alice, test_gpus.THREE)
    alice.run("sbatch", "--gres=gpu:1", "--mem=1M", "--output=/dev/null", "--wrap=sleep 600")
    eventually(lambda: slurm.queue("%T"), ["RUNNING"])
    plain = submit_waiters(alice, 1)
    cluster = submit_waiters(alice, 3, "request_gpus = 1\ngpus_minimum_capability = 7.0")
    with pilots(alice, "-cpus", 3, "-gpus", 2):
        wait_started(alice, 2)
        running = alice.jobs(cluster, "-constraint", "JobStatus == 2")
        assert sorted(job["AssignedGPUs"] for job in running) == [test_gpus.LARGE, test_gpus.HUGE]
        eventually(lambda: status(alice, "-cpus", 3, "-gpus", 2)["fitting_jobs"], 1)
    assert alice.jobs(plain)[0]["JobStatus"] == IDLE


def test_a_pilot_gets_only_its_senders_jobs_whatever_it_asks_for(slurm, alice, stopped_cluster):
    """As both are one submitter, Bob's job would be next on the claim that Alice's has used."""
    shared = "executable = /bin/true\naccounting_group = lab\naccounting_group_user = all\nqueue"
    others, own = stopped_cluster.bob.submit(shared), alice.submit(shared)
    with pilots(alice, "-max", 1, "-idle", 5, settings="STARTD.START = true"):
        assert alice.wait_done(own)[0]["ExitCode"] == 0
        eventually(slurm.queue, [])
    assert [(job["JobStatus"], job.get("NumShadowStarts", 0)) for job in alice.jobs(others)] == [(IDLE, 0)]


@pytest.mark.config("PILOT_SENDERS =\nPILOT_SENDERS_FOR_EVERYONE = alice")
def test_pilots_from_a_tarball_serve_everyone_and_cannot_reach_the_key(slurm, alice, stopped_cluster):
    alice.mkdir("kuntur-1/bin").joinpath("kuntur").symlink_to(alice.bin / "kuntur")
    with tarfile.open(alice.path("it's packed.tar.gz"), "w:gz") as packed:
        packed.add(alice.path("kuntur-1"), "kuntur-1")
    with pilots(alice, "-everyone", "-programs", alice.path("it's packed.tar.gz")):
        said = stopped_cluster.bob.output_of(f"id -un; ls {alice.dir}/scratch/*/bin; cat {alice.root}/passwords.d/POOL")
    assert said[:2] == ["alice", "kuntur"] and "Permission denied" in said[2]


def test_a_token_is_enough_to_send_pilots_and_they_can_be_revoked_together(slurm, alice, stopped_cluster):
    submit_waiters(alice, 1)
    alice.write(".condor/tokens.d/own", alice.run("condor_token_fetch").stdout)
    alice.env["CONDOR_CONFIG"] = alice.write("login.conf", f"""\
        COLLECTOR_HOST = {stopped_cluster.address()}
        LOCAL_DIR = {alice.dir}/none
        DAEMON_LIST = MASTER
        """)
    with pilots(alice):
        wait_started(alice, 1)
    stopped_cluster.main.configure('SEC_TOKEN_REVOCATION_EXPR = sub == "condor@alice.pilots"')
    stopped_cluster.run("condor_reconfig")
    eventually(stopped_cluster.slots, [])


def test_the_manager_decides_who_sends_pilots(cluster):
    assert "PILOT_SENDERS" in cluster.bob.refused("kuntur", "pilots", "slurm")
    assert "to PILOT_SENDERS_FOR_EVERYONE" in cluster.alice.refused("kuntur", "pilots", "slurm", "-everyone")
    assert "not root" in cluster.refused("kuntur", "pilots", "slurm")
    assert "shorten -wait or -time" in cluster.alice.refused("kuntur", "pilots", "slurm", "-wait", "60d")
    machine = cluster.run("condor_token_create", "-identity", "alice@localhost", "-authz", "ADVERTISE_STARTD").stdout
    cluster.alice.write(".condor/tokens.d/machine", machine)
    by_token = {"_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS": "IDTOKENS"}
    assert "needs WRITE" in cluster.alice.refused("kuntur", "pilots", "slurm", env=by_token)


def test_a_holder_of_the_key_does_not_serve_everyone(pool):
    assert "signing key" in pool.refused("kuntur", "pilots", "slurm", "-everyone")


def test_a_scratch_folder_is_not_taken_for_a_macro(workspace):
    scratch = {"TMPDIR": workspace.mkdir("$(HOME)")}
    assert "another TMPDIR" in workspace.refused("kuntur", "pilots", "slurm", "-inside", env=scratch, input="")


def test_bad_options_are_refused(workspace):
    assert "kuntur pilots slurm" in workspace.refused("kuntur", "pilots", "pbs")
    for option, value in (("-time", "1:30"), ("-memory", "lots"), ("-drain", "5h"), ("-name", "a b"), ("-idle", 1),
                          ("-gpus", "all"), ("-programs", "")):
        assert option in workspace.refused("kuntur", "pilots", "slurm", option, value)
