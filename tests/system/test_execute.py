"""The execute daemon and its keepers: slots, what a job runs in, and what survives a crash."""

import os
import signal

import pytest

from harness import send_signal
from jobs import HELD, IDLE, RUNNING, SLEEPER


def gated(pool, transfer="YES"):
    pool.script("gate", f'echo $$ >>{pool.dir}/began\nuntil [ -e {pool.dir}/go ]; do sleep 0.05; done\necho "out $1"\n')
    return f"executable = gate\narguments = $(Process)\noutput = out.$(Process)\nshould_transfer_files = {transfer}\n"


def began(pool):
    return [int(pid) for pid in pool.lines_of("began")]


def free(pool, *attributes):
    return pool.lines("condor_status", "-constraint", "PartitionableSlot", "-af", *attributes)


def sandboxes(pool):
    return list((pool.main.dir / "execute").iterdir())


@pytest.mark.config('STARTER_JOB_ENVIRONMENT = "SITE=here KEPT=site"')
def test_a_job_gets_its_own_environment_and_none_of_the_daemons(pool):
    pool.wait_done(pool.submit("""
        executable = /usr/bin/env
        environment = "KEPT=job OMP_NUM_THREADS=9 TMPDIR=/elsewhere _CONDOR_SLOT=mine"
        request_cpus = 2
        output = out
        should_transfer_files = YES
        queue"""))
    pairs = [line.split("=", 1) for line in pool.read("out").splitlines()]
    got = dict(pairs)
    assert len(got) == len(pairs)
    assert [got[name] for name in ("SITE", "KEPT", "OMP_NUM_THREADS", "MKL_NUM_THREADS", "_CONDOR_SLOT")] == [
        "here", "job", "9", "2", "slot1_1"]
    assert got["TMPDIR"].startswith(got["_CONDOR_SCRATCH_DIR"] + "/")
    assert not {"CONDOR_CONFIG", "ASAN_OPTIONS", "PATH"} & set(got)


@pytest.mark.config("NUM_CPUS = 1")
def test_a_job_sees_nothing_of_the_one_before(pool):
    pool.script("job", """
        ls -A . "$TMPDIR" | xargs
        ls /proc/self/fd | xargs
        mkdir -p d/e; touch "$TMPDIR/t"; chmod 0 d/e d
        """)
    pool.wait_done(pool.submit("executable = job\noutput = out.$(Process)\nshould_transfer_files = YES\nqueue 3"))
    for proc in range(3):
        names, descriptors = pool.read(f"out.{proc}").splitlines()
        assert [name for name in names.split() if not name.endswith(":")] == [
            ".chirp.config", ".job.ad", ".ktmp", ".machine.ad", "_condor_stdout", "job"]
        assert descriptors == "0 1 2 3"
    pool.eventually(lambda: sandboxes(pool), [])


def test_usage_covers_the_whole_process_tree(pool):
    pool.script("job", """
        (setsid sh -c 'dd if=/dev/zero bs=40M count=1 iflag=fullblock | sleep 1000' &)
        (timeout 1000 sh -c 'i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done; touch spun' &)
        head -c 3M /dev/zero >"$TMPDIR/ballast"
        sleep 1000
        """)
    pool.submit("executable = job\nrequest_memory = 512\nqueue")
    used = "ResidentSetSize_RAW > 40000 && DiskUsage_RAW > 3000 && RemoteUserCpu > 0.05"
    pool.eventually(lambda: pool.lines("condor_q", "-af", used), ["true"])
    pool.run("condor_rm", 1)
    pool.eventually(lambda: [process for process in pool.processes() if process.cwd == str(pool.dir)], [])


def test_usage_that_waits_for_other_jobs_arrives(pool):
    pool.script("job", "sleep 4; i=0; while [ $i -lt 200000 ]; do i=$((i + 1)); done; sleep 1000")
    pool.submit("executable = job\nqueue 2")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "RemoteUserCpu > 0.05"), ["true", "true"])


def test_clusters_that_take_turns_on_a_machine_keep_their_own_ads(pool):
    clusters = [pool.submit(f"executable = /bin/echo\narguments = {word}\noutput = {word}.$(Process)\n"
                            "priority = $(Process)\nhold = true\nqueue 8") for word in ("one", "two", "three")]
    pool.run("condor_release", "-all")
    for cluster in clusters:
        pool.wait_done(cluster)
    for word in ("one", "two", "three"):
        assert {pool.read(f"{word}.{job}") for job in range(8)} == {f"{word}\n"}


@pytest.mark.parametrize("settings, code, words", [
    ("executable = /no/such\ntransfer_executable = false", 6, "/no/such"),
    ("executable = bad", 6, "/no/interpreter"),
    ("executable = /bin/true\nshould_transfer_files = NO\ninput = gone", 8, "gone"),
    ("executable = /bin/true\n+Arguments = \"'open\"", 6, "Arguments"),
])
def test_a_job_that_cannot_start_is_held_with_the_cause(pool, settings, code, words):
    pool.write("bad", "#!/no/interpreter\n", executable=True)
    [job] = pool.wait_status(pool.submit(settings + "\nqueue"), HELD)
    assert job["HoldReasonCode"] == code and words in job["HoldReason"]
    pool.eventually(lambda: free(pool, "Cpus"), ["4"])


