"""Tokens, levels of permission and invitations."""

import contextlib
import json
import re
import resource
import socket
import time

import pytest

from jobs import NO_MACHINE, SLEEPER

pytestmark = NO_MACHINE

DESCRIPTORS = 128
GREETING = 121
LEVELS = "READ WRITE ADMINISTRATOR DAEMON NEGOTIATOR ADVERTISE_STARTD ADVERTISE_SCHEDD ADVERTISE_MASTER".split()


def folder_with(pool, token):
    folder = pool.mkdir(f"tokens{len(list(pool.dir.glob('tokens*')))}")
    pool.write(folder / "token", token)
    return folder


def bearer(pool, *terms, **options):
    """The environment of commands that have a new token, and nothing else to show."""
    token = pool.run("condor_token_create", *terms, **options).stdout
    return {
        "_CONDOR_SEC_TOKEN_DIRECTORY": folder_with(pool, token),
        "_CONDOR_SEC_PASSWORD_DIRECTORY": "/nonexistent",
        "_CONDOR_SEC_CLIENT_AUTHENTICATION_METHODS": "IDTOKENS",
    }


def levels(pool, env, *target):
    rows = pool.lines("condor_ping", "-table", *target, *LEVELS, env=env, check=False)
    return {row.split()[0] for row in rows[1:] if row.split()[4] == "ALLOW"}


def machines(pool):
    return sorted(set(pool.lines("condor_status", "-af", "Machine")))


def host_with_token(pool, name, daemons, *terms):
    folder = folder_with(pool, pool.run("condor_token_create", *terms).stdout)
    own = f"SEC_PASSWORD_DIRECTORY = /nonexistent\nSEC_TOKEN_SYSTEM_DIRECTORY = {folder}"
    return pool.add_host(name, daemons, own)


def invitation(pool, *options):
    return pool.run("kuntur", "invite", *options).stdout.split()


def blank_host(pool, name):
    """It joins on loopback only."""
    host = pool.add_blank_host(name)
    host.env.update({"_CONDOR_NETWORK_INTERFACE": "127.0.0.1", "_CONDOR_SHARED_PORT_PORT": "0"})
    return host


def test_tokens_are_made_kept_and_listed(pool):
    pool.run("condor_token_create", "-identity", "ada@x", "-authz", "read", "-authz", "WRITE", "-lifetime", "50",
             "-token", "mine")
    pool.run("condor_token_fetch", "-token", "mine")
    made, fetched = (json.loads(re.search("Payload: (.*) File: ", row)[1]) for row in pool.lines("condor_token_list"))
    assert (made["sub"], made["iss"], made["scope"]) == ("ada@x", "localhost", "condor:/READ condor:/WRITE")
    assert 49 <= made["exp"] - made["iat"] <= 50
    assert fetched["sub"] == f"{pool.user}@localhost" and fetched["jti"] != made["jti"]
    assert (pool.root / "home/.condor/tokens.d/mine").stat().st_mode & 0o777 == 0o600
    assert "is not a level" in pool.refused("condor_token_create", "-identity", "a@x", "-authz", "WRIT")
    assert "only to users of its own host" in pool.refused("condor_token_fetch", env=bearer(pool, "-identity", "a@x"))


def test_a_scope_narrows_what_the_lists_allow_and_adds_nothing(pool):
    assert levels(pool, {}) == set(LEVELS)
    assert levels(pool, bearer(pool, "-identity", "condor@x")) == set(LEVELS)
    assert levels(pool, bearer(pool, "-identity", "condor@x", "-authz", "READ")) == {"READ"}
    assert levels(pool, bearer(pool, "-identity", "ada@localhost", "-authz", "ADMINISTRATOR")) == {"READ", "WRITE"}
    assert levels(pool, bearer(pool, "-identity", "ada@elsewhere")) == {"READ"}
    said = pool.run("condor_ping", "WRITE", env=bearer(pool, "-identity", "ada")).stdout
    assert "and IDTOKENS) succeeded as ada@localhost" in said


