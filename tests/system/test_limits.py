"""Limits, usage and USER_JOB_WRAPPER. Tests that take `tracked` run by polling and, as root, with cgroups."""

import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

from harness import ACCOUNT, eventually, send_signal
from jobs import HELD, IDLE, RUNNING

CGROUPS = Path("/sys/fs/cgroup")

# hog MB [mapped|forked]: keeps that much memory until the file "go" exists.
HOG = """\
    #!/usr/bin/python3
    import mmap, os, sys, time
    size = int(sys.argv[1]) << 20
    if "mapped" in sys.argv:
        with open("data", "w+b") as file:
            for _ in range(size >> 20):
                file.write(bytes(1 << 20))
            file.flush()
            kept = mmap.mmap(file.fileno(), 0)
            sum(kept[::4096])
    else:
        kept = b"x" * size
    for _ in range(2 * ("forked" in sys.argv)):
        os.fork()
    open("up." + sys.argv[1], "w")
    while not os.path.exists("go"):
        time.sleep(0.1)
    """


@pytest.fixture
def rooted(stopped_pool):
    """A pool that root has started. Its `subtree` holds the jobs' cgroups, in the memory hierarchy."""
    pool = stopped_pool
    if os.geteuid() != 0:
        pytest.skip("needs root")
    pool.main.configure(f"CONDOR_IDS = {ACCOUNT.pw_uid}.{ACCOUNT.pw_gid}\nBASE_CGROUP = kuntur-test")
    subprocess.run([pool.bin / "condor_master"], env=pool.env, check=True)
    eventually(pool.slots)
    found = re.search(r"jobs get cgroups in (.*)", pool.main.log("MasterLog"))
    if not found:
        pytest.skip("no cgroups here")
    pool.subtree = Path(found[1])
    yield pool
    pool.main.stop()
    assert not pool.subtree.exists()


@pytest.fixture(params=["pool", "rooted"], ids=["polling", "cgroups"])
def tracked(request):
    pool = request.getfixturevalue(request.param)
    pool.write("hog", HOG, executable=True)
    assert pool.slots()[0]["JobTracking"].startswith("polling" if request.param == "pool" else "cgroup v")
    return pool


@pytest.fixture
def ram(stopped_pool, mount):
    stopped_pool.main.configure(f"EXECUTE = {mount('ram', 'tmpfs', 'size=4g,mode=1777')}/execute")


def hog(pool, arguments, request=None):
    stated = f"request_memory = {request}" if request else ""
    return pool.submit(f"executable = hog\narguments = {arguments}\nlog = events\n{stated}\nqueue")


def figure(pool, job, expression):
    return int(pool.lines("condor_q", job, "-af", f"int(({expression}) ?: 0)")[0])


def test_a_job_over_its_request_is_held_and_its_neighbour_is_not(tracked):
    greedy, modest = hog(tracked, 200, request=100), hog(tracked, 60, request=100)
    (ad,) = tracked.wait_status(greedy, HELD)
    assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"]) == (34, 102)
    assert "memory limit of 128 MB (it asked for 100 MB)" in ad["HoldReason"]
    assert "scratch" not in ad["HoldReason"]
    eventually(lambda: figure(tracked, modest, "MemoryUsage") >= 60)
    tracked.write("go", "")
    assert tracked.wait_done(modest)[0]["NumJobStarts"] == 1


def test_cache_does_not_count_and_shared_pages_count_once(tracked):
    mapped, forked = hog(tracked, "200 mapped", request=128), hog(tracked, "80 forked", request=128)
    eventually(lambda: tracked.path("up.200").exists() and figure(tracked, mapped, "ImageSize") > 200 * 1024)
    eventually(lambda: figure(tracked, forked, "ImageSize") > 4 * 80 * 1024)
    assert figure(tracked, mapped, "MemoryUsage") < 30
    assert 80 <= figure(tracked, forked, "MemoryUsage") <= 128
    tracked.write("go", "")
    assert [tracked.wait_done(job)[0]["ExitCode"] for job in (mapped, forked)] == [0, 0]


