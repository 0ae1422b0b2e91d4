"""GPUs, through a fake NVML library, and other resources that a program finds."""

import json

import pytest

from harness import PROGRAMS
from jobs import IDLE, RUNNING

TAIL = "-1111-2222-3333-444444444444"
SMALL, LARGE, HUGE = "GPU-aaaaaaaa", "GPU-bbbbbbbb", "GPU-cccccccc"
THREE = f"{SMALL}{TAIL} 7 5 16000 0 0\n{LARGE}{TAIL} 8 0 40000 50 1234\n{HUGE}{TAIL} 9 0 80000 100 99\n"

pytestmark = pytest.mark.config("NUM_CPUS = 8")


def fake(place, devices):
    library = place.write("fakes/libnvidia-ml.so.1", (PROGRAMS.parent / "fakes/libnvidia-ml.so.1").read_bytes())
    place.env |= {"LD_LIBRARY_PATH": str(library.parent), "FAKE_NVML": str(place.write("devices", devices))}
    return place


def started(pool, devices=THREE):
    fake(pool, devices).start()
    return pool


def submit(pool, commands, count=1):
    pool.script("show", 'env >"$1.new"; mv "$1.new" "$1"; until [ -e "$2" ]; do sleep 0.05; done')
    return pool.submit(f"executable = show\narguments = {pool.dir}/env.$(Cluster).$(Process) {pool.dir}/go\n"
                       f"log = log\n{commands}\nqueue {count}")


def environment(pool, cluster, process=0):
    pool.eventually(pool.path(f"env.{cluster}.{process}").exists)
    return dict(line.split("=", 1) for line in pool.read(f"env.{cluster}.{process}").splitlines())


def given(pool, cluster, process=0):
    return environment(pool, cluster, process)["_CONDOR_AssignedGPUs"]


def test_discovery_prints_what_htcondor_does(workspace):
    fake(workspace, THREE)
    assert workspace.lines("condor_gpu_discovery") == [f'DetectedGPUs="{SMALL}, {LARGE}, {HUGE}"']
    assert workspace.lines("condor_gpu_discovery", "-extra", "-device", "0", "-device", "2") == [
        f'DetectedGPUs="{SMALL}, {HUGE}"',
        'Common=[ ClockMhz=1410.00; DeviceName="Fake"; DriverVersion=12.40; ECCEnabled=false; '
        'MaxSupportedVersion=12040; NvidiaDriver="550.54.15"; ]',
        f'GPU_aaaaaaaa=[ id="{SMALL}"; Capability=7.5; ComputeUnits=40; CoresPerCU=64; '
        f'DevicePciBusId="0000:3B:00.0"; DeviceUuid="aaaaaaaa{TAIL}"; GlobalMemoryMb=16000; ]',
        f'GPU_cccccccc=[ id="{HUGE}"; Capability=9.0; ComputeUnits=20; CoresPerCU=128; '
        f'DevicePciBusId="0000:3D:00.0"; DeviceUuid="cccccccc{TAIL}"; GlobalMemoryMb=80000; ]']
    flat = workspace.lines("condor_gpu_discovery", "-dynamic", "-not-nested", "-by-index", "-divide", "4", "-packed")
    assert flat[0].startswith('DetectedGPUs="CUDA0, CUDA0, CUDA0, CUDA0, CUDA1,')
    assert {"CUDADieTempC=41", "CUDA1GlobalMemoryMb=10000", "CUDA1DeviceMemoryMb=40000"} <= set(flat)
    assert workspace.lines("condor_gpu_discovery", "-config", "-simulate:3,2", "-tag", "Cards") == [
        "DetectedCards=GPU-a0223334, GPU-b1223334", "NUM_DETECTED_Cards=2"]
    assert "not supported" in workspace.refused("condor_gpu_discovery", "-opencl")
    assert "'0'" in workspace.refused("condor_gpu_discovery", "-repeat", "0")


def test_discovery_without_a_driver_finds_none_and_with_mig_finds_the_parts(workspace):
    assert fake(workspace, "nodriver").lines("condor_gpu_discovery", "-properties") == ["DetectedGPUs=0"]
    fake(workspace, f"{LARGE}{TAIL} 8 0 40000\nMIG-1{TAIL} 0 0 5000\nMIG-2{TAIL} 0 0 9000\n{HUGE}{TAIL} 8 0 1")
    lines = workspace.lines("condor_gpu_discovery", "-properties")
    assert lines[0] == f'DetectedGPUs="MIG-1{TAIL}, MIG-2{TAIL}, {HUGE}"'
    assert "Capability=8.0" in lines[1] and f'DeviceUuid="MIG-2{TAIL}"; GlobalMemoryMb=9000' in lines[3]


