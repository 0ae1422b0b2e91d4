"""A pool that root has started, with several real accounts: who runs what, and what users cannot do to others."""

import os
import re
import shutil
import signal
import stat
import tempfile
from pathlib import Path

import pytest

from accounts import ALICE, BOB, LAB, POOL, SLOT, User, mount
from harness import PATIENCE, eventually
from jobs import COMPLETED, HELD, LIGHT_SLEEPER, NO_MACHINE, RUNNING

NOBODY = 65534
STAGED = "should_transfer_files = yes"


def status_of(pid, field):
    return re.search(rf"^{field}:(.*)", Path(f"/proc/{pid}/status").read_text(), re.M)[1].split()


def users_of(pid):
    """The real, effective and saved one."""
    return tuple(map(int, status_of(pid, "Uid")[:3]))


def start_sleeper(user, more=""):
    job = user.submit(f"{LIGHT_SLEEPER}{more}\nqueue")
    user.wait_status(job, RUNNING)
    return job


def sleepers(cluster):
    return {users_of(pid)[0]: pid for pid in cluster.sleepers()}


@pytest.mark.parametrize("mode", ["", STAGED], ids=["shared", "staged"])
def test_a_job_runs_as_its_owner_with_her_groups(cluster, mode):
    alice = cluster.alice
    said = alice.output_of("id -u; id -G; echo $HOME; grep CapPrm /proc/self/status; touch made", f"log = log\n{mode}")
    assert said == [str(ALICE), f"{ALICE} {LAB}", str(alice.dir), "CapPrm:\t" + "0" * 16]
    assert {alice.path(name).stat().st_uid for name in ("made", "log", "job.out")} == {ALICE}
    assert cluster.bob.output_of("id -u", mode) == [str(BOB)]


def test_only_the_warden_and_the_keepers_can_become_root(cluster):
    start_sleeper(cluster.alice, f"log = log\n{STAGED}")
    eventually(lambda: sleepers(cluster))
    found = {(Path(process.program).name, users_of(process.pid)) for process in cluster.processes()}
    names = "master", "manager", "access", "execute", "port", "gateway"
    daemons = {(f"kuntur-{name}", (POOL,) * 3) for name in names}
    helpers = {("kuntur-keeper", (POOL, ALICE, 0)), ("kuntur-agent", (ALICE,) * 3), ("sleep", (ALICE,) * 3)}
    assert found == daemons | helpers | {("kuntur-master", (0, 0, 0))}


def test_a_job_inherits_nothing_and_cannot_touch_its_keeper(stopped_cluster):
    stopped_cluster.env["ROOTS_SECRET"] = "hush"
    stopped_cluster.main.start()
    script = "env | grep -c -e hush -e KUNTUR -e CONDOR_CONFIG; echo $(ls /proc/self/fd); kill -0 $PPID || echo safe"
    said = stopped_cluster.alice.output_of(script, f"log = log\n{STAGED}")
    assert (said[0], said[1], said[-1]) == ("0", "0 1 2 3", "safe")  # the last descriptor is that of ls
    helpers = [p for p in stopped_cluster.processes() if re.search("agent|keeper", p.program)]
    assert helpers and not any("ROOTS_SECRET=hush" in process.environment for process in helpers)


def test_what_root_submits_belongs_to_nobody(cluster):
    cluster.dir.chmod(0o777)
    (ad,) = cluster.wait_done(cluster.submit("executable = /usr/bin/id\narguments = -u\noutput = out\nqueue"))
    assert (ad["Owner"], cluster.read("out")) == ("nobody", f"{NOBODY}\n")


@pytest.mark.parametrize(
    "settings, more, uid",
    [
        ("UID_DOMAIN = localhost", "", ALICE),
        ("UID_DOMAIN = *", "", ALICE),
        ("UID_DOMAIN = elsewhere", "", NOBODY),
        ("TRUST_UID_DOMAIN = false", "", NOBODY),
        ("", "run_as_owner = false", NOBODY),
        ('STARTER_ALLOW_RUNAS_OWNER = TARGET.Owner != "alice"\nSLOT1_USER = bob', "", BOB),
        ("UID_DOMAIN = elsewhere\nNOBODY_SLOT_USER = $(STARTER_SLOT_NAME)", "", SLOT),
    ],
)
@NO_MACHINE
def test_the_machine_chooses_the_account(cluster, settings, more, uid):
    cluster.add_machine("far", f"TRUST_DOMAIN = localhost\n{settings}")
    assert cluster.alice.output_of("id -u", f"{STAGED}\n{more}") == [str(uid)]
    assert cluster.alice.path("job.out").stat().st_uid == ALICE


