"""condor_submit -spool and -remote, condor_transfer_data, and what is left in the spool."""

import os
import pty
import random
import signal

from harness import send_signal
from transfers import events, spooled, tree

WAITS = "requirements = MY.Ready =?= true\n"


def test_a_spooled_job_needs_none_of_its_files_and_its_results_wait(site):
    data = random.Random(1).randbytes(300000)
    site.write("in/deep/data", data)
    site.write("stdin", "typed\n")
    site.script("job", "cat; mkdir made; cp in/deep/data made/copy; echo $1 >name")
    cluster = site.submit(
        f"""{WAITS}executable = job\narguments = $(Process)\ninput = stdin\noutput = out.$(Process)\nlog = log
        transfer_input_files = in\ntransfer_output_files = made, name
        transfer_output_remaps = "name = names/$(Process)"\nqueue 3""",
        "-spool",
    )
    assert [ad["LastHoldReasonCode"] for ad in site.wait_status(cluster, 1)] == [16] * 3
    assert {path.stat().st_nlink for path in site.main.dir.glob("spool/users/*/*/input.1/in/deep/data")} == {3}
    site.run("rm", "-r", "in", "stdin", "job")
    site.run("condor_qedit", cluster, "Ready", "true")
    site.run("condor_wait", "log")
    assert tree(site) == set() and "013" not in events(site)

    site.run("condor_transfer_data", "1.1")
    assert tree(site) == {"out.1", "made/copy", "names/1"} and site.path("made/copy").read_bytes() == data
    site.eventually(lambda: spooled(site), ["1.0", "1.2"])
    site.run("condor_transfer_data", "-all")
    assert (site.read("out.2"), site.read("names/2")) == ("typed\n", "2\n")
    site.wait_done(cluster)
    site.eventually(lambda: spooled(site), [])
    assert "-spool" in site.refused("condor_transfer_data", cluster)


def test_from_another_host_the_log_comes_with_the_results(pool):
    laptop = {"env": pool.add_host("laptop", "").env}
    pool.write("log", "000 (099.000.000) 2027-01-01 00:00:00 Job submitted from host: <elsewhere>\n...\n")
    pool.write("big", bytes(200000))
    pool.script("job", "wc -c <big")
    description = f"{WAITS}executable = job\ntransfer_input_files = big\noutput = out.$(Process)\nlog = log\nqueue 2"
    cluster = pool.submit(description, "-remote", "main", **laptop)
    assert "has not completed" in pool.run("condor_transfer_data", "-name", "main", cluster, **laptop).stderr
    assert events(pool) == ["000"] * 3
    pool.run("condor_qedit", cluster, "Ready", "true")
    pool.wait_status(cluster, 4)
    assert events(pool) == ["000"] * 3
    pool.run("condor_transfer_data", "-name", "main", cluster, **laptop)
    assert [events(pool).count(event) for event in ("000", "001", "005")] == [3, 2, 2]
    assert tree(pool) == {"big", "out.0", "out.1"} and pool.read("out.1") == "200000\n"
    pool.eventually(lambda: spooled(pool), [])


def test_a_submission_whose_input_cannot_be_spooled_leaves_nothing(pool):
    pool.write("in.0", "")
    pool.write("big", bytes(3 << 20))
    for settings, words in (("in.$(Process)", "in.1': No such file"), ("big\nmax_transfer_input_mb = 1", "1 MiB")):
        pool.write("job.sub", f"executable = /bin/true\ntransfer_input_files = {settings}\nqueue 2")
        said = pool.refused("condor_submit", "-spool", "job.sub")
        assert "could not be spooled, so no job will run" in said and words in said
        pool.eventually(lambda: pool.jobs() + spooled(pool), [])


def test_results_that_cannot_be_written_stay_in_the_spool(pool):
    cluster = pool.submit("executable = /bin/echo\narguments = kept\noutput = out\nqueue", "-spool")
    pool.wait_status(cluster, 4)
    pool.mkdir("out")
    assert "Is a directory" in pool.refused("condor_transfer_data", cluster)
    pool.path("out").rmdir()
    pool.restart("access")
    pool.run("condor_transfer_data", cluster)
    assert pool.read("out") == "kept\n"


def test_the_files_of_a_job_that_left_during_a_crash_are_cleared_away(pool):
    cluster = pool.submit(f"{WAITS}executable = /bin/true\nqueue 2", "-spool")
    agent = pool.pid("agent")
    send_signal(agent, signal.SIGSTOP)
    pool.run("condor_rm", f"{cluster}.0")
    pool.wait_done(f"{cluster}.0")
    assert spooled(pool) == ["1.0", "1.1"]
    send_signal(agent, signal.SIGKILL)
    pool.restart("access")
    pool.eventually(lambda: spooled(pool), ["1.1"])


def test_a_long_transfer_shows_progress_on_a_terminal(pool):
    pool.wait_status(pool.submit("executable = /bin/echo\noutput = out\nqueue", "-spool"), 4)
    agents = pool.pids("agent")
    for agent in agents:
        send_signal(agent, signal.SIGSTOP)
    screen, terminal = pty.openpty()
    with pool.spawn("condor_transfer_data", "1", stderr=terminal) as fetching:
        assert fetching.stdout.readline() == "Fetching data files...\n"
        pool.run("sleep", "0.5")
        for agent in agents:
            send_signal(agent, signal.SIGCONT)
    os.close(terminal)
    assert fetching.returncode == 0 and b"Fetching: job 1 of 1" in os.read(screen, 1000)
    os.close(screen)


def test_each_user_has_a_spool_of_their_own(cluster):
    alice, bob = cluster.alice, cluster.bob
    alice.script("job", "[ -e state ] || { touch state; exit 85; }; id -un")
    job = alice.submit("executable = job\noutput = out\ncheckpoint_exit_code = 85\nqueue", "-spool")
    alice.wait_status(job, 4)
    spool = cluster.main.dir / "spool/users/alice"
    assert (spool.stat().st_uid, spool.stat().st_mode & 0o777) == (alice.account.pw_uid, 0o700)
    bob.wait_status(bob.submit("executable = /bin/true\nqueue", "-spool"), 4)
    assert "no such job of yours" in bob.refused("condor_transfer_data", job)
    alice.run("condor_transfer_data", job)
    assert alice.read("out") == "alice\n"
    cluster.eventually(lambda: spooled(cluster), ["2.0"])


def test_policy_leaves_a_job_alone_while_its_input_is_spooled(pool):
    pool.write("data", "spooled\n")
    cluster = pool.submit(
        """executable = /bin/cat\narguments = data\ntransfer_input_files = data\noutput = out
        periodic_release = true\nperiodic_remove = JobStatus == 5\nqueue""",
        "-spool",
    )
    pool.wait_status(cluster, 4)
    assert pool.lines("condor_q", "-af", "TransferInputFileCounts.CEDAR") == ["2"]
    pool.run("condor_transfer_data", cluster)
    assert pool.read("out") == "spooled\n"