def test_lists_and_super_users_follow_a_reconfiguration(pool):
    job = pool.submit(SLEEPER + "queue", env=bearer(pool, "-identity", f"{pool.user}@localhost"))
    ada, namesake = bearer(pool, "-identity", "ada@localhost"), bearer(pool, "-identity", f"{pool.user}@elsewhere")
    pool.refused("condor_hold", job, env=ada)
    assert "needs ADMINISTRATOR" in pool.refused("condor_reconfig", env=ada)

    pool.reconfigure("ALLOW_WRITE = *\nQUEUE_SUPER_USERS = ada")
    pool.eventually(lambda: pool.run("condor_hold", job, env=ada, check=False).returncode, 0)
    pool.refused("condor_rm", job, env=namesake)
    assert "UID_DOMAIN" in pool.refused("condor_submit", "job.sub", env=namesake)

    pool.reconfigure("SCHEDD.DENY_WRITE = ada@*\nALLOW_ADMINISTRATOR_COLLECTOR = ada@localhost")
    pool.eventually(lambda: levels(pool, ada), {"READ"})
    pool.eventually(lambda: levels(pool, ada, "-type", "collector"), {"READ", "WRITE", "ADMINISTRATOR"})
    assert "ALLOW_WRITE and DENY_*" in pool.refused("condor_rm", job, env=ada)
    assert "only root or the pool's account" in pool.refused("kuntur", "invite", "-access-point", env=ada)


@pytest.mark.parametrize("host, is_ours", [("127.0.0.0/8", True), ("192.0.2.*", False), ("localhost", True)])
def test_a_host_narrows_an_identity(pool, host, is_ours):
    ada = bearer(pool, "-identity", "ada@localhost")
    pool.reconfigure(f"ALLOW_READ =\nALLOW_WRITE = ada@localhost/{host}\nALLOW_NEGOTIATOR = ada@*")
    pool.eventually(lambda: levels(pool, ada), {"READ", "NEGOTIATOR"} | ({"WRITE"} if is_ours else set()))


@pytest.mark.parametrize("setting", ["SCHEDD.ALLOW_WRITE = *.example.org",
                                     "SEC_DEFAULT_AUTHENTICATION_METHODS = CLAIMTOBE"])
def test_trust_in_names_is_refused_at_reconfiguration_and_at_start(pool, setting):
    pool.main.configure(setting)
    assert "proves nothing" in pool.refused("condor_reconfig")
    pool.main.stop()
    said = pool.refused("condor_master")
    assert "config, line" in said and "kuntur invite" in said


def test_expired_revoked_and_foreign_tokens_fail_and_both_ends_say_why(pool):
    def fails(env, there, here):
        assert there in pool.refused("condor_q", env=env)
        pool.eventually(lambda: here in pool.main.log("SchedLog"))

    brief = bearer(pool, "-identity", "ada@localhost", "-lifetime", "1")
    pool.eventually(lambda: levels(pool, brief), set())
    fails(brief, "ada@localhost expired at", "its token has expired")

    pool.run("condor_store_cred", "add", "-f", "theirs/POOL", input="another pool's key\n")
    theirs = {"_CONDOR_SEC_PASSWORD_DIRECTORY": pool.path("theirs")}
    fails(bearer(pool, "-identity", "ada@localhost", env=theirs), "is not this pool's", "is not this pool's")
    fails(bearer(pool, "-identity", "ada@localhost", env=theirs | {"_CONDOR_TRUST_DOMAIN": "theirs"}),
          "the token is for the trust domain 'theirs'", "no token or key")

    lost, kept = (bearer(pool, "-identity", "ada@localhost") for _ in range(2))
    number = re.search('"jti":("[0-9a-f]+")', pool.run("condor_token_list", env=lost).stdout)[1]
    pool.reconfigure(f"SEC_TOKEN_REVOCATION_EXPR = jti == {number}")
    pool.eventually(lambda: levels(pool, lost), set())
    fails(lost, "is revoked", "is revoked")
    assert levels(pool, kept) == {"READ", "WRITE"}


