"""condor_prio, condor_run, condor_userlog, condor_watch_q, and what the other commands read from logs and daemons."""

import signal

import pytest

from harness import PATIENCE
from jobs import HELD_JOB, SLEEPER
from listings import squeezed


def event(number, job, time, text):
    return f"{number:03} ({job}.000) 2026-03-01 {time}:00 {text}\n...\n"


def executing(job, time, host):
    return event(1, job, time, f"Job executing on host: <{host}:9618?x>\n\tSlotName: slot1@node-{host[-1]}")


USAGE = "\t\tUsr 0 00:20:00, Sys 0 00:10:00  -  Run Remote Usage"
LOG = "".join(
    [event(0, job, "09:00", "Job submitted from host: <10.0.0.9:9618>") for job in ("007.000", "007.001", "008.000")]
    + [
        executing("007.000", "10:00", "10.0.0.1"),
        event(4, "007.000", "11:00", f"Job was evicted.\n\t(0) CPU times\n{USAGE}"),
        executing("007.000", "12:00", "10.0.0.2"),
        event(5, "007.000", "13:00", f"Job terminated.\n\t(1) Normal termination (return value 3)\n{USAGE}"),
        event(12, "007.001", "13:30", "Job was held.\n\tno input\n\tCode 13 Subcode 2"),
    ]
)


@pytest.mark.parametrize("saved", [LOG, "\ufeff" + LOG.replace("\n", "\r\n")])
def test_jobs_are_listed_from_a_log(workspace, saved):
    workspace.write("log", saved.encode())
    columns = ["JobStatus", "ExitCode ?: HoldReason", "HoldReasonSubCode ?: NumJobStarts", "RemoteWallClockTime ?: 0"]
    for tool in "condor_q", "condor_history":
        listed = workspace.lines(tool, "-userlog", "log", "7", "-af:j", *columns)
        assert listed == ["7.0 4 3 2 7200.0", "7.1 5 no input 2 0"]


def test_userlog_counts_lost_time(workspace):
    workspace.write("log", LOG.encode())
    said = squeezed(workspace.lines("condor_userlog", "log"))
    assert said[1] == "7.0 10.0.0.1 WHEN WHEN 0+01:00 0+00:00 0+00:00"
    assert said[2] == "7.0 10.0.0.2 WHEN WHEN 0+01:00 0+01:00 0+00:30"
    assert said[-1] == "Total 0+02:00 0+01:00 0+00:30 0+01:00 0+01:00 50.0% 50.0%"
    [evicted] = workspace.lines("condor_userlog", "-raw", "-hostname", "-evict", "log")
    assert evicted.split()[1] == "node-1"
    assert workspace.lines("condor_userlog", "-raw", "-j", "8", "log") == []
    assert "absent" in workspace.refused("condor_userlog", "absent")


def test_watch_q_draws_a_log(workspace):
    workspace.write("log", LOG.encode())
    result = workspace.run("condor_watch_q", "-files", "log", "-exit", "all,done", "-exit", "any,held,4", check=False)
    said = squeezed(result.stdout.splitlines())
    assert result.returncode == 4 and said[0] == "BATCH HELD IDLE RUN DONE TOTAL JOB_IDS"
    assert [line.split(" [")[0] for line in said[1:3]] == ["ID: 7 1 - - 1 2 7.1", "ID: 8 - 1 - - 1 8.0"]
    assert "Total: 3 jobs; 1 completed, 1 idle, 1 held" in said
    options = ["-groupby", "log", "-no-row-progress", "-larger-than", "8", "-exit", "none,held"]
    assert squeezed(workspace.lines("condor_watch_q", "-files", "log", *options))[1] == "./log 1 - - 1 8.0"
    assert "not one of" in workspace.refused("condor_watch_q", "-exit", "some,done")


def test_watch_q_follows_a_batch(pool):
    assert "No jobs found" in pool.run("condor_watch_q").stderr
    pool.submit(HELD_JOB + "log = log\nqueue")
    pool.submit(HELD_JOB + "log = log\nbatch_name = sweep\nqueue 2")
    with pool.spawn("condor_watch_q", "-batches", "sweep", "-exit", "all,done", "-interval", "0.05") as watcher:
        watcher.stdout.readline()
        pool.run("condor_release", "2")
        assert "Total: 2 jobs; 2 completed" in watcher.communicate(timeout=PATIENCE)[0]
    assert watcher.returncode == 0


def test_prio(pool):
    pool.submit(HELD_JOB + "priority = $(Process)\nqueue 3")
    for arguments, priorities in [
        ("+1 1", "1 2 3"),
        ("-5 1.1", "1 -3 3"),
        (f"+2147483647 {pool.user}", "2147483647 2147483644 2147483647"),
        ("-p -9 -a", "-9 -9 -9"),
    ]:
        pool.run("condor_prio", *arguments.split())
        assert pool.lines("condor_q", "-af", "JobPrio") == priorities.split()
    assert "must specify" in pool.refused("condor_prio", "1")
    assert "whole number" in pool.refused("condor_prio", "-p", "high", "1")


