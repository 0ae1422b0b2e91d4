"""Jobs in real containers, of an image made here from a static busybox. No registry is ever asked.

Each runtime is reached through a script, which notes its command line, answers "pull" itself, and fails while
a file named "broken" exists.
"""

import contextlib
import shutil
import signal
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness import send_signal
from jobs import hold_of

BUSYBOX = "/bin/busybox"
TOOLS = "sh cat dd echo id ls pwd setsid sleep touch tty".split()
NAME = "localhost/small:1"


def make_tree(pool):
    if not Path(BUSYBOX).exists() or subprocess.run(["ldd", BUSYBOX], capture_output=True).returncode == 0:
        pytest.skip("needs busybox-static")
    for folder in ("dev", "etc", "proc", "sys", "tmp", "var/tmp"):
        pool.mkdir(f"image/{folder}")
    pool.write("image/bin/busybox", Path(BUSYBOX).read_bytes(), executable=True)
    pool.write("image/marker", "inside\n")
    for tool in TOOLS:
        pool.path(f"image/bin/{tool}").symlink_to("busybox")


def wrap(pool, name, variables=""):
    program = shutil.which(name) or pytest.skip(f"needs {name}")
    return pool.script("runtime", f"""\
        export PATH={Path(program).parent}:/usr/bin:/bin:/usr/sbin {variables}
        printf '%s\\n' "$*" >>{pool.dir}/commands
        [ ! -e {pool.dir}/broken ] || {{ echo 'the runtime is broken' >&2; exit 1; }}
        case " $* " in *" pull "*|*://*) echo 'no such image' >&2; exit 1;; esac
        exec {program} "$@"
        """)


def as_root(entry):
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = ""
    return entry


def require(pool, *command):
    result = pool.run("./runtime", *command, check=False)
    if result.returncode:
        pytest.skip(f"the runtime cannot work here: {result.stderr}")


def set_up_podman(pool):
    """crun refuses a machine that has both versions of cgroups."""
    engine = 'runtime = "runc"' if shutil.which("runc", path="/usr/bin:/usr/sbin") else ""
    settings = pool.write("containers.conf", f'[engine]\nevents_logger = "none"\n{engine}\n')
    run = pool.mkdir(pool.root / "xdg")
    run.chmod(0o700)
    runtime = wrap(pool, "podman", f"CONTAINERS_CONF={settings} XDG_RUNTIME_DIR={run}")
    with tarfile.open(pool.path("image.tar"), "w") as archive:
        archive.add(pool.path("image"), ".", filter=as_root)
    require(pool, "import", "-c", "ENV FROM_IMAGE=yes", "image.tar", NAME)
    require(pool, "run", "--rm", "--pull=never", "--network=none", NAME, "/bin/echo")
    pool.main.configure(f"DOCKER = {runtime}\nDOCKER_DEFAULT_NETWORK = none")
    pool.image = f"docker_image = {NAME}"


def set_up_apptainer(pool):
    pool.main.configure(f"SINGULARITY = {wrap(pool, 'apptainer')}")
    require(pool, "exec", "--contain", "image", "/bin/echo")
    pool.write("image/.singularity.d/env/90-image.sh", "export FROM_IMAGE=yes\n")
    pool.image = f"container_image = {pool.path('image')}\ntransfer_container = false"


def ability(pool, name):
    return pool.lines("condor_status", "-constraint", "PartitionableSlot", "-af", name)


@pytest.fixture(params=["apptainer", "podman"])
def pool(request, stopped_pool):
    pool = stopped_pool
    pool.is_podman = request.param == "podman"
    make_tree(pool)
    try:
        (set_up_podman if pool.is_podman else set_up_apptainer)(pool)
        pool.start()
        pool.eventually(lambda: ability(pool, "HasContainer"), ["true"])
        yield pool
    finally:
        for pause in pool.root.glob("xdg/libpod/tmp/pause.pid"):
            with contextlib.suppress(OSError):
                if str(pool.root) in Path(f"/proc/{int(pause.read_text())}/environ").read_text():
                    send_signal(int(pause.read_text()), signal.SIGKILL)


