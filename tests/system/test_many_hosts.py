"""A whole cluster that root starts, with each host in a network namespace of its own."""

import ipaddress
from pathlib import Path

import pytest

MANAGER = "198.51.100.1"
ACCESS_POINTS = ["ap1", "ap2"]
MACHINES = ["node1", "node2", "node3", "node4"]

pytestmark = pytest.mark.config(f"""
    DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR
    CONDOR_HOST = {MANAGER}
    NETWORK_INTERFACE = *
    SHARED_PORT_PORT = 9618
    UID_DOMAIN = lab.example.org
    """)

JOB = """
    executable = job.sh
    transfer_input_files = input
    arguments = node$INT(Number)
    Number = $(Process) + 1
    requirements = Machine == "node$INT(Number)"
    output = $(Process).out
    log = job.log
    queue 4
    """


class Site:
    """The manager's host is also the router. The others start with nothing, and join by invitation."""

    def __init__(self, network, cluster, machines=MACHINES):
        self.network, self.cluster = network, cluster
        hub = network.add()
        self.namespaces, self.hosts = {"main": hub}, {"main": cluster.main}
        network.ip(hub, f"addr add {MANAGER}/32 dev lo")
        with network.inside(hub):
            Path("/proc/sys/net/ipv4/ip_forward").write_text("1")
            cluster.start()
        for number, name in enumerate(ACCESS_POINTS + machines):
            subnet = ipaddress.ip_address("192.0.2.0") + 4 * number
            self.namespaces[name], self.hosts[name] = network.add(), cluster.add_blank_host(name)
            network.join(hub, self.namespaces[name], str(subnet))
            network.ip(self.namespaces[name], f"route add default via {subnet + 1}")
            kind = ["-access-point"] if name in ACCESS_POINTS else []
            self.lines(cluster, name, *self.lines(cluster, "main", "kuntur", "invite", "-name", name, *kind)[0].split())

    def lines(self, user, host, *command):
        with self.network.inside(self.namespaces[host]):
            return sorted(user.lines(*command, env=self.hosts[host].env))

    def refused(self, user, host, *command):
        with self.network.inside(self.namespaces[host]):
            return user.refused(*command, env=self.hosts[host].env)

    def listens(self, host):
        tables = (Path(f"/proc/{self.namespaces[host]}/net/{table}") for table in ("tcp", "tcp6"))
        rows = [row.split() for table in tables if table.exists() for row in table.read_text().splitlines()]
        return any(row[3] == "0A" for row in rows)


def test_two_users_on_two_access_points_share_four_invited_machines(network, stopped_cluster):
    root, alice, bob = stopped_cluster, stopped_cluster.alice, stopped_cluster.bob
    site = Site(network, root)
    root.eventually(lambda: site.lines(alice, "ap1", "condor_status", "-af", "Machine"), MACHINES)
    assert [host for host in site.hosts if site.listens(host)] == ["main", *ACCESS_POINTS]

    places = {alice: "ap1", bob: "ap2"}
    for user, host in places.items():
        user.write("input", f"{user.user}'s data\n" * 100000)
        user.script("job.sh", "id -un; readlink /proc/self/ns/net; tr a-z A-Z <input >$1.result")
        user.write("job.sub", JOB)
        site.lines(user, host, "condor_submit", "job.sub")
    for user, host in places.items():
        site.lines(user, host, "condor_wait", "job.log")
        for number, machine in enumerate(MACHINES):
            there = str(Path(f"/proc/{site.namespaces[machine]}/ns/net").readlink())
            assert user.read(f"{number}.out").split() == [user.user, there]
            assert user.read(f"{machine}.result") == user.read("input").upper()
            assert user.path(f"{machine}.result").stat().st_uid == user.account.pw_uid

    # Neither user has a token: their own access point vouches for them at the other.
    site.lines(alice, "ap1", "condor_submit", "-name", "ap2", "executable=/bin/true", "hold=true", "-queue", "1")
    site.lines(bob, "ap2", "condor_submit", "-name", "ap1", "executable=/bin/true", "hold=true", "-queue", "1")
    everywhere = ["condor_q", "-global", "-pool", MANAGER, "-allusers", "-af", "Owner", 'split(GlobalJobId, "#")[0]']
    root.eventually(lambda: site.lines(bob, "ap1", *everywhere), ["alice ap2", "bob ap1"])
    root.eventually(lambda: site.lines(alice, "ap1", "condor_history", "-name", "ap2", "-af", "Owner"), ["bob"] * 4)
    site.refused(bob, "ap1", "condor_rm", "-name", "ap2", "2")
    site.refused(bob, "ap1", "condor_qedit", "-name", "ap2", "2", "Colour", "1")
    assert "needs ADMINISTRATOR" in site.refused(bob, "ap2", "condor_drain", "node1")
    assert "needs ADMINISTRATOR" in site.refused(bob, "main", "kuntur", "invite")
    assert "cannot read the signing key" in site.refused(bob, "ap2", "condor_token_create", "-identity", "alice")

    # On a machine, root has the machine's token and a user has nothing.
    assert "its token is limited" in site.refused(root, "node1", "condor_rm", "-name", "ap2", "2")
    assert "no credentials" in site.refused(alice, "node1", "condor_rm", "-name", "ap2", "2")
    site.lines(alice, "ap1", "condor_token_fetch", "-token", "mine")
    site.lines(alice, "node1", "condor_rm", "-name", "ap2", "2")
    site.lines(root, "main", "condor_rm", "-name", "ap1", "-all")
    root.eventually(lambda: site.lines(bob, "ap1", *everywhere), [])