def test_run_passes_on_output_and_status(pool):
    result = pool.run("condor_run", "-getenv", "echo $WORD; echo oops >&2; exit 3", env={"WORD": "hi"}, check=False)
    assert (result.returncode, result.stdout, result.stderr) == (3, "hi\n", "oops\n")
    assert pool.run("condor_run", "kill -9 $$", check=False).returncode == 128 + 9
    assert "not submitted" in pool.refused("condor_run", "-u", "vm", "true")
    assert not list(pool.dir.iterdir())


def test_run_removes_its_job_when_it_is_killed(pool):
    with pool.spawn("condor_run", "true", env={"CONDOR_ARCH": "Z80"}) as runner:
        assert '"Z80"' in pool.eventually(pool.jobs)[0]["Requirements"]
        runner.send_signal(signal.SIGTERM)
        assert "Killed by SIGTERM" in runner.communicate(timeout=PATIENCE)[1]
    assert pool.wait_done(1)[0]["JobStatus"] == 3
    assert not list(pool.dir.iterdir())


@pytest.mark.config("""
    Mode = plain
    SCHEDD.Mode = special
    NEGOTIATOR.Mode = matching
    Long = $(Mode) $(SUBSYSTEM)
    DB_PASSWORD = hunter2
    DB_URL = db://ana:$(DB_PASSWORD)@host
""")
def test_config_val_asks_the_daemons(pool):
    pool.add_machine("other", "Long = far $(SUBSYSTEM)")
    pool.eventually(lambda: pool.slots("-master", "other"))
    pool.main.configure("Mode = later")
    for options, value in [
        ("-master", "plain MASTER"),
        ("-schedd", "special SCHEDD"),
        ("-startd", "plain STARTD"),
        ("-negotiator", "matching COLLECTOR"),
        ("-name other", "far MASTER"),
        ("-startd -name other", "far STARTD"),
        (f"-schedd -address <{pool.address()}>", "special SCHEDD"),
        ("-schedd -raw", "$(Mode) $(SUBSYSTEM)"),
    ]:
        assert pool.lines("condor_config_val", *options.split(), "Long") == [value]
    assert "Not defined" in pool.refused("condor_config_val", "-schedd", "Nothing")
    assert "no machine" in pool.refused("condor_config_val", "-startd", "-name", "absent", "Long")
    everything = pool.run("condor_config_val", "-schedd", "-dump", "-verbose").stdout
    assert "hunter2" not in everything and "DB_URL = <withheld>" in everything
    assert str(pool.main.config) in everything


def test_history_indexes_change_no_answer(pool):
    pool.submit(SLEEPER + "hold = true\nMy.CompletionDate = 100 * $(Process)\nqueue 4")
    pool.submit(SLEEPER + "hold = true\nqueue 2")
    for job in "1.0", "2.1", "1.2", "1.1", "2.0", "1.3":
        pool.run("condor_rm", job)
        pool.wait_done(job)

    def ids(*options):
        return " ".join(pool.lines("condor_history", *options, "-af", 'strcat(ClusterId, ".", ProcId)'))

    for constraint, wanted in [
        ("ClusterId == 1 && (ProcId > 1 && true)", "1.3 1.2"),
        ("1.5 <= ClusterId", "2.0 2.1"),
        ("ClusterId > 1 && ClusterId < 1", ""),
        ("ClusterId == 1 && ProcId == 0 || ProcId == 1", "1.1 2.1 1.0"),
        ("ClusterId == ProcId", "1.1"),
        (f'Owner == "{pool.user.upper()}" && ProcId =?= 0', "2.0 1.0"),
        ("CompletionDate >= 100 && CompletionDate < 300", "1.1 1.2"),
        ("QDate > time() - 3600 && ProcId == 3", "1.3"),
        ("EnteredCurrentStatus > CurrentTime + 3600", ""),
    ]:
        assert ids("-constraint", constraint) == ids("-constraint", f"!!({constraint})") == wanted, constraint
    assert ids("-completedsince", "100") == "1.3 2.0"
    assert ids("-completedsince", "100", "2") == "2.0"


def test_a_piped_description_takes_its_queue_statement_from_the_command_line(pool):
    assert "2 job(s)" in pool.run("condor_submit", "-queue", "2", input=HELD_JOB).stdout


def test_a_log_in_xml_is_refused(pool):
    pool.write("job.sub", HELD_JOB + "log = log\nlog_xml = true\nqueue\n")
    assert "log_xml" in pool.refused("condor_submit", "job.sub")


def test_a_command_for_its_own_host_starts_without_openssl(pool):
    loaded = pool.run("condor_q", env={"LD_DEBUG": "files"}).stderr
    assert "libc.so" in loaded and "libcrypto" not in loaded