@pytest.mark.parametrize(
    "user, reason",
    [("root", "root's user"), ("kuntur", "pool's account"), ("lowly", "LOWEST_JOB_UID"), ("ghost", "no account")],
)
def test_some_accounts_run_no_job(stopped_cluster, user, reason):
    stopped_cluster.main.configure(f"NOBODY_SLOT_USER = {user}")
    stopped_cluster.start()
    job = stopped_cluster.alice.submit(f"{LIGHT_SLEEPER}run_as_owner = false\n{STAGED}\nqueue")
    eventually(lambda: re.search(f"job {job}.0 failed.*{reason}", stopped_cluster.main.log("StartLog")))
    assert not sleepers(stopped_cluster)


@pytest.mark.config("CONDOR_IDS = 65534.65534")
def test_daemons_that_run_as_nobody_lend_that_account_to_no_user(stopped_cluster):
    os.chown(stopped_cluster.root / "passwords.d", NOBODY, NOBODY)
    assert "run as nobody" in stopped_cluster.run("condor_master").stderr
    assert stopped_cluster.alice.output_of("id -u") == [str(ALICE)]
    stopped_cluster.alice.submit(f"{LIGHT_SLEEPER}run_as_owner = false\nqueue")
    eventually(lambda: "which is the pool's account" in stopped_cluster.main.log("StartLog"))


@pytest.mark.config("SOFT_UID_DOMAIN = true")
def test_a_soft_domain_runs_an_unknown_owner_by_number(cluster):
    cluster.alice.script("job.sh", "id -u")
    job = cluster.alice.submit("executable = job.sh\noutput = out\nhold = true\nqueue")
    accounts = Path("/etc/passwd")  # the copy that only this test sees
    assert accounts.samefile(cluster.root.parent / "passwd")
    accounts.write_text(re.sub(r"(?m)^alice:.*\n", "", accounts.read_text()))
    cluster.run("condor_release", job)
    cluster.wait_done(job)
    assert cluster.alice.read("out") == f"{ALICE}\n"


def test_root_refuses_programs_and_warns_of_settings_that_the_daemons_can_change(stopped_cluster):
    os.chown(stopped_cluster.main.config, POOL, POOL)
    assert "the pool's account can change it" in stopped_cluster.run("condor_master").stderr
    stopped_cluster.main.stop()
    own = shutil.copytree(stopped_cluster.bin, stopped_cluster.root / "own", symlinks=True)
    os.chown(own, POOL, POOL)
    assert "can change" in stopped_cluster.refused(own / "condor_master")


def test_one_user_cannot_act_on_the_jobs_of_another(cluster):
    job = start_sleeper(cluster.alice, STAGED)
    for command in ("rm", "hold", "release", "vacate_job", "suspend", "continue"):
        assert "denied" in cluster.bob.refused(f"condor_{command}", f"{job}.0").lower()
    cluster.bob.refused("condor_qedit", job, "Args", '"1"')
    cluster.bob.refused("condor_prio", "-p", "5", job)
    cluster.bob.run("condor_rm", "-all", check=False)
    cluster.bob.refused("condor_off")
    (ad,) = cluster.jobs(job)
    assert (ad["JobStatus"], ad["Args"], ad["JobPrio"], ad["NumShadowStarts"]) == (RUNNING, "1000", 0, 1)
    cluster.run("condor_rm", job)