only_apptainer = pytest.mark.parametrize("pool", ["apptainer"], indirect=True)
only_podman = pytest.mark.parametrize("pool", ["podman"], indirect=True)


def submit(pool, script, more="", image=None):
    pool.script("job.sh", script)
    return pool.submit(f"executable = job.sh\noutput = out\nerror = err\nshould_transfer_files = YES\n"
                       f"{pool.image if image is None else image}\n{more}\nqueue")


def output_of(pool, *arguments, **options):
    [ad] = pool.wait_done(submit(pool, *arguments, **options))
    assert (ad["ExitCode"], pool.read("err")) == (0, "")
    return pool.read("out").splitlines()


def sleepers(mark):
    """The container's processes, as the host sees them."""
    found = subprocess.run(["grep", "-lsaP", f"^sleep\\x00{mark}", *Path("/proc").glob("[0-9]*/cmdline")],
                           capture_output=True, text=True, check=False)
    return found.stdout.split()


def start_sleeping(pool, before="", more=""):
    mark = 900000 + pool.pid("master")
    job = submit(pool, f"{before}\nsetsid sleep {mark} &\nsleep {mark} &\nwait", more)
    pool.eventually(lambda: len(sleepers(mark)), 2)
    return job, mark


@pytest.mark.parametrize("transfer", ["YES", "NO"])
def test_a_job_sees_its_image_its_files_and_its_own_words(pool, transfer):
    pool.write("data", "input\n")
    lines = output_of(pool, f"""
        cat /marker -; echo "$FROM_IMAGE $GREETING"; for word; do echo "$word"; done
        test -e {pool.root}/main/config || echo hidden
        test -s $_CONDOR_JOB_AD && touch $TMPDIR/x /tmp/x && echo made >result
        """, f"""should_transfer_files = {transfer}\ninput = data\narguments = "--privileged 'a  $b'"
                 environment = "GREETING='hi there' APPTAINER_BIND={pool.root} CONTAINERS_CONF=/absent" """)
    assert lines == ["inside", "input", "yes hi there", "--privileged", "a  $b", "hidden"]
    assert pool.read("result") == "made\n" and pool.path("result").stat().st_uid == pool.account.pw_uid
    assert "privileged" not in pool.read("commands") and "GREETING" not in pool.read("commands")


def test_the_sandbox_can_appear_elsewhere(pool):
    lines = output_of(pool, 'pwd; echo "$_CONDOR_SCRATCH_DIR"; echo "$HOME"', "container_target_dir = /a,readonly b")
    assert lines == ["/a,readonly b"] * 3


@pytest.mark.parametrize("script, wanted", [("exit 255", (False, 255)), ("exit 125", (False, 125)),
                                            ("exit 139", (False, 139)), ("kill -SEGV $$", (True, 11))])
def test_exit_codes_and_signals_are_the_jobs_own(pool, script, wanted):
    [ad] = pool.wait_done(submit(pool, script))
    assert (ad["ExitBySignal"], ad.get("ExitSignal", ad.get("ExitCode")), ad["NumJobStarts"]) == (*wanted, 1)


def test_usage_is_measured_and_memory_is_limited(pool):
    [ad] = pool.wait_done(submit(pool, "dd if=/dev/zero of=/dev/null bs=150M count=2", "request_memory = 512"))
    assert ad["ResidentSetSize"] >= 150 * 1024
    job = submit(pool, "dd if=/dev/zero of=/dev/null bs=400M", "request_memory = 128")
    assert hold_of(pool, job)[0] == 34


def test_the_soft_signal_reaches_the_job(pool):
    trap = "trap 'condor_chirp set_job_attr_delayed ChirpHeard 1; exit' USR1"
    job, mark = start_sleeping(pool, trap, "kill_sig = USR1")
    pool.run("condor_rm", job)
    assert pool.wait_done(job)[0]["ChirpHeard"] == 1 and not sleepers(mark)


