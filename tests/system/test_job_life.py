"""When a job starts, how it is stopped, what it asks for next, and who is told."""

import os
import time

import pytest

TRAPS = """
    for name in TERM USR1 USR2; do trap "echo $name >signal; exit 1" $name; done
    echo >started
    while :; do echo >>ticks; sleep 0.05; done
"""


def start_trapping(pool, more=""):
    pool.script("traps.sh", TRAPS)
    pool.submit(f"executable = traps.sh\nshould_transfer_files = no\nlog = job.log\n{more}\nqueue")
    pool.eventually(pool.path("started").exists)
    pool.eventually(lambda: pool.jobs(1)[0]["NumJobStarts"], 1)


def test_a_deferred_job_takes_a_slot_only_for_its_preparation(pool):
    job = "executable = /bin/date\narguments = +%s\noutput = out\ndeferral_time = {}\ndeferral_prep_time = 100\nqueue"
    pool.submit(job.format("QDate + 1000"))
    pool.submit(job.format("QDate + 90"))
    pool.wait_status(2, 2)
    assert [(ad["JobStatus"], ad["NumJobStarts"]) for ad in pool.jobs()] == [(1, 0), (2, 0)]
    pool.run("condor_rm", 2)
    pool.wait_done(2)
    pool.eventually(lambda: pool.lines("condor_status", "-af", "State"), ["Unclaimed"])

    due = int(time.time()) + 2
    pool.run("condor_qedit", 1, "DeferralWindow", 600, "DeferralTime", due)
    pool.wait_done(1)
    assert int(pool.read("out")) >= due


def test_a_missed_deferral_holds_the_job(pool):
    pool.submit("executable = /bin/true\ndeferral_time = 1000\nqueue")
    pool.submit("executable = /bin/true\nrequirements = false\ndeferral_time = QDate - 2\nqueue")
    for cluster in 1, 2:
        [job] = pool.wait_status(cluster, 5)
        assert job["HoldReasonCode"] == 20 and "deferral_window" in job["HoldReason"]


def test_a_schedule_sets_the_next_time(pool):
    hour = (time.gmtime().tm_hour + 12) % 24
    pool.submit(f"executable = /bin/true\ncron_minute = 7\ncron_hour = {hour}\nqueue")
    [job] = pool.jobs()
    assert job["DeferralTime"] % 86400 == hour * 3600 + 7 * 60 and 0 < job["DeferralTime"] - time.time() < 86400
    pool.run("condor_qedit", 1, "CronMinute", 8)
    assert pool.jobs()[0]["DeferralTime"] == job["DeferralTime"] + 60
    pool.run("condor_qedit", 1, "CronMinute", '"61"')
    assert pool.wait_status(1, 5)[0]["HoldReasonCode"] == 25


def test_start_delays_space_jobs_out(pool):
    pool.submit("executable = /bin/date\narguments = +%s\noutput = out.$(Process)\nnext_job_start_delay = 1\nqueue 3")
    jobs = pool.wait_done(1)
    assert int(pool.read("out.2")) >= jobs[0]["QDate"] + 2


def test_a_noop_job_ends_without_a_machine(pool):
    noop = "executable = /bin/false\nrequirements = false\nlog = job.log\nnoop_job = true\n"
    pool.submit(noop + "queue\nnoop_job_exit_signal = 9\nqueue\nnoop_job_exit_code = 3\nqueue")
    endings = [(job.get("ExitCode"), job.get("ExitSignal")) for job in pool.wait_done(1)]
    assert endings == [(0, None), (None, 9), (3, None)]
    assert "return value 3" in pool.read("job.log")


@pytest.mark.parametrize("command, signal", [("hold", "USR1"), ("rm", "USR2"), ("vacate_job", "TERM")])
def test_each_way_of_stopping_has_its_signal(pool, command, signal):
    start_trapping(pool, "hold_kill_sig = SIGUSR1\nremove_kill_sig = USR2")
    pool.run(f"condor_{command}", 1)
    pool.eventually(lambda: pool.path("signal").exists() and pool.read("signal"), f"{signal}\n")


def test_a_job_may_want_no_graceful_removal(pool):
    start_trapping(pool, "want_graceful_removal = false")
    pool.run("condor_rm", 1)
    [job] = pool.wait_done(1)
    assert (job["ExitSignal"], job["ExitReason"]) == (9, "died on signal 9 (Killed)")
    assert not pool.path("signal").exists()


@pytest.mark.config("WANT_SUSPEND = true\nCONTINUE = true\nSTARTD_LATCH_EXPRS = Now\nNow = time()")
def test_only_the_user_ends_a_users_suspension(pool):
    start_trapping(pool)
    assert "already running" in pool.refused("condor_continue", "1.0")
    pool.run("condor_suspend", 1)
    pool.wait_status(1, 7)
    ticks = pool.read("ticks")
    pool.restart("access")
    pool.restart("execute")
    reviews = set()
    pool.eventually(lambda: reviews.update(pool.lines("condor_status", "-af", "NowValue")) or len(reviews) > 3)
    assert (pool.jobs(1)[0]["JobStatus"], pool.read("ticks")) == (7, ticks)
    pool.run("condor_continue", 1)
    assert pool.wait_status(1, 2)[0]["TotalSuspensions"] == 1
    pool.eventually(lambda: pool.read("ticks") != ticks)