def test_one_user_cannot_see_into_the_sandbox_of_another(cluster):
    start_sleeper(cluster.alice, STAGED)
    pid = eventually(lambda: sleepers(cluster))[ALICE]
    sandbox = os.readlink(f"/proc/{pid}/cwd")
    said = cluster.bob.output_of(f"""
        ls {sandbox}; ls /proc/{pid}/cwd/; mv {sandbox} {sandbox}x; mkdir {sandbox}y
        cat {cluster.root}/passwords.d/POOL
        """)
    assert len(said) == 5 and all("Permission denied" in line for line in said)


@pytest.mark.config("IMMUTABLE_JOB_ATTRS = Fixed\nPROTECTED_JOB_ATTRS = Guarded")
def test_protected_attributes_stay(cluster):
    alice = cluster.alice
    job = alice.submit(f'{LIGHT_SLEEPER}hold = true\n+Fixed = 1\n+Owner = "bob"\n+OwnerUid = {BOB}\nqueue')
    for name in ("Owner", "User", "OwnerUid", "fixed"):
        alice.refused("condor_qedit", job, name, '"bob"')
        cluster.refused("condor_qedit", job, name, '"bob"')
    alice.run("condor_qedit", job, "Guarded", "1")
    assert "PROTECTED_JOB_ATTRS" in alice.refused("condor_qedit", job, "Guarded", "2")
    cluster.run("condor_qedit", job, "Guarded", "3")
    (ad,) = cluster.jobs(job)
    assert (ad["Owner"], ad["OwnerUid"], ad["Fixed"], ad["Guarded"]) == ("alice", ALICE, 1, 3)


@pytest.mark.parametrize("mode", ["", STAGED], ids=["shared", "staged"])
def test_a_link_to_the_file_of_another_gains_nothing(cluster, mode):
    alice = cluster.alice
    daemons = cluster.write(cluster.root / "daemons", "secret")
    os.chown(daemons, POOL, POOL)
    alice.script("job.sh", "cat; echo mine")
    uses = [(use, victim) for use in ("input", "output", "log") for victim in
            (cluster.write("roots", "secret"), cluster.bob.write("bobs", "secret"), daemons)]
    for number, (use, victim) in enumerate(uses):
        victim.chmod(0o600)
        link = alice.write(f"link{number}", "")
        job = alice.submit(f"executable = job.sh\noutput = out\n{use} = {link}\nhold = true\n{mode}\nqueue")
        link.unlink()
        link.symlink_to(victim)
        os.chown(link, ALICE, ALICE, follow_symlinks=False)
        alice.run("condor_release", job)
    eventually(lambda: not cluster.jobs("-allusers", "-constraint", "JobStatus <= 2"))
    assert {victim.read_text() for _, victim in uses} == {"secret"}
    assert "secret" not in alice.read("out")
    assert len(cluster.jobs("-allusers", "-constraint", f'JobStatus == {HELD} && In != "/dev/null"')) == 3


def test_a_sandbox_is_removed_without_following_its_links(cluster):
    kept = cluster.bob.write("kept/file", "his")
    cluster.bob.dir.chmod(0o755)
    cluster.alice.output_of(f"ln -s {kept.parent} link; mkdir -p a/b; chmod 0 a", STAGED)
    eventually(lambda: list((cluster.main.dir / "execute").glob("dir_*")), [])
    assert kept.read_text() == "his"


@pytest.mark.config("NUM_CPUS = 1")
def test_each_job_has_empty_temporary_directories_of_its_own(cluster):
    name = f"kuntur-test-{os.getpid()}"
    cluster.alice.script("job.sh", f"ls -A /tmp /var/tmp; echo 1 >/tmp/{name}; echo 2 >/var/tmp/{name}\n"
                         f"cat $TMPDIR/{name}; [ $1 != 1 ] || chmod 750 /tmp")
    cluster.wait_done(cluster.alice.submit("executable = job.sh\narguments = $(Process)\noutput = $(Process)\nqueue 4"))
    assert [cluster.alice.read(str(i)).split() for i in range(4)] == [["/tmp:", "/var/tmp:", "1"]] * 4
    assert not any(Path(folder, name).exists() for folder in ("/tmp", "/var/tmp"))


def test_a_job_that_lives_in_tmp_still_sees_it(cluster):
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        cluster.alice.dir = cluster.alice.give(Path(folder))
        assert cluster.alice.output_of("ls job.sh; ls -A /var/tmp") == ["job.sh"]