@pytest.mark.config("MEMORY = 512")
def test_a_job_that_stated_nothing_grows_until_the_machine_is_short(tracked):
    unstated = hog(tracked, 300)
    eventually(lambda: figure(tracked, unstated, "ResidentSetSize_RAW") >= 300 * 1024)
    assert figure(tracked, unstated, "JobStatus") == RUNNING
    stated = hog(tracked, 230, request=256)
    (ad,) = tracked.wait_status(unstated, IDLE)
    assert 384 <= ad["RequestMemory"] == ad["DefaultRequestMemory"] <= 512
    eventually(lambda: f"It now asks for {ad['RequestMemory']} MB" in tracked.read("events"))
    tracked.write("go", "")
    assert [tracked.wait_done(job)[0]["NumJobStarts"] for job in (unstated, stated)] == [2, 1]


@pytest.mark.config("MEMORY = 256")
def test_a_job_too_large_for_the_machine_waits_for_a_larger_one(tracked):
    job = hog(tracked, 300)
    eventually(lambda: figure(tracked, job, "RequestMemory") > 256)
    tracked.write("go", "")
    tracked.wait_done(hog(tracked, 1))
    (ad,) = tracked.jobs(job)
    assert (ad["JobStatus"], ad["NumJobStarts"]) == (IDLE, 1)


def test_an_edited_request_is_a_stated_one(pool):
    pool.write("hog", HOG, executable=True)
    job = pool.submit("executable = hog\narguments = 200\nhold = true\nqueue")
    pool.run("condor_qedit", job, "RequestMemory", 64)
    pool.run("condor_release", job)
    eventually(lambda: figure(pool, job, "HoldReasonCode"), 34)


@pytest.mark.config("CGROUP_MEMORY_LIMIT_POLICY = custom\nCGROUP_HARD_MEMORY_LIMIT_EXPR = Memory + RequestMemory")
def test_a_custom_limit(tracked):
    within, over = hog(tracked, 150, request=72), hog(tracked, 220, request=72)
    assert "limit of 200 MB" in tracked.wait_status(over, HELD)[0]["HoldReason"]
    eventually(lambda: figure(tracked, within, "MemoryUsage") >= 150)
    assert figure(tracked, within, "JobStatus") == RUNNING


@pytest.mark.config("CGROUP_MEMORY_LIMIT_POLICY = soft")
def test_a_soft_policy_is_none_and_says_so(tracked):
    job = hog(tracked, 200, request=128)
    eventually(lambda: figure(tracked, job, "MemoryUsage") >= 200)
    tracked.write("go", "")
    assert tracked.wait_done(job)[0]["ExitCode"] == 0
    assert "soft is not supported, and is taken as 'none'" in tracked.main.log("StartLog")


def test_scratch_in_ram_counts_once_and_a_hold_says_so(ram, tracked):
    tracked.script("fill", 'head -c "$1"M /dev/zero >"$TMPDIR/file"\nexec sleep 600\n')
    job = tracked.submit("executable = fill\nrequest_memory = 128\nqueue arguments in 90, 200")
    (ad,) = tracked.wait_status(f"{job}.1", HELD)
    assert re.search(r"counting [12]\d\d MB of files in its scratch directory, which is in RAM", ad["HoldReason"])
    eventually(lambda: figure(tracked, f"{job}.0", "ResidentSetSize_RAW") >= 90 * 1024)
    assert figure(tracked, f"{job}.0", "MemoryUsage") <= 100


def test_disk_usage_and_the_count_of_files_follow_a_running_job(pool):
    pool.script("litter", 'cd "$TMPDIR"; seq 3000 | xargs touch; head -c 5M /dev/zero >big; exec sleep 600\n')
    job = pool.submit("executable = litter\nqueue")
    eventually(lambda: figure(pool, job, "ScratchDirFileCount"), 3005)
    eventually(lambda: figure(pool, job, "DiskUsage_RAW") >= 5 * 1024)


def start_escaper(pool):
    """Returns the job, and its two processes."""
    pool.script("escape", "(env -i setsid sleep 600 &)\nexec sleep 600\n")
    job = pool.submit("executable = escape\nrequest_cpus = 2\nqueue")
    eventually(lambda: len(pool.sleepers()), 2)
    return job, pool.sleepers()


def is_stopped(pid):
    state = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()[0]
    freezer = re.search(r":freezer:/(.*job_\d+)", Path(f"/proc/{pid}/cgroup").read_text())
    return (CGROUPS / "freezer" / freezer[1] / "freezer.state").read_text() == "FROZEN\n" if freezer else state == "T"


@pytest.mark.config("WANT_SUSPEND = true\nSUSPEND = TARGET.Pause =?= true\nCONTINUE = TARGET.Pause =!= true")
def test_suspension_takes_every_process_and_does_not_hinder_removal(tracked):
    job, pids = start_escaper(tracked)
    for pause in (True, False, True):
        tracked.run("condor_qedit", job, "Pause", pause)
        eventually(lambda: [is_stopped(pid) for pid in pids], [pause, pause])
    tracked.run("condor_rm", job)
    eventually(tracked.sleepers, set())


