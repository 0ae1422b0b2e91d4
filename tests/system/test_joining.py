"""Further hosts, which reach the pool over TLS."""

import socket

import pytest

from jobs import NO_MACHINE

pytestmark = NO_MACHINE


def masters(pool):
    return sorted(pool.lines("condor_status", "-master", "-af", "Name"))


def stranger(pool, key):
    """A host with a key folder of its own, and the place of its key."""
    keys = pool.mkdir(pool.root / "other-keys")
    if key:
        pool.write(keys / "POOL", key).chmod(0o600)
    host = pool.add_host("stranger", "SCHEDD", f"SEC_PASSWORD_DIRECTORY = {keys}")
    return host, keys / "POOL"


def test_the_first_start_makes_a_private_key_and_later_ones_keep_it(pool):
    key = pool.root / "passwords.d" / "POOL"
    first = key.read_bytes()
    assert len(first) >= 32 and key.stat().st_mode & 0o777 == 0o600
    pool.restart()
    assert key.read_bytes() == first


def test_commands_reach_across_hosts(pool):
    other = pool.add_host("other", "SCHEDD")
    pool.eventually(lambda: sorted(pool.lines("condor_status", "-schedd", "-af", "Name")), ["main", "other"])
    assert pool.jobs("-name", "other") == []
    assert pool.query("condor_q", "-name", "main", env=other.env) == []
    pool.eventually(lambda: masters(pool), ["main", "other"])
    assert pool.lines("condor_off", "-schedd", "other") == ['Sent "Kill-Daemon" command for "schedd" to master other']
    pool.eventually(lambda: other.pids("access"), [])
    assert "Can't find address for master nosuch" in pool.refused("condor_on", "nosuch")
    pool.run("condor_off", "-all", "-master")
    pool.eventually(pool.processes, [])


def test_a_host_joins_a_restarted_manager(pool):
    pool.add_host("other", "SCHEDD")
    pool.restart("manager")
    pool.eventually(lambda: masters(pool), ["main", "other"])


def test_an_execute_machine_has_no_port(pool):
    assert pool.add_machine("node").pids("port") == []


@pytest.mark.parametrize(
    "key, said_there, said_here",
    [(b"not the pool's key", "signing key", "signing key"), (None, "no credentials", "no token or key")],
)
def test_a_host_without_the_key_is_refused_at_both_ends_until_it_has_it(pool, key, said_there, said_here):
    host, key_file = stranger(pool, key)
    pool.eventually(lambda: "authentication failed" in host.log("MasterLog") and said_there in host.log("MasterLog"))
    pool.eventually(lambda: said_here in pool.main.log("CollectorLog"))
    assert said_there in pool.refused("condor_status", env=host.env)
    assert masters(pool) == ["main"]

    pool.write(key_file, (pool.root / "passwords.d" / "POOL").read_bytes()).chmod(0o600)
    pool.eventually(lambda: masters(pool), ["main", "stranger"])


def test_the_port_turns_other_protocols_away_and_serves_past_silent_callers(pool):
    host, port = pool.address().split(":")
    with socket.create_connection((host, port)), socket.create_connection((host, port)) as browser:
        browser.sendall(b"GET / HTTP/1.0\r\n\r\n")
        assert b"does not speak Kuntur's protocol" in browser.recv(4096)
        pool.add_host("other", "")
        pool.eventually(lambda: masters(pool), ["main", "other"])