@pytest.mark.config("MODIFY_REQUEST_EXPR_REQUESTMEMORY = quantize(MY.RequestMemory, {TARGET.TotalMemory / 3})")
def test_requests_are_rounded_unless_only_the_exact_one_fits(pool):
    for memory in 3000, 100, 2:
        pool.wait_status(pool.submit(SLEEPER + f"request_memory = {memory}\nqueue"), RUNNING)
    assert pool.lines("condor_q", "-af", "MemoryProvisioned") == ["5460", "2730", "2"]


@pytest.mark.config("NUM_CPUS = 1\nSTART = TARGET.Kind =!= 2")
def test_a_claim_takes_only_jobs_that_start_allows(pool):
    pool.submit("executable = /bin/true\n+Kind = $(kind)\nqueue kind in (1, 2, 3)")
    pool.eventually(lambda: sorted(pool.lines("condor_history", "-af", "Kind")), ["1", "3"])
    assert pool.lines("condor_q", "-af", "Kind", "NumShadowStarts ?: 0") == ["2 0"]


@pytest.mark.config("MACHINE_RESOURCE_Cams = a b c")
@pytest.mark.parametrize("transfer", ["YES", "NO"])
@pytest.mark.parametrize("ends_meanwhile", [False, True])
def test_jobs_outlive_the_daemon(pool, transfer, ends_meanwhile):
    pool.submit(gated(pool, transfer) + "request_cams = 1\nqueue 3")
    pool.eventually(lambda: len(began(pool)), 3)
    slots = ("condor_status", "-constraint", "DynamicSlot", "-af", "Name", "JobId", "AssignedCams", "Memory")
    before = pool.eventually(lambda: (rows := pool.lines(*slots)) and "undefined" not in str(rows) and rows)
    master = pool.pid("master")
    send_signal(master, signal.SIGSTOP)
    pool.kill("execute")
    if ends_meanwhile:
        pool.write("go", "")
        pool.eventually(pool.keepers, [])
    send_signal(master, signal.SIGCONT)
    if not ends_meanwhile:
        pool.pid("execute")
        pool.eventually(lambda: pool.lines(*slots), before)
        assert free(pool, "Cpus", "Cams") == ["1 0"]
        pool.write("go", "")
    assert [(job["ExitCode"], job["NumJobStarts"]) for job in pool.wait_done(1)] == [(0, 1)] * 3
    assert [pool.read(f"out.{proc}") for proc in range(3)] == [f"out {proc}\n" for proc in range(3)]
    assert len(began(pool)) == 3


def test_a_job_whose_slot_is_gone_after_a_restart_runs_again(pool):
    pool.submit(gated(pool) + "queue")
    [first] = pool.eventually(lambda: began(pool))
    pool.main.configure("NUM_SLOTS = 2")
    pool.restart("execute")
    pool.eventually(lambda: len(began(pool)), 2)
    pool.eventually(lambda: os.path.exists(f"/proc/{first}"), False)
    pool.write("go", "")
    assert pool.wait_done(1)[0]["LastRemoteHost"] in ("slot1@main", "slot2@main")


def test_a_machine_is_summoned_again_if_its_daemon_died_with_the_first_summons(pool):
    pool.submit(gated(pool) + "queue")
    pool.eventually(lambda: began(pool))
    send_signal(pool.pid("execute"), signal.SIGSTOP)
    pool.restart("access")
    pool.eventually(lambda: pool.main.log("CollectorLog").count("access point main has joined"), 2)
    pool.eventually(lambda: pool.lines("condor_status", "-schedd", "-af", "TotalRunningJobs"), ["1"])
    pool.main.configure("NUM_SLOTS = 2")
    pool.restart("execute")
    pool.eventually(lambda: len(began(pool)), 2)


def test_a_dead_keeper_takes_its_job_with_it_and_the_job_runs_again(pool):
    pool.script("job", f"""
        [ -e {pool.dir}/began ] && exit 0
        (setsid sleep 1000 & echo $! >{pool.dir}/began)
        sleep 1000
        """)
    pool.submit("executable = job\nshould_transfer_files = YES\nqueue")
    [stray] = pool.eventually(lambda: began(pool))
    pool.eventually(lambda: pool.lines("condor_q", "-af", "NumJobStarts"), ["1"])
    send_signal(pool.keepers()[0], signal.SIGKILL)
    assert pool.wait_done(1)[0]["NumJobStarts"] == 2
    assert stray not in [process.pid for process in pool.processes()]
    pool.eventually(lambda: sandboxes(pool), [])


def test_a_job_gets_its_soft_signal_and_then_is_killed(pool):
    pool.script("job", 'trap "echo asked >>began" USR1\n: >began\nwhile :; do sleep 0.05; done')
    pool.submit("executable = job\nshould_transfer_files = NO\nkill_sig = SIGUSR1\njob_max_vacate_time = 1\nqueue")
    pool.eventually(pool.path("began").exists)
    pool.run("condor_rm", 1)
    pool.wait_done(1)
    assert pool.read("began") == "asked\n"


def test_a_fast_shutdown_gives_jobs_back(pool):
    pool.wait_status(pool.submit(SLEEPER + "queue 2"), RUNNING)
    pool.run("condor_off", "-fast", "-startd")
    pool.wait_status(1, IDLE)
    pool.eventually(lambda: pool.pids("execute") + pool.keepers() + sandboxes(pool), [])


def test_who_lists_the_jobs_of_this_host(pool):
    pool.submit(gated(pool, "NO") + "queue")
    [pid] = pool.eventually(lambda: began(pool))
    wanted = [f"1.0 {pid} {pool.dir}/gate"]
    pool.eventually(lambda: pool.lines("condor_who", "-af", "JobId", "JobPid", "JobCmd"), wanted)