def test_a_dead_keepers_cgroup_is_emptied_and_removed(rooted):
    job, pids = start_escaper(rooted)
    (cgroup,) = rooted.subtree.glob("job_*")
    assert set(map(int, (cgroup / "cgroup.procs").read_text().split())) == pids
    (keeper,) = rooted.keepers()
    send_signal(keeper, signal.SIGKILL)
    eventually(lambda: not pids & rooted.sleepers())
    rooted.run("condor_rm", job)
    eventually(lambda: list(rooted.subtree.glob("job_*")), [])


def test_cgroups_outlast_a_restart_of_the_master(rooted):
    rooted.run("condor_restart")
    eventually(lambda: rooted.main.log("MasterLog").count(f"jobs get cgroups in {rooted.subtree}"), 2)


def test_a_master_removes_abandoned_subtrees_and_no_others(rooted):
    abandoned, strangers = (rooted.subtree.with_name(f"kuntur-test.{key}") for key in ("0" * 16, "other"))
    (abandoned / "job_1").mkdir(parents=True)
    strangers.mkdir()
    try:
        rooted.main.stop()
        subprocess.run([rooted.bin / "condor_master"], env=rooted.env, check=True)
        assert not abandoned.exists()
    finally:
        strangers.rmdir()


def test_short_jobs_that_share_a_cgroup_are_charged_only_for_themselves(rooted):
    rooted.script("spin", 'i=0; while [ $i -lt "$1" ]; do i=$((i + 1)); done\n')
    job = rooted.submit("executable = spin\nrequest_cpus = 4\nqueue arguments in 100000, 0")
    first, second = (ad["RemoteUserCpu"] + ad["RemoteSysCpu"] for ad in rooted.wait_done(job))
    assert second < first / 2


def test_jobs_are_polled_when_their_subtree_has_been_removed(rooted):
    if rooted.slots()[0]["JobTracking"] != "cgroup v1":
        pytest.skip("the daemons are in it")
    rooted.subtree.rmdir()
    rooted.write("hog", HOG, executable=True)
    assert rooted.wait_status(hog(rooted, 200, request=128), HELD)[0]["HoldReasonSubCode"] == 102
    eventually(lambda: rooted.slots()[0]["JobTracking"], "polling")


wrapped = pytest.mark.config("USER_JOB_WRAPPER = @ROOT@/work/wrapper")


@wrapped
@pytest.mark.parametrize(
    "body, said",
    [
        (None, "USER_JOB_WRAPPER: Failed to execute"),
        ("#!/no/shell\n", "invalid interpreter (/no/shell)"),
        ('#!/bin/sh\nprintf "no\\nlicence\\n" >"$_CONDOR_WRAPPER_ERROR_FILE"; exit 1\n', "failed: no licence"),
    ],
    ids=["missing", "broken", "complaining"],
)
def test_a_bad_wrapper_is_the_machines_fault(pool, body, said):
    if body:
        pool.write("wrapper", body, executable=True)
    job = pool.submit("executable = /bin/true\nlog = events\nqueue")
    eventually(lambda: said in pool.read("events"))
    pool.add_machine("good")
    assert pool.wait_done(job)[0]["ExitCode"] == 0
    assert "Job was held" not in pool.read("events")


@wrapped
def test_a_missing_program_behind_a_good_wrapper_is_the_jobs_fault(pool):
    pool.script("wrapper", '[ "$1" = /only/in/a/container ] || exec "$@"\n')
    pool.write("orphan", "#!/no/shell\n", executable=True)
    pool.script("honest", "exit 127\n")
    job = pool.submit(f"""
        transfer_executable = false
        queue executable in /no/program, {pool.path("orphan")}, {pool.path("honest")}, /only/in/a/container
        """)
    for proc, said in enumerate(["Failed to execute '/no/program'", "invalid interpreter (/no/shell)"]):
        (ad,) = pool.wait_status(f"{job}.{proc}", HELD)
        assert (ad["HoldReasonCode"], ad["HoldReasonSubCode"]) == (6, 2)
        assert said in ad["HoldReason"]
    assert [pool.wait_done(f"{job}.{proc}")[0]["ExitCode"] for proc in (2, 3)] == [127, 0]
