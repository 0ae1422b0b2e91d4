"""Machines that cannot start jobs, fail them at once, or cannot reach the access point."""

import subprocess

import pytest

from harness import Host
from jobs import NO_MACHINE

pytestmark = NO_MACHINE


def add_node(pool, name, settings=""):
    return pool.add_machine(name, f'STARTER_JOB_ENVIRONMENT = "NODE={name}"\n{settings}')


def health(pool, name):
    return "".join(pool.lines("condor_status", "-const", f'PartitionableSlot && Machine == "{name}"', "-af", "Healthy"))


def where(job):
    return job["LastRemoteHost"].split("@")[1]


def write_task(pool):
    """Fails at once on a node without its library."""
    pool.script("task", f'test -e "{pool.dir}/library.$NODE" || exit 127\nsleep 0.1\n')
    pool.write("library.sound", "")


def test_a_missing_file_holds_the_job_once_every_machine_has_tried(pool):
    add_node(pool, "east")
    first = pool.submit("executable = /no/such/program\ntransfer_executable = false\nqueue")
    [job] = pool.wait_status(first, 5)
    assert (job["HoldReasonCode"], job["HoldReasonSubCode"], job["NumShadowStarts"]) == (6, 2, 1)

    add_node(pool, "west")
    pool.run("condor_release", first)
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus", "NumShadowStarts", "NumHolds"), ["5 3 2"])
    assert "FailedStartMachines" not in pool.jobs()[0]


def test_a_job_waits_for_a_busy_machine_that_has_its_program(pool):
    add_node(pool, "has", "NUM_CPUS = 1\nSTARTD_ATTRS = Program\nProgram = \"/bin/true\"")
    add_node(pool, "lacks", "STARTD_ATTRS = Program\nProgram = \"/no/such/program\"")
    blocker = pool.submit('executable = /bin/sleep\narguments = 1000\nrequirements = Machine == "has"\nqueue')
    pool.wait_status(blocker, 2)
    cluster = pool.submit('executable = $$(Program)\ntransfer_executable = false\nrank = Machine == "lacks"\nqueue')
    pool.eventually(lambda: pool.lines("condor_q", cluster, "-af", "JobStatus", "FailedStartMachines"), ["1 lacks"])
    pool.restart("access")
    pool.run("condor_rm", blocker)
    [job] = pool.wait_done(cluster)
    assert (where(job), job["ExitCode"], job["NumShadowStarts"], job.get("NumHolds", 0)) == ("has", 0, 2, 0)


@pytest.mark.config("FAILED_START_MAX_WAIT = 0")
def test_the_wait_for_a_second_machine_is_bounded(pool):
    add_node(pool, "busy", "NUM_CPUS = 1")
    add_node(pool, "free", "")
    blocker = pool.submit('executable = /bin/sleep\narguments = 1000\nrequirements = Machine == "busy"\nqueue')
    pool.wait_status(blocker, 2)
    cluster = pool.submit("executable = /no/such/program\ntransfer_executable = false\n"
                          'requirements = Machine != "main"\nqueue')
    pool.wait_status(cluster, 5)
    assert pool.lines("condor_q", cluster, "-af", "HoldReasonCode", "NumShadowStarts") == ["6 1"]


def test_the_only_machine_is_tried_again_after_its_fault(pool):
    wrapper = pool.script("wrapper", 'exec "$@"\n')
    add_node(pool, "only", f"USER_JOB_WRAPPER = {wrapper}")
    wrapper.rename(pool.path("away"))
    cluster = pool.submit("executable = /bin/true\nqueue")
    pool.eventually(lambda: pool.jobs(cluster)[0].get("NumShadowStarts", 0) >= 7)
    pool.path("away").rename(wrapper)
    [job] = pool.wait_done(cluster)
    assert (job["ExitCode"], job.get("NumHolds", 0)) == (0, 0)


@pytest.mark.config("QUARANTINE_TIME = 600")
def test_quarantine_survives_the_machine_but_not_the_manager(pool):
    write_task(pool)
    add_node(pool, "sound")
    faulty = add_node(pool, "faulty")
    jobs = pool.wait_done(pool.submit("executable = task\nqueue 40"))
    assert [where(job) for job in jobs if job["ExitCode"]] == ["faulty"] * 5
    pool.eventually(lambda: health(pool, "faulty"), "false")
    assert "exit code 127" in pool.slots("-const", 'Machine == "faulty"')[0]["HealthReason"]

    faulty.restart("execute")
    pool.eventually(lambda: pool.main.log("CollectorLog").count("faulty is quarantined"), 2)
    pool.eventually(lambda: health(pool, "faulty"), "false")
    pool.restart("manager")
    pool.eventually(lambda: health(pool, "faulty"), "true")


