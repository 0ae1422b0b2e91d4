"""The gateway as a daemon: how HTCondor's clients find it, whom the daemons take them for, and its limits."""

import contextlib
import re
import socket
import struct
from pathlib import Path

import pytest

from clients import Clients

SETTINGS_OF_EACH = """
    pool = htcondor.Collector()
    for kind in htcondor.DaemonType.Collector, htcondor.DaemonType.Schedd, htcondor.DaemonType.Master:
        for ad in sorted(pool.locateAll(kind), key=lambda ad: ad["Name"]):
            print(htcondor.RemoteParam(ad)["Valley"])
    """


def valley(real, *target, **options):
    return real.lines("condor_config_val", *target, "Valley", **options)


def connect(address, source="127.0.0.1"):
    host, port = address.split(":")
    return socket.create_connection((host, int(port)), source_address=(source, 0))


@pytest.mark.config("""
    Valley = $(River) canyon
    River = Colca
    SCHEDD.River = Apurimac
    SITE_PASSWORD = hunter22
    """)
def test_settings_are_each_daemons_own_and_secrets_stay_out(pool, real):
    pool.add_machine("node", "Valley = Urubamba\nSTARTD.Origin = $ENV(CONDOR_CONFIG)")
    assert real.python(SETTINGS_OF_EACH) == ["Colca canyon", "Apurimac canyon", "Colca canyon", "Urubamba"]
    assert valley(real, "-schedd") == ["Apurimac canyon"]
    assert valley(real, "-startd") == valley(real, "-master") == ["Colca canyon"]
    assert valley(real, "-startd", "-name", "slot1@node") == ["Urubamba"]
    for tools, name in (real, "slot1@node"), (pool, "node"):
        origin = tools.lines("condor_config_val", "-startd", "-name", name, "Origin")
        assert origin == [str(pool.hosts[1].config)]
    assert real.lines("condor_config_val", "-schedd", "SITE_PASSWORD") == ["<withheld>"]
    assert real.lines("condor_config_val", "-schedd", "Mountain") == ["Not defined"]
    everything = "print(dict(htcondor.RemoteParam(htcondor.Collector().locate(htcondor.DaemonType.Schedd)))['MINUTE'])"
    assert real.python(everything) == ["60"]
    told = real.run("condor_config_val", "-schedd", "-verbose", "Valley").stdout
    assert "$(River) canyon" in told and str(pool.main.config) in told
    listed = real.run("condor_config_val", "-schedd", "-dump", "vall|site_").stdout
    assert "Valley" in listed and "SITE_PASSWORD" in listed and "hunter22" not in listed and "CONDOR_HOST" not in listed


def test_ping_says_who_the_caller_is_and_what_it_may_do(pool, real):
    def ping(**options):
        rows = real.lines("condor_ping", "-type", "schedd", "-table", "READ", "WRITE", "DAEMON", check=False, **options)
        return [row.split()[4:6] if "ALLOW" in row else None for row in rows[1:]]

    assert ping() == [["ALLOW", f"{pool.user}@localhost"]] * 3
    token = pool.token("amaru", "-authz", "READ")
    assert ping(env=real.only_token("amaru", token)) == [["ALLOW", "amaru@localhost"], None, None]


@pytest.mark.config("Valley = Colca")
def test_it_follows_the_master_through_reconfiguration_crash_and_restart(pool, real):
    usual, moved = pool.main.dir / "spool" / ".schedd_address", pool.path("elsewhere")
    assert usual.read_text().startswith(f"<{pool.address()}?noUDP&sock=")
    with connect(pool.address()) as unfinished:
        unfinished.sendall(b"\0")
        pool.reconfigure(f"Valley = Cotahuasi\nSCHEDD_ADDRESS_FILE = {moved}")
        pool.eventually(lambda: moved.exists() and not usual.exists())
        pool.eventually(lambda: valley(real, "-schedd"), ["Cotahuasi"])
        pool.run("condor_restart")
    assert "unfinished" not in pool.main.log("GatewayLog")
    pool.kill("gateway")
    assert valley(real, "-schedd") == ["Cotahuasi"]
    pool.main.stop()
    assert not moved.exists()


def test_a_personal_pool_writes_a_configuration_that_serves_both_kinds_of_tool(workspace, htcondor):
    workspace.run("kuntur", "up")
    try:
        file = Path(workspace.lines("condor_config_val", "LOCAL_DIR")[0]) / "clients.conf"
        env = {"CONDOR_CONFIG": file, "_CONDOR_COLLECTOR_HOST": None}
        real = Clients(workspace, htcondor)
        workspace.run("kuntur", "down", env=env)
        workspace.run("kuntur", "up", env=env)
        names = workspace.eventually(lambda: workspace.lines("condor_status", "-af", "Name", env=env))
        assert real.lines("condor_status", "-af", "Name", env=env) == names
        workspace.write("job.sub", "executable = /bin/echo\narguments = found\noutput = out\nlog = log\nqueue\n")
        real.run("condor_submit", "job.sub", env=env)
        workspace.run("condor_wait", "log")
        assert workspace.read("out") == "found\n"
    finally:
        workspace.run("kuntur", "down")


