"""Full, broken and RAM-backed disks. Mounting them needs root."""

import os
import subprocess

import pytest

from harness import ACCOUNT
from jobs import HELD, RUNNING

SMALL = "should_transfer_files = YES\nrequest_disk = 4M\nrequest_memory = 256\n"


def start_on(pool, disk, settings=""):
    pool.main.configure(f"EXECUTE = {disk}/execute\n{settings}")
    pool.start()


def fill(file, size="1G"):
    user = ACCOUNT.pw_uid
    subprocess.run(f"head -c {size} /dev/zero >{file}", shell=True, check=False, capture_output=True, user=user)


def test_an_unwritable_disk_closes_the_machine_until_it_is_mended(pool):
    execute = pool.main.dir / "execute"
    assert pool.tops("Healthy", "HealthReason") == ["true undefined"]
    execute.chmod(0o555)
    pool.eventually(lambda: pool.tops("Healthy"), ["false"])
    assert f"main: cannot write to the disk at EXECUTE ({execute})" in pool.run("condor_status").stdout
    pool.submit("executable = /bin/true\nqueue")
    execute.chmod(0o755)
    assert pool.wait_done(1)[0]["NumShadowStarts"] == 1
    assert "Unhealthy" not in pool.run("condor_status").stdout


def test_a_full_disk_reopens_only_with_room_to_spare(stopped_pool, mount):
    pool, disk = stopped_pool, mount("ram", "tmpfs", "size=64m")
    start_on(pool, disk, "HEALTH_MIN_FREE_DISK = 10")
    fill(disk / "runaway")
    pool.eventually(lambda: pool.tops("Healthy", "Disk"), ["false 0"])
    os.truncate(disk / "runaway", 49 << 20)
    pool.eventually(lambda: pool.tops("Healthy", "Disk > 14000"), ["false true"])
    pool.submit(SMALL + "executable = /bin/true\nqueue")
    os.truncate(disk / "runaway", 40 << 20)
    assert pool.wait_done(1)[0]["NumShadowStarts"] == 1


def test_running_out_of_inodes_is_a_full_disk(stopped_pool, mount):
    disk = mount("ram", "tmpfs", "size=64m,nr_inodes=200")
    start_on(stopped_pool, disk)
    for number in range(150):
        (disk / str(number)).touch()
    stopped_pool.eventually(lambda: stopped_pool.tops('regexp("inodes", HealthReason)'), ["true"])


@pytest.mark.parametrize("then", ["sleep 1000", "exit 1"])
def test_a_job_that_fills_the_disk_is_held_and_its_neighbour_spared(stopped_pool, mount, then):
    pool = stopped_pool
    start_on(pool, mount("ram", "tmpfs", "size=64m"))
    pool.script("modest", "head -c 6M /dev/zero >scratch; sleep 1000")
    pool.script("greedy", f"cat /dev/zero >scratch; {then}")
    pool.submit(SMALL + "executable = modest\nqueue")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "DiskUsage > 6000"), ["true"])
    [job] = pool.wait_status(pool.submit(SMALL + "executable = greedy\nqueue"), HELD)
    assert (job["HoldReasonCode"], job["HoldReasonSubCode"]) == (34, 104) and "request_disk" in job["HoldReason"]
    pool.wait_done(pool.submit(SMALL + "executable = /bin/true\nqueue"))
    assert pool.lines("condor_q", 1, "-af", "JobStatus", "NumJobStarts") == ["2 1"]
    assert "is out of" not in pool.main.log("StartLog")


@pytest.mark.parametrize("last, status", [("cat /dev/zero >more", "5"), ("true", "4")])
def test_a_job_is_blamed_by_what_was_free_as_it_ended(stopped_pool, mount, last, status):
    pool = stopped_pool
    start_on(pool, mount("ram", "tmpfs", "size=64m"))
    pool.script("job", f"head -c 40M /dev/zero >some; sleep 1.1; {last}")
    pool.submit(SMALL + 'executable = job\ntransfer_output_files = ""\nleave_in_queue = true\nqueue')
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus"), [status])


def test_results_arrive_while_logs_and_spool_share_the_full_disk(stopped_pool, mount):
    pool, disk = stopped_pool, mount("ram", "tmpfs", "size=64m")
    pool.main.configure("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD")
    pool.start()
    node = pool.add_machine("node", f"LOCAL_DIR = {disk}")
    pool.script("job", f"head -c 6M /dev/zero >made; echo kept; until [ -e {pool.dir}/go ]; do sleep 0.05; done")
    pool.submit(SMALL + "executable = job\noutput = out\nqueue")
    pool.eventually(lambda: pool.lines("condor_q", "-af", "DiskUsage > 6000"), ["true"])
    fill(disk / "runaway")
    pool.eventually(lambda: pool.tops("Healthy"), ["false"])
    pool.write("go", "")
    assert pool.wait_done(1)[0]["ExitCode"] == 0
    assert pool.read("out") == "kept\n" and pool.path("made").stat().st_size == 6 << 20
    node.stop()


@pytest.mark.parametrize("kind", ["tmpfs", "overlay"])
def test_stray_files_come_off_memory_once_and_beyond_the_reserve(stopped_pool, mount, kind):
    pool, disk = stopped_pool, mount("ram", "tmpfs", "size=256m")
    if kind == "overlay":
        layers = [pool.mkdir(disk / name) for name in ("lower", "upper", "work")]
        disk = mount("merged", "overlay", "lowerdir={},upperdir={},workdir={}".format(*layers))
    start_on(pool, disk, "MEMORY = 1020\nRESERVED_MEMORY = 20\nNUM_SLOTS = 2")
    assert pool.tops("ExecuteDirInRam", "Memory") == ["true 500"] * 2
    fill(disk / "runaway", "120M")
    pool.eventually(lambda: pool.tops("Memory"), ["450"] * 2)
    pool.wait_status(pool.submit(SMALL + "executable = /bin/sleep\narguments = 1000\nqueue"), RUNNING)
    (disk / "runaway").unlink()
    pool.eventually(lambda: sorted(pool.tops("State", "Memory")), ["Claimed 450", "Unclaimed 500"])


def test_ramfs_has_room_though_it_counts_no_blocks(stopped_pool, mount):
    start_on(stopped_pool, mount("ram", "ramfs", "mode=755"))
    assert stopped_pool.tops("ExecuteDirInRam", "Healthy", "Disk > 4096") == ["true true true"]


def test_a_submission_that_would_not_fit_the_spool_is_refused_whole(stopped_pool, mount):
    pool, disk = stopped_pool, mount("ram", "tmpfs", "size=8m")
    pool.main.configure(f"SPOOL = {disk}/spool")
    pool.start()
    small = "executable = /bin/true\nhold = true\nqueue\n"
    pool.write("small.sub", small)
    pool.write("large.sub", f"arguments = $(Process){'x' * 1000}\n" + small.replace("queue", "queue 15000"))
    assert "is full" in pool.refused("condor_submit", "large.sub")
    fill(disk / "runaway")
    assert "is full" in pool.refused("condor_submit", "small.sub")
    (disk / "runaway").unlink()
    pool.eventually(lambda: pool.run("condor_submit", "small.sub", check=False).returncode == 0)
    assert len(pool.jobs()) == 1