@pytest.mark.config('MOUNT_UNDER_SCRATCH = TARGET.Owner == "alice" ? "/var/tmp/, /missing" : "/etc"')
def test_only_directories_that_all_may_write_to_are_replaced(cluster):
    assert cluster.alice.output_of("ls -A /var/tmp; [ /tmp -ef $TMPDIR ] || echo shared") == ["shared"]
    cluster.bob.submit(f"{LIGHT_SLEEPER}queue")
    eventually(lambda: "'/etc' is not a directory that every user" in cluster.main.log("StartLog"))


@pytest.mark.config('MACHINE_RESOURCE_GPUs = GPU-aaaa0000, GPU-bbbb1111')
def test_a_job_can_open_only_its_own_gpus(stopped_cluster):
    """The driver is played by its list of GPUs, and each GPU by a null device."""
    mount("-t", "tmpfs", "driver", "/proc/driver")
    mount("-t", "tmpfs", "-o", "mode=755", "devices", "/dev")
    for name in ("null", "nvidia0", "nvidia1"):
        os.mknod(f"/dev/{name}", stat.S_IFCHR, os.makedev(1, 3))
        os.chmod(f"/dev/{name}", 0o666)
    for minor, uuid in enumerate(["GPU-bbbb1111-0000", "GPU-aaaa0000-0000"]):
        folder = Path(f"/proc/driver/nvidia/gpus/0000:0{minor}:00.0")
        folder.mkdir(parents=True)
        (folder / "information").write_text(f"Model: \t\t Fake\nGPU UUID: \t {uuid}\nDevice Minor: \t {minor}\n")
    stopped_cluster.start()
    script = "for gpu in /dev/nvidia?; do cat $gpu 2>/dev/null && echo $gpu; done; echo $_CONDOR_AssignedGPUs"
    assert stopped_cluster.alice.output_of(script, "request_gpus = 1") == ["/dev/nvidia1", "GPU-aaaa0000"]
    assert "nvidia" not in str(stopped_cluster.alice.output_of(script))
    assert stopped_cluster.bob.output_of(script, "request_gpus = 2")[:2] == ["/dev/nvidia0", "/dev/nvidia1"]


def test_a_job_cannot_change_or_leave_its_cgroup(cluster):
    found = re.search(r"jobs get cgroups in (.*)", cluster.main.log("MasterLog"))
    if not found:
        pytest.skip("no cgroups here")
    start_sleeper(cluster.alice)
    eventually(lambda: sleepers(cluster))
    assert list(Path(found[1]).glob("job_*"))
    writable = cluster.alice.lines("find", found[1], "-writable", "-not", "-name", "cgroup.event_control")
    assert not writable  # that file only asks for notices
    cluster.main.stop()
    assert not Path(found[1]).exists()


@pytest.mark.config("DISABLE_SETUID = true")
def test_setuid_can_be_disabled(cluster):
    assert cluster.alice.output_of("grep NoNewPrivs /proc/self/status") == ["NoNewPrivs:\t1"]


@pytest.mark.parametrize("blow", ["execute", "access", "warden", "master", "restart"])
def test_jobs_of_several_users_survive_restarts(cluster, blow):
    users = (cluster.alice, cluster.bob)
    jobs = []
    for user in users:
        user.script("job.sh", f"while [ ! -e {cluster.dir}/go ]; do sleep 0.1; done; id -u >made")
        jobs.append(user.submit(f"executable = job.sh\nlog = log\n{STAGED}\nqueue"))
        eventually(lambda: "executing" in user.read("log"))
    if blow == "restart":
        cluster.run("condor_restart")
    elif blow in ("warden", "master"):
        (pid,) = (pid for pid in cluster.pids("master") if (users_of(pid)[0] == 0) == (blow == "warden"))
        os.kill(pid, signal.SIGKILL)
        eventually(lambda: cluster.pids("master") + cluster.pids("execute"), [])
        cluster.start()
    else:
        cluster.restart(blow)
    cluster.write("go", "")
    for user, job in zip(users, jobs):
        assert cluster.wait_done(job)[0]["NumJobStarts"] == 1
        assert user.read("made") == f"{user.account.pw_uid}\n"
    assert cluster.bob.output_of("id -u") == [str(BOB)]