@pytest.mark.config("QUARANTINE_TIME = 1")
def test_a_repaired_machine_returns(pool):
    write_task(pool)
    add_node(pool, "sound", "NUM_CPUS = 1")
    add_node(pool, "faulty", "NUM_CPUS = 1")
    pool.submit("executable = task\nqueue 1000")
    pool.eventually(lambda: "faulty is quarantined for 2 s" in pool.main.log("CollectorLog"))
    pool.write("library.faulty", "")
    pool.eventually(lambda: pool.history("-const", 'ExitCode == 0 && regexp("faulty", LastRemoteHost)', "-limit", 1))
    pool.run("condor_rm", "-all")


@pytest.mark.config("QUARANTINE_TIME = 600\nQUARANTINE_PROBATION = 25")
def test_a_wide_machine_does_not_fail_a_job_in_every_slot(pool):
    write_task(pool)
    add_node(pool, "sound", "NUM_CPUS = 16")
    add_node(pool, "faulty", "NUM_CPUS = 16")
    jobs = pool.wait_done(pool.submit("executable = task\nqueue 40"))
    assert sum(job["ExitCode"] != 0 for job in jobs) <= 5
    pool.eventually(lambda: health(pool, "faulty"), "false")


@pytest.mark.config("QUARANTINE_TIME = 600")
def test_failures_add_up_across_access_points_and_clusters(pool):
    write_task(pool)
    add_node(pool, "sound")
    add_node(pool, "faulty")
    second = pool.add_host("second", "SCHEDD")
    for env in [pool.main.env] * 3 + [second.env] * 2:
        for node in "faulty", "sound":
            pool.submit(f'executable = task\nrank = Machine == "{node}"\nqueue', env=env)
            pool.eventually(lambda: pool.lines("condor_q", "-af", "ProcId", env=env), [])
    pool.eventually(lambda: health(pool, "faulty"), "false")


def test_jobs_that_fail_everywhere_or_are_pinned_close_nothing(pool):
    write_task(pool)
    add_node(pool, "sound")
    add_node(pool, "faulty")
    assert len(pool.wait_done(pool.submit("executable = /bin/false\nqueue 100"))) == 100
    pinned = pool.submit("""
        executable = task
        +Node = ProcId % 2 == 0 ? "sound" : "faulty"
        requirements = Machine == MY.Node
        queue 40""")
    assert [job["ExitCode"] for job in pool.wait_done(pinned)] == [0, 127] * 20
    assert "quarantined" not in pool.main.log("CollectorLog")


@pytest.mark.parametrize("barrier", ["no route", "silence"])
def test_a_machine_that_reaches_the_manager_but_not_the_access_point(network, stopped_pool, barrier):
    pool = stopped_pool
    hub, far = network.add(), network.add()
    network.join(hub, far, "192.0.2.0")
    network.ip(hub, "addr add 198.51.100.1/32 dev lo")
    if barrier == "silence":  # packets go to a neighbour that does not exist
        network.ip(far, "neigh add 198.51.100.1 lladdr 02:00:00:00:00:01 dev cable0",
                   "route add 198.51.100.1 dev cable0")

    def run(namespace, host, *command):
        become = [f"--setuid={pool.credentials['user']}", f"--setgid={pool.credentials['group']}"]
        return subprocess.run([*network.enter(namespace), *become, *command], env=pool.env | host.env, cwd=pool.dir,
                              check=True, capture_output=True, text=True).stdout.splitlines()

    def start(namespace, name, daemons, address, port=0):
        host = Host(pool, name, f"{pool.settings}DAEMON_LIST = MASTER {daemons}\nNETWORK_HOSTNAME = {name}\n"
                    f"COLLECTOR_HOST = 192.0.2.1:9618\nNETWORK_INTERFACE = {address}\nSHARED_PORT_PORT = {port}")
        pool.hosts.append(host)
        run(namespace, host, "condor_master")
        return host

    start(hub, "manager", "COLLECTOR NEGOTIATOR", "192.0.2.1", 9618)
    access = start(hub, "access", "SCHEDD", "198.51.100.1")
    start(hub, "near", "STARTD", "192.0.2.1")
    far_host = start(far, "far", "STARTD", "192.0.2.2")
    pool.eventually(lambda: sorted(run(hub, access, "condor_status", "-af", "Machine")), ["far", "near"])

    def outcomes(cluster):
        return run(hub, access, "condor_history", str(cluster), "-af", "splitSlotName(LastRemoteHost)[1]", "ExitCode",
                   "NumShadowStarts", "NumHolds ?: 0")

    run(hub, access, "condor_submit", "executable=/bin/true", 'rank=Machine == "far"', "-queue", "2")
    pool.eventually(lambda: outcomes(1), ["near 0 1 0"] * 2)
    assert "cannot reach the access point" in far_host.log("StartLog")

    if barrier == "no route":
        network.ip(far, "route add default via 192.0.2.1")
        run(hub, access, "condor_submit", "executable=/bin/true", 'requirements=Machine == "far"', "-queue", "1")
        pool.eventually(lambda: outcomes(2), ["far 0 1 0"])