def test_a_killed_job_leaves_no_container(pool):
    job, mark = start_sleeping(pool, "trap '' TERM", "job_max_vacate_time = 0")
    pool.run("condor_rm", job)
    pool.wait_done(job)
    assert not sleepers(mark)
    assert not pool.is_podman or pool.lines("./runtime", "ps", "--all", "--quiet") == []


def test_a_container_ends_with_its_keeper(pool):
    job, mark = start_sleeping(pool, more="requirements = NumJobStarts == 0")
    pool.wait_status(job, 2)
    [keeper] = pool.keepers()
    send_signal(keeper, signal.SIGKILL)
    pool.eventually(lambda: sleepers(mark), [])


def test_a_job_is_entered_and_tailed_in_its_container(pool):
    job, _ = start_sleeping(pool, "echo working", "container_target_dir = /srv")
    assert pool.lines("condor_ssh_to_job", "-auto-retry", job, "cat /marker; pwd") == ["inside", "/srv"]
    assert pool.lines("condor_ssh_to_job", "-t", job, "test -t 0 && echo terminal") == ["terminal"]
    assert pool.lines("condor_tail", job) == ["working"]


def test_an_interactive_job_is_in_its_container(pool):
    pool.write("job.sub", pool.image)
    assert pool.lines("condor_submit", "-i", "job.sub", input="cat /marker\n")[-1] == "inside"
    assert pool.wait_done(1)[0]["ExitCode"] == 0


def test_a_bad_image_or_program_holds_the_job(pool):
    pool.write("bad.sif", "not an image")
    for image in ["container_image = docker://localhost/absent",
                  "docker_image = localhost/absent" if pool.is_podman else "container_image = bad.sif"]:
        code, _, reason = hold_of(pool, submit(pool, "", image=image))
        assert code == (35 if pool.is_podman else 45) and "Cannot start a container from the image" in reason
    assert "not the name of an image" in hold_of(pool, submit(pool, "", image="docker_image = --privileged"))[2]
    code, _, reason = hold_of(pool, submit(pool, "", "executable = /bin/absent\ntransfer_executable = false"))
    assert code == 6 and "Failed to execute '/bin/absent': No such file" in reason


def test_a_broken_runtime_is_the_machines_fault_and_is_withdrawn(pool):
    pool.write("broken", "")
    job = submit(pool, "echo ran")
    pool.eventually(lambda: ability(pool, "HasContainer"), ["undefined"])
    [reason] = ability(pool, "DockerOfflineReason ?: SingularityOfflineReason")
    assert "the runtime is broken" in reason
    pool.wait_status(job, 1)
    pool.path("broken").unlink()
    pool.run("condor_reconfig")
    assert pool.wait_done(job)[0]["ExitCode"] == 0


@only_apptainer
def test_an_image_travels_as_a_file_or_a_directory(pool):
    assert ability(pool, "HasSingularity && HasSandboxImage && HasDocker =?= undefined") == ["true"]
    assert output_of(pool, "cat /marker; ls -d image", image="container_image = image/") == ["inside", "image"]
    if ability(pool, "HasSIF") != ["true"]:
        pytest.skip("this Apptainer cannot use SIF files")
    pool.script("image/.singularity.d/runscript", 'echo "default $*"')
    pool.run("./runtime", "build", "small.sif", "image")
    for transfer in ("YES", "NO"):
        assert output_of(pool, "cat /marker", f"should_transfer_files = {transfer}",
                         image="container_image = small.sif") == ["inside"]
    pool.wait_done(pool.submit("container_image = small.sif\narguments = x\noutput = out\nqueue"))
    assert pool.read("out") == "default x\n"


@only_apptainer
@pytest.mark.config('SINGULARITY_TARGET_DIR = /srv\nSINGULARITY_BIND_EXPR = "@ROOT@/work/image/bin:/extra:ro"\n'
                    'SINGULARITY_EXTRA_ARGUMENTS = strcat("--hostname=", Owner)\nMACHINE_RESOURCE_GPUs = 1')