@pytest.mark.config("Valley = Colca")
def test_callers_that_never_finish_keep_nobody_out(pool, real):
    address = pool.address()
    with contextlib.ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(connect(address, "127.0.0.2")).sendall(b"\0")
        assert valley(real, "-schedd") == ["Colca"]
        assert len(list(Path(f"/proc/{pool.pid('gateway')}/task").iterdir())) < 64
        pool.eventually(lambda: "127.0.0.2: no handshake within" in pool.main.log("GatewayLog"))


def opening_of_resumed_call(command, session):
    offer = [f"Command = {command}", 'UseSession = "YES"', f'Sid = "{session}"', "ResumeResponse = true"]
    message = struct.pack(">qq", 60010, len(offer)) + "".join(f"{line}\0" for line in offer).encode()
    return struct.pack(">BI", 1, len(message)) + message


def answer_to(call):
    """A busy gateway ends a call that has taken too long, answered or not."""
    try:
        return call.recv(4096)
    except ConnectionResetError:
        return b""


def test_a_sessions_id_without_its_key_takes_none_of_its_users_calls(pool, real):
    told = real.run("condor_status", "-schedd", "-debug", env={"_CONDOR_TOOL_DEBUG": "D_SECURITY:2"}).stderr
    session, command = (re.search(f'{name} = "(.+)"', told)[1] for name in ("Sid", "ValidCommands"))
    with contextlib.ExitStack() as stack:
        address, calls = pool.address(), []
        for number in range(128):
            calls.append(stack.enter_context(connect(address, f"127.0.0.{2 + number % 4}")))
            calls[-1].sendall(opening_of_resumed_call(command, session))
        answers = [answer_to(call) for call in calls]
        assert any(b"AUTHORIZED" in answer for answer in answers)
        assert real.lines("condor_status", "-schedd", "-af", "MyType") == ["Scheduler"]


@pytest.mark.config("Valley = Colca")
def test_a_manager_on_another_host_judges_the_caller_and_not_the_gateway(pool, real):
    other = pool.add_host("other", "SCHEDD", "Valley = Urubamba")
    pool.eventually(lambda: "other" in pool.lines("condor_status", "-master", "-af", "Name"))
    amaru, inti = (
        real.only_token(name, pool.token(name)) | other.env
        for name in ("amaru", "inti")
    )
    for env in other.env, amaru, inti:
        assert valley(real, "-master", env=env) == ["Urubamba"]
    pool.reconfigure("DENY_READ = amaru@localhost/127.0.0.1")
    pool.eventually(lambda: real.run("condor_config_val", "-master", "Valley", env=amaru, check=False).returncode)
    assert "amaru@localhost" in other.log("GatewayLog")
    assert valley(real, "-schedd", env=amaru) == valley(real, "-master", env=inti) == ["Urubamba"]
    pool.reconfigure('SEC_TOKEN_REVOCATION_EXPR = sub == "inti@localhost"')
    for daemon in "-master", "-schedd":
        pool.eventually(lambda: real.run("condor_config_val", daemon, "Valley", env=inti, check=False).returncode)


@pytest.mark.config("Valley = Colca\nDENY_READ = bob@*/localhost")
def test_an_account_is_judged_as_itself(cluster, htcondor):
    assert valley(Clients(cluster.alice, htcondor), "-schedd") == ["Colca"]
    Clients(cluster.bob, htcondor).refused("condor_config_val", "-schedd", "Valley")
    assert "bob@localhost" in cluster.main.log("GatewayLog")


def test_a_personal_pool_serves_no_other_account(stopped_cluster, htcondor):
    alice, bob = stopped_cluster.alice, stopped_cluster.bob
    personal = {"env": {"CONDOR_CONFIG": None}}
    alice.run("kuntur", "up", **personal)
    try:
        file = Path(alice.lines("condor_config_val", "SPOOL", **personal)[0]) / ".schedd_address"
        address = stopped_cluster.eventually(lambda: file.exists() and file.read_text().split()[0])
        ask = "condor_config_val", "-address", address, "MINUTE"
        assert Clients(alice, htcondor).lines(*ask) == ["60"]
        Clients(bob, htcondor).refused(*ask)
    finally:
        alice.run("kuntur", "down", **personal)


def test_queries_leave_names_for_jobs(pool):
    pool.submit("executable = /bin/true\nhold = true\nqueue")
    for batch in range(12):
        names = [",".join(f"n{batch}_{part}_{each}" for each in range(9000)) for part in range(10)]
        pool.run("condor_q", "-long", *(word for some in names for word in ("-attributes", some)))
    cluster = pool.submit("executable = /bin/true\nhold = true\n+NeverSeenBefore = 7\nqueue")
    assert pool.lines("condor_q", cluster, "-af", "NeverSeenBefore") == ["7"]
