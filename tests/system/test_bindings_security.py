"""How HTCondor's own clients log in, what is refused, and how long their sessions last."""

import contextlib
import time

import pytest

from harness import PATIENCE, eventually
from jobs import NO_MACHINE

pytestmark = NO_MACHINE

QUERIES_ON_REQUEST = """
import sys, htcondor2
htcondor2.enable_debug()
schedd = htcondor2.Schedd()
for _ in sys.stdin:
    try:
        schedd.query()
        print("served", flush=True)
    except htcondor2.HTCondorException:
        print("refused", flush=True)
"""
PRINTS_OWNER = """
    schedd = htcondor.Schedd()
    job = schedd.submit(htcondor.Submit({"executable": "/bin/true", "hold": "true"})).cluster()
    for _ in range(2):
        print(schedd.query(f"ClusterId == {job}", ["Owner"])[0]["Owner"])
"""


class Resident:
    """A program that stays, and so keeps its session."""

    def __init__(self, process, trace):
        self.process = process
        self.trace = trace

    def query(self):
        self.process.stdin.write("\n")
        self.process.stdin.flush()
        return self.process.stdout.readline().strip()

    def logins(self):
        return self.trace.read_text().count("SECMAN: added session")


@contextlib.contextmanager
def resident(real, name, env=None):
    trace = real.workspace.write(f"{name}.trace", "")
    settings = {"_CONDOR_TOOL_DEBUG": "D_SECURITY", "_CONDOR_SEC_CLIENT_SESSION_DURATION": "3600", **(env or {})}
    command = real.path("python"), "-c", QUERIES_ON_REQUEST
    with trace.open("a") as errors, real.workspace.spawn(*command, stderr=errors, **real.options(settings)) as process:
        yield Resident(process, trace)
        process.stdin.close()
        process.wait(PATIENCE)


def policy(level, **settings):
    features = dict.fromkeys(["AUTHENTICATION", "ENCRYPTION", "INTEGRITY"], level)
    return {f"_CONDOR_SEC_CLIENT_{name}": value for name, value in {**features, **settings}.items()}


def assert_logged(pool, text):
    eventually(lambda: text in pool.main.log("GatewayLog"))


@pytest.mark.parametrize("v1", [False, True])
def test_an_account_or_a_token_says_who_calls(pool, real, v1):
    account = pool.lines("id", "-un")[0]
    required = policy("REQUIRED")
    assert real.python(PRINTS_OWNER, v1=v1, env=required) == [account] * 2
    assert real.python(PRINTS_OWNER, v1=v1, env=real.only_token("own", pool.token(account))) == [account] * 2


def test_sessions_outlive_restarts_but_not_their_key(pool, real):
    pool.main.configure(f"SHARED_PORT_PORT = {pool.address().rsplit(':', 1)[1]}")
    bearer = real.only_token("t", pool.token("ada"))
    with resident(real, "fs") as by_account, resident(real, "token", bearer) as by_token:
        for restart in (lambda: None, lambda: pool.main.restart("gateway"), pool.main.restart):
            restart()
            eventually(lambda: real.run("condor_q", check=False).returncode, 0)
            for client in (by_account, by_token):
                assert (client.query(), client.logins()) == ("served", 1)
        (pool.main.dir / "spool" / "session_key").unlink()
        assert [by_account.query(), by_account.query(), by_account.logins()] == ["refused", "served", 2]


def test_a_session_ends_with_its_token(pool, real):
    with resident(real, "ada", real.only_token("t", pool.token("ada"))) as client:
        assert client.query() == "served"
        pool.reconfigure('SEC_TOKEN_REVOCATION_EXPR = regexp("^ada@", sub)')
        eventually(client.query, "refused")
        assert client.query() == "refused"
        assert_logged(pool, "is revoked")

        # The same program takes up a new token. On a busy machine a short one may expire unused.
        for lifetime in (2, 8, 32):
            real.only_token("t", pool.token("bob", "-lifetime", str(lifetime)))
            if client.query() == "served":
                break
        else:
            pytest.fail("a new token was not taken up")
        time.sleep(lifetime)
        assert client.query() == "refused"
        assert_logged(pool, "expired at")


def test_weak_clients_are_refused(pool, real):
    for settings, reason in [
        ({"CRYPTO_METHODS": "BLOWFISH, 3DES"}, "must encrypt with AES; it offers 'BLOWFISH"),
        ({"ENCRYPTION": "NEVER"}, "must encrypt with AES; it offers 'AES"),
        ({"AUTHENTICATION_METHODS": "CLAIMTOBE, ANONYMOUS"}, "FS; it offers 'CLAIMTOBE"),
        ({"AUTHENTICATION": "NEVER"}, "FS; it offers 'FS"),
        ({"NEGOTIATION": "NEVER"}, "without authenticating"),
    ]:
        real.refused("condor_status", env=policy("OPTIONAL", **settings))
        assert_logged(pool, reason)
    real.run("condor_status", env=policy("OPTIONAL", CRYPTO_METHODS="3DES, AES"))


def test_bad_tokens_and_unknown_commands_are_refused(pool, real):
    full, reader = pool.token("ada"), pool.token("ada", "-authz", "READ")
    forged = real.only_token("forged", f"{full.rsplit('.', 1)[0]}.{reader.rsplit('.', 1)[1]}")
    real.refused("condor_status", env=forged)
    assert_logged(pool, "was not signed with this pool's key")

    pool.write("job.sub", "executable = /bin/true\nqueue\n")
    real.run("condor_q", env=real.only_token("reader", reader))
    assert "DENIED" in real.refused("condor_submit", "job.sub", env=real.only_token("reader", reader))
    assert pool.jobs() == []

    real.run("condor_token_request_list", "-type", "schedd", check=False)
    assert_logged(pool, "is not supported")