def test_the_sites_settings_apply_to_a_singularity_image(pool):
    image = f'+SingularityImage = "{pool.path("image")}"'
    lines = output_of(pool, "pwd; ls /extra/sh; cat /proc/sys/kernel/hostname", image=image)
    assert lines == ["/srv", "/extra/sh", pool.user] and "--nv" not in pool.read("commands")
    assert output_of(pool, "cat /marker", "request_gpus = 1") == ["inside"] and " --nv " in pool.read("commands")
    assert output_of(pool, "test -e /marker || echo bare", image="") == ["bare"]


@only_apptainer
@pytest.mark.config("USE_DEFAULT_CONTAINER = true\nDEFAULT_CONTAINER_IMAGE = @ROOT@/work/image\n"
                    "SINGULARITY_USE_PID_NAMESPACES = false")
def test_a_site_can_contain_every_job(pool):
    assert output_of(pool, "cat /marker", image="") == ["inside"] and "--pid" not in pool.read("commands")


@only_podman
@pytest.mark.config("DOCKER_VOLUMES = A B\nDOCKER_MOUNT_VOLUMES = A B\nDOCKER_VOLUME_DIR_A = @ROOT@/work/image:/a:ro\n"
                    "DOCKER_VOLUME_DIR_B = @ROOT@/work/image:/b\nDOCKER_VOLUME_DIR_B_MOUNT_IF = WantB")
def test_the_docker_universe_has_entry_points_volumes_and_networks(pool):
    assert ability(pool, "HasDocker && HasDockerURL && HasDockerVolumeA && HasSIF =?= undefined") == ["true"]
    pool.run("./runtime", "import", "-c", 'ENTRYPOINT ["/bin/echo", "entry point"]', "-c", 'CMD ["usual"]',
             "image.tar", "localhost/entry")
    cat = "executable = cat\ntransfer_executable = false\narguments = /a/marker"
    for more, wanted in [("", "entry point usual"), ("arguments = x", "entry point x"),
                         (cat, "entry point cat /a/marker"), (cat + "\ndocker_override_entrypoint = true", "inside")]:
        pool.wait_done(pool.submit(f"universe = docker\ndocker_image = localhost/entry\noutput = out\n{more}\nqueue"))
        assert pool.read("out") == wanted + "\n"
    script = "test -e /b/marker && echo b; ls /sys/class/net"
    assert output_of(pool, script) == ["lo"] and output_of(pool, script, "+WantB = true") == ["b", "lo"]
    assert "DOCKER_NETWORKS" in hold_of(pool, submit(pool, "", "docker_network_type = container:other"))[2]
    assert "no such image" in hold_of(pool, submit(pool, "", "docker_pull_policy = always"))[2]


def test_a_container_runs_as_its_user_in_a_pool_that_root_started(stopped_cluster):
    cluster, alice = stopped_cluster, stopped_cluster.alice
    runtime = shutil.which("apptainer") or pytest.skip("needs apptainer")
    make_tree(alice)
    if alice.run(runtime, "exec", "--contain", "image", "/bin/echo", check=False).returncode:
        pytest.skip("the runtime cannot work here")
    cluster.main.configure(f"SINGULARITY = {runtime}")
    if runtime.startswith("/tmp/"):
        cluster.main.configure("MOUNT_UNDER_SCRATCH =")
    cluster.start()
    lines = alice.output_of("cat /marker; id -u; condor_chirp get_job_attr Owner",
                            "container_image = image\nshould_transfer_files = YES\nwant_io_proxy = true")
    assert lines == ["inside", str(alice.account.pw_uid), '"alice"']


def test_a_runtime_that_hangs_is_not_advertised_and_holds_nothing_up(stopped_pool):
    pool = stopped_pool
    pool.main.configure(f"SINGULARITY = {pool.script('runtime', 'exec sleep 500')}")
    pool.start()
    assert pool.wait_done(pool.submit("executable = /bin/true\nqueue"))[0]["ExitCode"] == 0
    assert ability(pool, "HasContainer") == ["undefined"]