@pytest.mark.config("PREEMPT = true\nWANT_HOLD = true\nWANT_HOLD_SUBCODE = TARGET.Subcode")
@pytest.mark.parametrize(
    "commands, starts, request_",
    [
        ("retry_request_memory = 256, 1 GB", 3, 1024),
        ("request_memory = 128 MB, 256 MB", 2, 256),
        ("retry_request_memory_increase = 128", 2, 256),
        ("retry_request_memory_increase = RequestMemory * 2\nretry_request_memory_max = 600", 4, 600),
        ("retry_request_memory_max = 512", 2, 512),
        ("retry_request_disk = 2 GB", 1, 128),
        ("retry_request_memory = 512\nretry_request_disk = 2 GB\n+Subcode = 104", 2, 128),
    ],
)
def test_a_job_retries_with_more_until_there_is_no_more(pool, commands, starts, request_):
    pool.submit(f"executable = /bin/sleep\narguments = 600\nrequest_memory = 128\n+Subcode = 102\n{commands}\nqueue")
    [job] = pool.wait_status(1, 5)
    assert (job["NumShadowStarts"], job["RequestMemory"], job["NumHolds"]) == (starts, request_, 1)


@pytest.mark.config("MAIL = @ROOT@/work/mail\nEMAIL_DOMAIN = example.org")
def test_mail(pool):
    pool.mkdir("sent")
    pool.script("mail", f'cd {pool.dir}; {{ printf "%s|" "$@"; echo; cat; }} >draft.$$; mv draft.$$ sent')
    job = "executable = /bin/false\n"
    pool.submit(job + "notification = error\nqueue\nnotification = never\nqueue")
    pool.submit(job + "notification = always\nnotify_user = -oQ/tmp\nqueue\nnotify_user = |id\nqueue")
    pool.wait_done(1)
    pool.wait_done(2)
    pool.submit(job + "notification = error\nsuccess_exit_code = 0\nmax_retries = 0\nqueue")
    pool.submit(job + "notification = error\non_exit_hold = true\nqueue")
    pool.submit(job + "notification = start\nqueue")
    note = '+Note = "~! id"\nemail_attributes = Note, ProcId\n'
    pool.submit(job + note + "notification = complete\nnotify_user = ana, bo@example.com\nqueue")
    pool.eventually(lambda: len(os.listdir(pool.path("sent"))), 4)
    mails = sorted(file.read_text() for file in pool.path("sent").iterdir())
    assert [mail.splitlines()[0].removeprefix("-s|[Condor] Condor Job ") for mail in mails] == [
        f"3.0 exited normally with status 1|{pool.user}@example.org|",
        f"4.0 was put on hold|{pool.user}@example.org|",
        f"5.0 has started|{pool.user}@example.org|",
        "6.0 exited normally with status 1|ana@example.org|bo@example.com|",
    ]
    assert "OnExitHold" in mails[1]
    assert mails[3].endswith("  Note: ~! id\n  ProcId: 0\n")


@pytest.mark.parametrize("transfer", ["yes", "no"])
def test_the_proxy_and_the_stack(pool, transfer):
    pool.write("secrets/proxy", "certificate\n")
    pool.script("job.sh", 'cd /; cat "$X509_USER_PROXY"; ulimit -s')
    job = f"executable = job.sh\noutput = out\nshould_transfer_files = {transfer}\nstack_size = 2 * 1024 * 1024\n"
    pool.submit(job + "use_x509userproxy = true\nqueue", env={"X509_USER_PROXY": "secrets/proxy"})
    pool.wait_done(1)
    assert pool.read("out") == "certificate\n2048\n"
    assert not pool.path("proxy").exists()
    assert "cannot read the proxy" in pool.refused("condor_submit", input=job + "x509userproxy = absent")


def test_attributes_and_events_that_scripts_read(pool):
    job = "executable = /bin/true\ntransfer_executable = false\nlog = job.log\nulog_execute_attrs = Machine, Absent\n"
    pool.submit(job + "match_list_length = 3\non_exit_remove = NumJobStarts == 2\nqueue")
    [job] = pool.wait_done(1)
    assert job["LastMatchName0"] == job["LastRemoteHost"] and "LastMatchName1" in job and "LastMatchName2" not in job
    assert job["InitialWaitDuration"] == job["FirstJobMatchDate"] - job["QDate"]
    assert job["ActivationDuration"] >= job["ActivationExecutionDuration"] >= 0 and job["ExecutableSize"] > 0
    assert '\tMachine = "main"\n' in pool.read("job.log") and "Absent" not in pool.read("job.log")

    pool.write("data", "no program")
    pool.submit("executable = data\nshould_transfer_files = no\nlog = failed.log\nqueue")
    pool.wait_status(2, 5)
    pool.eventually(lambda: "021 (002.000.000)" in pool.read("failed.log"))


@pytest.mark.config("NUM_CPUS = 8")
def test_all_deferred_siblings_get_their_slots_beforehand(pool):
    pool.add_machine("other", "NUM_CPUS = 8")
    pool.submit("executable = /bin/true\nrequest_disk = 1\ndeferral_time = QDate + 200\nqueue 16")
    pool.wait_status(1, 2)