def test_the_sandboxes_of_a_machine_that_crashed_are_removed_but_not_htcondors(stopped_cluster):
    stray, htcondors = (stopped_cluster.main.dir / "execute" / name for name in ("dir_7_1", "dir_7"))
    for sandbox in stray, htcondors:
        stopped_cluster.alice.write(sandbox / "a" / "file", "")
    os.chown(stray.parent, POOL, POOL)
    stray.chmod(0o700)
    stopped_cluster.start()
    eventually(stray.exists, False)
    eventually(lambda: stopped_cluster.pids("keeper"), [])
    assert (htcondors / "a" / "file").exists()


def test_the_local_universe_runs_as_the_owner_whatever_the_machine_prefers(stopped_cluster):
    stopped_cluster.main.configure("STARTER_ALLOW_RUNAS_OWNER = false")
    stopped_cluster.start()
    for universe in ("local", "scheduler"):
        said = stopped_cluster.bob.output_of("id -u; [ /tmp -ef $TMPDIR ] || echo shared", f"universe = {universe}")
        assert said == [str(BOB), "shared"]


@pytest.mark.config("EVENT_LOG = $(LOG)/EventLog\nMAIL = @ROOT@/work/mail")
def test_the_pools_event_log_is_its_own_and_mail_is_the_owners(cluster):
    cluster.script("mail", "id -u >$HOME/mailed")
    cluster.alice.output_of("true", "notification = always")
    eventually(lambda: "terminated" in cluster.main.log("EventLog"))
    assert (cluster.main.dir / "log" / "EventLog").stat().st_uid == POOL
    eventually(lambda: cluster.alice.path("mailed").exists() and cluster.alice.read("mailed"), f"{ALICE}\n")


def test_a_system_account_is_told_that_it_cannot_submit(cluster):
    lowly = User(cluster, "lowly")
    assert "LOWEST_JOB_UID" in lowly.refused("condor_submit", lowly.write("job.sub", f"{LIGHT_SLEEPER}queue"))


@pytest.mark.config("AGENT_IDLE_TIME = 1")
def test_idle_agents_end_and_come_back(cluster):
    alice = cluster.alice
    alice.script("job.sh", f"while [ ! -e {cluster.dir}/go ]; do sleep 0.1; done; echo done")
    job = alice.submit(f"executable = job.sh\noutput = out\nlog = log\n{STAGED}\nqueue")
    eventually(lambda: "executing" in alice.read("log"))
    eventually(lambda: cluster.pids("agent"), [])
    cluster.write("go", "")
    assert cluster.wait_done(job)[0]["NumJobStarts"] == 1
    assert (alice.read("out"), alice.read("log").count("Job terminated")) == ("done\n", 1)
    assert "lost the agent" not in cluster.main.log("SchedLog") + cluster.main.log("StartLog")


def test_a_spool_is_its_users_alone(cluster):
    alice, bob = cluster.alice, cluster.bob
    spool = cluster.main.dir / "spool" / "users" / "alice"
    assert "Permission denied" in bob.refused("mkdir", spool)
    job = alice.submit("executable = /usr/bin/id\narguments = -u\noutput = out\nqueue", "-spool")
    alice.wait_status(job, COMPLETED)
    assert {path.stat().st_uid for path in [spool, *spool.rglob("*")]} == {ALICE}
    assert "Permission denied" in bob.refused("ls", spool)
    bob.submit(f"{LIGHT_SLEEPER}hold = true\nqueue")
    bob.refused("condor_transfer_data", job)
    cluster.restart("access")
    alice.run("condor_transfer_data", job)
    assert alice.read("out") == f"{ALICE}\n"


def test_root_can_spool_and_fetch_what_it_submits(cluster):
    cluster.dir.chmod(0o777)
    job = cluster.submit("executable = /usr/bin/id\narguments = -u\noutput = out\nqueue", "-spool")
    cluster.wait_status(job, COMPLETED)
    cluster.run("condor_transfer_data", job)
    assert cluster.read("out") == f"{NOBODY}\n"