def test_a_job_on_an_invited_machine_is_reached_by_its_owner_alone(network, stopped_cluster):
    root, alice, bob = stopped_cluster, stopped_cluster.alice, stopped_cluster.bob
    site = Site(network, root, machines=["node1"])
    alice.script("job.sh", f"""
        echo chirped | {root.bin}/condor_chirp put - sent
        {root.bin}/condor_chirp set_job_attr Mark 7
        cat $(find {site.hosts["node1"].dir} -path '*tokens.d*' -type f) </dev/null
        echo said; exec sleep 1000
        """)
    job = ["executable=job.sh", "output=out", "want_io_proxy=true", "should_transfer_files=yes"]
    site.lines(alice, "ap1", "condor_submit", *job, "-queue", "1")
    root.eventually(lambda: site.lines(alice, "ap1", "condor_tail", "-auto-retry", "1.0"), ["said"])
    assert alice.read("sent") == "chirped\n"
    assert site.lines(alice, "ap1", "condor_q", "-af", "Mark") == ["7"]
    for host, where in (("ap1", []), ("ap2", ["-name", "ap1"])):
        assert site.lines(alice, host, "condor_tail", *where, "1.0") == ["said"]
        assert site.lines(alice, host, "condor_ssh_to_job", *where, "1.0", "id -un") == ["alice"]
        assert "permission denied" in site.refused(bob, host, "condor_tail", *where, "1.0")
        assert "permission denied" in site.refused(bob, host, "condor_ssh_to_job", *where, "1.0", "true")
    assert "its token is limited" in site.refused(root, "node1", "condor_tail", "-name", "ap1", "1.0")
    site.lines(alice, "ap1", "condor_rm", "1")


@pytest.mark.parametrize("universe", ["vanilla", "local", "scheduler"])
def test_a_job_is_spooled_to_another_access_point_and_fetched_by_its_owner_alone(network, stopped_cluster, universe):
    root, alice, bob = stopped_cluster, stopped_cluster.alice, stopped_cluster.bob
    site = Site(network, root, machines=["node1"])
    alice.script("job.sh", "id -un; cat input")
    alice.write("input", "hers\n")
    job = [f"universe={universe}", "executable=job.sh", "transfer_input_files=input", "output=out", "log=log"]
    site.lines(alice, "ap1", "condor_submit", "-remote", "ap2", *job, "-queue", "1")
    root.eventually(lambda: site.lines(alice, "ap2", "condor_q", "-af", "JobStatus", "HoldReason"), ["4 undefined"])
    site.lines(bob, "ap2", "condor_submit", "executable=/bin/true", "hold=true", "-queue", "1")
    site.refused(bob, "ap1", "condor_transfer_data", "-name", "ap2", "1")
    site.refused(root, "node1", "condor_transfer_data", "-name", "ap2", "1")
    assert not alice.path("out").exists()
    site.lines(alice, "ap1", "condor_transfer_data", "-name", "ap2", "1")
    assert alice.read("out") == "alice\nhers\n"
    assert "Job terminated" in alice.read("log")


def test_only_root_backs_up_an_invited_access_point(network, stopped_cluster):
    root, alice = stopped_cluster, stopped_cluster.alice
    site = Site(network, root, machines=[])
    site.lines(alice, "ap1", "condor_submit", "executable=/bin/true", "hold=true", "-queue", "1")
    site.refused(alice, "ap1", "kuntur", "backup", "copy")
    site.lines(root, "ap1", "kuntur", "backup", "copy")
    assert list(root.path("copy").iterdir())
    assert root.path("copy").stat().st_mode & 0o077 == 0
    assert site.lines(alice, "ap1", "condor_q", "-af", "Owner") == ["alice"]