def test_jobs_get_gpus_that_suit_them_and_the_rest_get_none(stopped_pool):
    pool = started(stopped_pool)
    assert pool.tops("GPUs", "DetectedGPUs", "AvailableGPUs[1].GlobalMemoryMb", "GPUs_DriverVersion") == [
        f"3 {SMALL}, {LARGE}, {HUGE} 40000 12.4"]
    choosy = submit(pool, "request_gpus = 1\ngpus_minimum_capability = 8\ngpus_minimum_memory = 30 GB", 3)
    assert {given(pool, choosy, 0), given(pool, choosy, 1)} == {LARGE, HUGE}
    seen = environment(pool, submit(pool, "request_gpus = 1\ngpus_maximum_capability = 7.5\ngpus_minimum_runtime = 12"))
    assert seen["CUDA_VISIBLE_DEVICES"] == seen["NVIDIA_VISIBLE_DEVICES"] == SMALL + TAIL
    seen = environment(pool, submit(pool, "environment = CUDA_VISIBLE_DEVICES=0"))
    assert (seen["CUDA_VISIBLE_DEVICES"], seen["NVIDIA_VISIBLE_DEVICES"]) == ("10000", "none")
    assert pool.jobs(f"{choosy}.2")[0]["JobStatus"] == IDLE
    pool.eventually(lambda: sorted(pool.lines("condor_status", "-af", "GPUs_Capability ?: 0")),
                    ["0", "0", "7.5", "8.0", "9.0"])

    pool.main.restart("execute")
    pool.eventually(lambda: pool.tops("GPUs", "size(AvailableGPUs)"), ["0 0"])
    pool.write("go", "")
    assert [ad["AssignedGPUs"] in (LARGE, HUGE) for ad in pool.wait_done(choosy)] == [True] * 3
    assert f'1 "{HUGE}"' in pool.read("log")


def test_a_gpu_that_is_in_use_is_not_taken_for_one_that_is_missing(stopped_pool):
    pool = started(stopped_pool)
    given(pool, submit(pool, "request_gpus = 1\ngpus_minimum_capability = 9"))
    pool.eventually(lambda: pool.tops("size(AvailableGPUs)"), ["2"])
    for cluster, capability, cause in (2, 9, "busy"), (3, 10, "unmet-condition"):
        said = pool.run("condor_submit", "-append", f"gpus_minimum_capability = {capability}", "job.sub").stderr
        # The warning is left out if the manager is slow.
        assert not said or cause != "busy" and "with RequireGPUs = Capability >=" in said
        pool.eventually(lambda: json.loads(pool.run("kuntur", "why", "-json", cluster, check=False).stdout)["cause"],
                        cause)
    assert pool.lines("condor_q", "-unmatchable", "-af", "ClusterId") == ["3"]


def test_a_reused_claim_never_gives_a_job_the_wrong_gpu(stopped_pool):
    pool = started(stopped_pool)
    pool.write("go", "")
    wanted = [SMALL, HUGE, LARGE] * 5
    # Requirements that name GPUs get no clause from condor_submit, so that only the machine checks.
    cluster = pool.submit('executable = /bin/true\nrequest_gpus = 1\nrequire_gpus = Id == "$(Item)"\n'
                          f'requirements = GPUs > 0\nqueue in ({" ".join(wanted)})')
    assert [ad["AssignedGPUs"] for ad in pool.wait_done(cluster)] == wanted


@pytest.mark.parametrize("settings", ["", "use FEATURE : GPUs"])
def test_a_job_is_charged_for_its_own_gpus(stopped_pool, settings):
    stopped_pool.main.configure(settings)
    pool = started(stopped_pool)
    job, plain = submit(pool, "request_gpus = 2\ngpus_minimum_capability = 8"), submit(pool, "")
    measured = "GPUsMemoryUsage == 1234 && GPUsAverageUsage > 1.2 && GPUsAverageUsage < 1.8"
    pool.eventually(lambda: pool.jobs("-constraint", measured))
    pool.write("go", "")
    assert pool.wait_done(job)[0]["GPUsMemoryUsage"] == 1234
    assert "GPUsMemoryUsage" not in pool.wait_done(plain)[0]