def test_removing_a_key_ends_the_connections_of_its_tokens(pool):
    key = pool.root / "passwords.d" / "guests"
    pool.run("condor_store_cred", "add", "-f", key, "-p", "for guests")
    host_with_token(pool, "guest", "STARTD", "-machine", "guest", "-key", "guests")
    pool.eventually(lambda: machines(pool), ["guest"])
    key.unlink()
    pool.run("condor_reconfig")
    pool.eventually(lambda: machines(pool), [])


@pytest.mark.config("NETWORK_HEARTBEAT_INTERVAL = 1")
def test_expiry_ends_a_connection(pool):
    node = host_with_token(pool, "node", "STARTD", "-machine", "node", "-lifetime", "3")
    pool.eventually(lambda: "expired" in node.log("StartLog"))
    pool.eventually(lambda: machines(pool), [])


def test_the_managers_revocation_ends_a_machines_connections_at_access_points_too(pool):
    other = pool.add_host("other", "SCHEDD")
    host_with_token(pool, "node", "STARTD", "-machine", "node")
    pool.submit(SLEEPER + "queue", env=other.env)
    pool.eventually(lambda: pool.lines("condor_q", "-af", "JobStatus", env=other.env), ["2"])
    pool.reconfigure('SEC_TOKEN_REVOCATION_EXPR = machine == "node"')
    pool.eventually(lambda: machines(pool), [])
    pool.eventually(lambda: re.search("lost node.*revoked", other.log("SchedLog")))


def test_a_machines_token_runs_its_jobs_and_does_nothing_more(pool):
    node = host_with_token(pool, "node", "STARTD", "-machine", "node")
    done = pool.submit("executable = /bin/echo\narguments = hello\noutput = out\nshould_transfer_files = yes\nqueue")
    assert pool.wait_done(done)[0]["LastRemoteHost"].endswith("@node") and pool.read("out") == "hello\n"
    assert pool.lines("condor_status", "-af", "Machine", env=node.env)[0] == "node"
    for command in (["condor_submit", "-name", "main", "job.sub"], ["condor_rm", "-name", "main", "-all"],
                    ["condor_q", "-name", "main"], ["condor_history", "-name", "main"], ["condor_off", "main"],
                    ["condor_drain", "node"], ["kuntur", "invite"]):
        assert "its token is limited" in pool.refused(*command, env=node.env), command


@pytest.mark.parametrize("name, daemon, log, reason", [
    ("node", "SCHEDD", "SchedLog", "needs ADVERTISE_SCHEDD permission"),
    ("other", "STARTD", "StartLog", "cannot speak for 'other'"),
])
def test_a_machines_token_is_no_good_for_another_daemon(pool, name, daemon, log, reason):
    host = host_with_token(pool, name, daemon, "-machine", "node")
    pool.eventually(lambda: reason in host.log(log) and reason in pool.main.log("CollectorLog"))
    assert machines(pool) == [] and pool.lines("condor_status", "-schedd", "-af", "Name") == ["main"]


def test_machines_may_share_a_token_as_in_htcondor(pool):
    for name in ("one", "two"):
        host_with_token(pool, name, "STARTD", "-identity", "condor@localhost", "-authz", "ADVERTISE_STARTD",
                        "-authz", "ADVERTISE_MASTER")
    pool.eventually(lambda: machines(pool), ["one", "two"])


def test_a_machine_takes_grants_only_from_where_it_allows(pool):
    node = pool.add_machine("node", "ALLOW_NEGOTIATOR = condor@*/192.0.2.1")
    job = pool.submit(SLEEPER + "queue")
    pool.eventually(lambda: "needs NEGOTIATOR permission" in node.log("StartLog"))
    assert pool.jobs(job)[0]["JobStatus"] == 1


def test_an_invitation_works_once_and_a_failed_try_does_not_spend_it(pool):
    line, first, second = invitation(pool), blank_host(pool, "first"), blank_host(pool, "second")
    assert "has a configuration already" in pool.refused(*line)
    assert "already has a host 'main'" in pool.refused(*line, "-name", "main", env=first.env)
    assert "is not this pool's" in pool.refused(*line[:-1], line[-1][:-1] + "x", env=first.env)
    assert not first.config.exists()

    pool.run(*line, "-name", "first", env=first.env)
    pool.eventually(lambda: machines(pool), ["first"])
    assert not (first.dir / "passwords.d").exists()
    assert levels(pool, first.env, "-type", "collector") == {"READ", "ADVERTISE_STARTD", "ADVERTISE_MASTER"}
    assert "has been used" in pool.refused(*line, "-name", "second", env=second.env)

    late = invitation(pool, "-lifetime", "1")
    time.sleep(1)
    assert "has expired" in pool.refused(*late, env=second.env)