def test_a_url_plugin_runs_as_the_user(cluster):
    secret = cluster.bob.write("secret", "his")
    more = f"{STAGED}\ntransfer_input_files = file://{secret}"
    assert cluster.bob.output_of("cat secret; echo; stat -c %u secret", more) == ["his", str(BOB)]
    cluster.alice.wait_status(cluster.alice.submit(f"{LIGHT_SLEEPER}{more}\nqueue"), HELD)


def test_jobs_that_are_made_late_have_the_same_owner(cluster):
    job = cluster.bob.submit("executable = /usr/bin/id\narguments = -u\noutput = $(Process)\nmax_idle = 1\nqueue 3")
    assert {ad["Owner"] for ad in cluster.wait_done(job)} == {"bob"}
    assert {cluster.bob.read(str(number)) for number in range(3)} == {f"{BOB}\n"}


def test_output_cannot_be_sent_where_its_owner_may_not_write(cluster):
    victim = cluster.bob.write("kept", "his")
    cluster.bob.dir.chmod(0o755)
    cluster.alice.script("job.sh", "echo mine >made")
    remap = f'transfer_output_remaps = "made = {victim}"'
    cluster.alice.wait_status(cluster.alice.submit(f"executable = job.sh\n{STAGED}\n{remap}\nqueue"), HELD)
    assert victim.read_text() == "his"


def test_only_its_owner_reaches_into_a_job_and_finds_what_it_sees(cluster):
    alice = cluster.alice
    alice.script("job.sh", "echo private >/tmp/note; echo said; exec sleep 1000")
    job = alice.submit(f"executable = job.sh\noutput = out\n{STAGED}\nqueue")
    eventually(lambda: alice.lines("condor_tail", "-auto-retry", job), ["said"])
    assert alice.lines("condor_ssh_to_job", job, "id -u; cat /tmp/note") == [str(ALICE), "private"]
    assert cluster.lines("condor_ssh_to_job", job, "id -u") == [str(ALICE)]
    assert "permission denied" in cluster.bob.refused("condor_tail", job)
    assert "permission denied" in cluster.bob.refused("condor_ssh_to_job", job, "true")


@pytest.mark.config("PROTECTED_JOB_ATTRS = Guarded")
def test_chirp_acts_as_the_owner(cluster):
    secret = cluster.bob.write("secret", "his")
    script = f"""
        chirp() {{ {cluster.bin}/condor_chirp "$@" 2>/dev/null && echo yes || echo no; }}
        chirp put /dev/null sent; chirp fetch {secret} here; chirp set_job_attr Guarded 2; chirp set_job_attr Free 2
        """
    said = cluster.alice.output_of(script, f"{STAGED}\nwant_io_proxy = true\n+Guarded = 1\nrun_as_owner = false")
    assert said == ["yes", "no", "no", "yes"]
    assert cluster.alice.path("sent").stat().st_uid == ALICE


def test_programs_that_only_root_can_reach_serve_every_user(stopped_cluster):
    hidden = stopped_cluster.root / "hidden"
    hidden.mkdir(0o700)
    programs = shutil.copytree(stopped_cluster.bin, hidden / "bin", symlinks=True)
    stopped_cluster.run(programs / "kuntur", "up")
    alice = stopped_cluster.alice
    job = start_sleeper(alice, f"log = log\n{STAGED}")
    assert alice.lines("condor_ssh_to_job", "-auto-retry", job, "id -u") == [str(ALICE)]
    stopped_cluster.run(programs / "kuntur", "down")
    assert not stopped_cluster.processes()


def test_a_master_in_the_foreground_passes_on_signals_and_its_status(stopped_cluster):
    with stopped_cluster.spawn("condor_master", "-f") as master:
        eventually(lambda: stopped_cluster.run("condor_status", "-af", "Name", check=False).stdout)
        assert "already running" in stopped_cluster.refused("condor_master", "-f")
        assert stopped_cluster.alice.output_of("id -u") == [str(ALICE)]
        master.terminate()
        assert master.wait(PATIENCE) == 0