@pytest.mark.config(f"OFFLINE_MACHINE_RESOURCE_GPUs = {SMALL}")
def test_an_offline_gpu_goes_to_no_job_and_its_present_job_keeps_it(stopped_pool):
    pool = started(stopped_pool)
    assert pool.tops("GPUs", "TotalGPUs", "OfflineGPUs") == [f"2 2 {SMALL}"]
    first = submit(pool, "request_gpus = 1", 2)
    assert {given(pool, first, 0), given(pool, first, 1)} == {LARGE, HUGE}
    pool.reconfigure(f"OFFLINE_MACHINE_RESOURCE_GPUs = {SMALL} {LARGE}")
    pool.eventually(lambda: pool.tops("OfflineGPUs"), [f"{SMALL},{LARGE}"])
    pool.wait_status(first, RUNNING)
    later = submit(pool, "request_gpus = 1", 6)
    pool.write("go", "")
    assert {ad["AssignedGPUs"] for ad in pool.wait_done(later)} == {HUGE}
    pool.reconfigure(f"OFFLINE_MACHINE_RESOURCE_GPUs = {SMALL}")
    pool.eventually(lambda: pool.tops("GPUs", "TotalGPUs"), ["2 2"])


@pytest.mark.config(f"""
    NUM_SLOTS_TYPE_1 = 1
    SLOT_TYPE_2 = gpus = 1 : member(Capability, {{7.5, 7.0}}), cpus = 1
    NUM_SLOTS_TYPE_2 = 1
    SLOT_TYPE_3 = GPUs = 1 : "{LARGE}"
    NUM_SLOTS_TYPE_3 = 1""")
def test_slot_types_choose_their_gpus(stopped_pool):
    pool = started(stopped_pool)
    want = [f"{HUGE} 9.0", f"{SMALL} 7.5", f"{LARGE} 8.0"]
    pool.eventually(lambda: pool.tops("AssignedGPUs", "GPUs_Capability"), want)
    assert given(pool, submit(pool, "request_gpus = 1\nrequire_gpus = GlobalMemoryMb == 40000")) == LARGE


@pytest.mark.config("GPU_DISCOVERY_EXTRA = -divide 2 -packed -device 1 -device 2")
def test_a_job_gets_different_gpus_where_they_are_shared(stopped_pool):
    pool = started(stopped_pool)
    job = submit(pool, "request_gpus = 2", 2)
    assert given(pool, job, 0) == given(pool, job, 1) == f"{LARGE},{HUGE}"


@pytest.mark.parametrize("devices, settings, left, problem", [
    ("hang", "STARTD_INVENTORY_TIMEOUT = 1", 0, "it took more than 1 s"),
    ("lost\n" + THREE, "", 3, "GPU 0 is left out: GPU is lost"),
    ("hang", "STARTD_DETECT_GPUS = false", 0, "undefined"),
])
def test_a_machine_works_whatever_its_driver_does(stopped_pool, devices, settings, left, problem):
    stopped_pool.main.configure(settings)
    pool = started(stopped_pool, devices)
    assert pool.tops("GPUs") == [str(left)] and problem in pool.tops("GPUsDiscoveryProblem")[0]
    assert pool.wait_done(pool.submit("executable = /bin/true\nqueue"))[0]["ExitCode"] == 0


@pytest.mark.config("""
    MACHINE_RESOURCE_INVENTORY_Squids = /bin/cat @ROOT@/work/squids
    ENVIRONMENT_FOR_AssignedSquids = PLAIN, NUMBERS=/^S(.)/no \\1/
    ENVIRONMENT_VALUE_FOR_UnAssignedSquids = nothing
    use FEATURE : Monitor(Squids, Periodic, 0.2, @ROOT@/work/monitor, PEAK:SquidsInk)""")
def test_a_sites_own_inventory_and_monitor(stopped_pool):
    pool = stopped_pool
    pool.write("squids", 'DetectedSquids = "S0, S1, S2, S3"\nOfflineSquids = "S1"\nTank = 7\n'
                         "Common = [Arms = 8]\nS0 = [Arms = 7]\n")
    pool.script("monitor", """for n in 0 2 3; do
        echo "SlotMergeConstraint = stringListMember(\\"S$n\\", AssignedSquids)"
        echo "UptimeSquidsInkPeakUsage = 1$n"; echo "- S$n"; done""")
    pool.start()
    assert pool.tops("Squids", "Tank") == ["3 7"]
    seen = environment(pool, submit(pool, "request_squids = 2\n+RequireSquids = Arms == 8"))
    assert (seen["PLAIN"], seen["NUMBERS"]) == ("S2,S3", "no 2,no 3")
    assert environment(pool, submit(pool, ""))["NUMBERS"] == "nothing"
    pool.eventually(lambda: pool.lines("condor_q", "-af", "SquidsInkUsage"), ["13.0", "undefined"])