def test_a_manager_that_did_not_invite_is_not_joined(pool):
    impostor = pool.add_host("impostor", "COLLECTOR NEGOTIATOR", "COLLECTOR_HOST = 127.0.0.1:0")
    address = pool.run("kuntur", "invite", env=impostor.env).stdout.split()[2]
    host = blank_host(pool, "node")
    assert "is not known here" in pool.refused("kuntur", "join", address, invitation(pool)[-1], env=host.env)
    assert not host.config.exists()


def test_a_personal_pool_invites_once_it_listens_and_a_plain_user_joins(workspace):
    guest = {"HOME": workspace.mkdir("guest"), "_CONDOR_NETWORK_INTERFACE": "127.0.0.1"}
    workspace.run("kuntur", "up")
    assert "SHARED_PORT_PORT = 9618" in workspace.refused("kuntur", "invite")
    port = re.search(r":(\d+)", workspace.run("condor_status", "-collector", "-af", "MyAddress").stdout)[1]
    workspace.run("kuntur", "down")
    workspace.write(workspace.root / "home/.condor/user_config", f"SHARED_PORT_PORT = {port}\n")
    workspace.run("kuntur", "up")
    workspace.run(*invitation(workspace, "-name", "guest"), env=guest)
    workspace.eventually(lambda: "guest" in machines(workspace))
    workspace.run("kuntur", "down", env=guest)
    workspace.eventually(lambda: "guest" not in machines(workspace))
    workspace.run("kuntur", "up", env=guest)
    workspace.eventually(lambda: "guest" in machines(workspace))
    workspace.run("kuntur", "down", env=guest)
    workspace.run("kuntur", "down")


def limit_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))


def call(ticket_identity=""):
    """How a connection to the access point begins."""
    message = b"\x78\2" + bytes([len(ticket_identity)]) + ticket_identity.encode() + b"\0"
    return b"KNT1" + len(message).to_bytes(4, "big") + message


@contextlib.contextmanager
def idlers(pool, opening, is_greeted, then=b""):
    """More connections than the daemons have descriptors."""
    host, port = pool.address().split(":")
    with contextlib.ExitStack() as stack:
        for _ in range(3 * DESCRIPTORS):
            idler = stack.enter_context(socket.create_connection((host, port)))
            idler.sendall(opening)
            if is_greeted:
                assert idler.recv(4096)[4] == GREETING
                idler.sendall(then)
        yield


@pytest.mark.parametrize("how", [(b"", False), (call()[:6], False), (call(), True), (call(), True, b"\x16\3\1")],
                         ids=["nothing", "half a call", "a call", "half a handshake"])
def test_callers_who_never_authenticate_keep_nobody_out(stopped_pool, how):
    pool = stopped_pool
    pool.run("condor_master", preexec_fn=limit_descriptors)
    ada = bearer(pool, "-identity", "ada@localhost")
    with idlers(pool, *how):
        assert levels(pool, ada) == {"READ", "WRITE"}
        pool.submit(SLEEPER + "queue")
    assert "cannot accept" not in pool.main.log("SchedLog") + pool.main.log("SharedPortLog")


def test_callers_who_never_prove_a_ticket_hold_up_no_transfer(stopped_pool):
    pool = stopped_pool
    pool.run("condor_master", preexec_fn=limit_descriptors)
    job = pool.submit("executable = /bin/echo\narguments = hello\noutput = out\nshould_transfer_files = yes\nqueue")
    with idlers(pool, call(f"{pool.user} nowhere"), is_greeted=True):
        pool.add_machine("node")
        assert pool.wait_done(job)[0]["NumShadowStarts"] == 1 and pool.read("out") == "hello\n"
    assert "the slowest of too many" in pool.main.log("MasterLog")
