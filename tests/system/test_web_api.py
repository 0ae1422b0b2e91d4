"""`kuntur web`: the REST API, its guards and /metrics. Every answer is checked against docs/reference/openapi.json."""

import contextlib
import http.client
import json
import re
import shutil
import socket
import ssl
import subprocess
from urllib.parse import urlencode, urlsplit

import jsonschema
import pytest

from harness import PATIENCE, SOURCE, eventually
from jobs import SLEEPER

SPEC = json.loads((SOURCE / "docs/reference/openapi.json").read_text())
OPERATIONS = [(method.upper(), path) for path, methods in SPEC["paths"].items() for method in methods]


def conform(value, schema):
    jsonschema.validate(value, {**schema, "components": SPEC["components"]})


class Server:
    def __init__(self, said, tls=None):
        self.url, self.token, self.link, self.tls = urlsplit(said["url"]), said["token"], said["link"], tls

    def send(self, method, path, body=None, token=None, headers=None):
        """With the link's token, unless another is given; "" is none."""
        kind, options = http.client.HTTPConnection, {}
        if self.tls:
            kind, options = http.client.HTTPSConnection, {"context": self.tls}
        connection = kind("127.0.0.1", self.url.port, timeout=PATIENCE, **options)
        proof = {} if token == "" else {"Authorization": f"Bearer {token or self.token}"}
        connection.request(method, path, body, {**proof, **(headers or {})})
        answer = connection.getresponse()
        answer.connection = connection
        return answer

    def call(self, method, path, body=None, expect=200, token=None, **query):
        path = "/api/v1" + path
        answer = self.send(method, f"{path}?{urlencode(query)}", body and json.dumps(body), token)
        value = json.load(answer)
        assert answer.status == expect, value
        [name] = [name for name in SPEC["paths"] if re.fullmatch(re.sub("{.*}", "[^/]+", name), path)]
        operation = SPEC["paths"][name][method.lower()]
        assert set(query) <= {parameter["name"] for parameter in operation.get("parameters", [])}
        described = operation["responses"][str(expect)] if expect < 400 else SPEC["components"]["responses"]["Error"]
        conform(value, described["content"]["application/json"]["schema"])
        return value

    def get(self, path, **options):
        return self.call("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.call("POST", path, body, **options)

    def ids(self, **query):
        return [job["id"] for job in self.get("/jobs", **query)["jobs"]]

    def pages(self, **query):
        page = self.get("/jobs", **query)
        rest = self.pages(**{**query, "cursor": page["next"]}) if page["next"] else []
        return [[job["id"] for job in page["jobs"]]] + rest


@contextlib.contextmanager
def serving(pool, *options, tls=None):
    with pool.spawn("kuntur", "web", "--port", "0", "--json", *options) as process:
        try:
            yield Server(json.loads(process.stdout.readline() or pytest.fail(process.stderr.read())), tls)
        finally:
            process.terminate()
        assert process.wait(PATIENCE) == 0


@pytest.fixture
def web(pool):
    with serving(pool) as server:
        yield server


def idtoken(pool, user, *terms):
    return pool.token(user, *terms).strip()


def next_event(stream, kind):
    for line in stream:
        if line.startswith(b"data: "):
            event = json.loads(line[6:])
            conform(event, {"$ref": "#/components/schemas/Event"})
            if event["type"] == kind:
                return event[kind]
    pytest.fail("the stream ended")


def test_the_description_and_the_routes_agree(workspace):
    assert sorted(tuple(line.split()) for line in workspace.lines("kuntur-web", "routes")) == sorted(OPERATIONS)


def test_the_command_explains_what_it_refuses(workspace):
    assert "Examples:" in workspace.run("kuntur", "web", "--help").stdout
    assert "kuntur up" in workspace.refused("kuntur", "web", "--port", "0")
    assert "--tls-cert" in workspace.refused("kuntur", "web", "--listen", "0.0.0.0")
    assert "go together" in workspace.refused("kuntur", "web", "--tls-key", "key")
    assert "No such file" in workspace.refused("kuntur", "web", "--tls-cert", "cert", "--tls-key", "key")
    assert "65535" in workspace.refused("kuntur", "web", "--port", "65536")


def test_only_its_own_pages_with_a_token_get_an_answer(web):
    assert web.link == f"http://127.0.0.1:{web.url.port}/#token={web.token}"
    for method, path in OPERATIONS:
        for token in "", "0" * len(web.token), web.token[:-1]:
            assert web.send(method, re.sub("{.*}", "1", path), token=token).status == 401
    for headers in ({"Host": "other.example"}, {"Host": "localhost.example"}, {"Origin": "null"},
                    {"Origin": "http://127.0.0.1:1"}, {"Sec-Fetch-Site": "same-site"},
                    {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}):
        assert web.send("GET", "/api/v1/me", headers=headers).status == 403, headers
    tunnelled = {"Host": "localhost:8000", "Origin": "http://localhost:8000", "Sec-Fetch-Site": "same-origin"}
    assert web.send("GET", "/api/v1/me", headers=tunnelled).status == 200

    page = web.send("GET", "/openapi.json", token="")
    assert json.load(page) == SPEC
    policy = page.headers["Content-Security-Policy"]
    assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy and "unsafe" not in policy
    assert web.send("GET", "/../CMakeLists.txt").status == 404
    assert web.send("GET", "/api/v1/jobs/1.0/remove").status == 405


def test_bad_input_and_limits(web):
    for query in ({"limit": 0}, {"limit": 1001}, {"status": "asleep"}, {"constraint": "true) || (true"},
                  {"cursor": "x"}, {"owner": 'a"b'}, {"q": "a " * 9}, {"source": "pool"}):
        web.get("/jobs", expect=400, **query)
    web.get("/jobs/7.0", expect=404)
    web.get("/dags/7", expect=404)
    web.post("/jobs/nobody/remove", expect=400)
    assert "reson" in web.post("/jobs/1/hold", {"reson": "x"}, expect=400)["error"]
    assert web.send("POST", "/api/v1/jobs", "{").status == 400
    assert web.send("POST", "/api/v1/jobs", headers={"Content-Length": str(2 << 20)}).status == 413

    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", web.url.port)
        idle = [stack.enter_context(socket.create_connection(address, PATIENCE)) for _ in range(300)]
        web.get("/me")
        assert idle[0].recv(1) == b""
    streams = [web.send("GET", "/api/v1/events") for _ in range(65)]
    assert [stream.status for stream in streams] == [200] * 64 + [503]
    streams[0].close()
    streams[0].connection.close()
    eventually(lambda: web.send("GET", "/api/v1/events").status, 200)


def test_jobs_are_searched_paged_and_changed(pool, web):
    pool.submit(SLEEPER + "hold = true\nbatch_name = <b>Caf\u00e9</b>\nqueue 5")
    pool.submit('executable = /bin/echo\narguments = a.c x\\"y\nhold = true\nqueue 2')
    assert web.pages(limit=3) == [["1.0", "1.1", "1.2"], ["1.3", "1.4", "2.0"], ["2.1"]]
    assert web.get("/jobs", limit=3)["total"] == web.get("/jobs", limit=3, status="held")["total"] == 7
    assert web.ids(q="ECHO a.c") == web.ids(q='x"y') == web.ids(q="2") == ["2.0", "2.1"]
    assert web.ids(q="1.3 <b>caf\u00e9", owner=pool.user, is_dag="false") == ["1.3"]
    assert web.ids(q="e.ho") == web.ids(q="\\") == web.ids(status="idle") == web.ids(owner="other") == []
    assert web.ids(constraint="ProcId == 4") == ["1.4"]

    assert web.post("/jobs/1.0/release")["done"] == 1
    eventually(lambda: web.ids(status="running", machine="main"), ["1.0"])
    web.post("/jobs/1.0/release", expect=409)
    web.post("/jobs/1.0/hold", {"reason": "for a look"})
    assert "for a look" in eventually(lambda: web.get("/jobs/1.0")["job"].get("hold_reason"))
    assert web.post("/jobs/1/remove")["done"] == 5
    pool.wait_done(1)
    pages = web.pages(source="history", status="removed", limit=2)
    assert list(map(len, pages)) == [2, 2, 1]
    assert sum(pages, []) == [f"1.{ad['ProcId']}" for ad in pool.history()]
    web.post("/jobs/1/remove", expect=404)


def test_a_job_is_followed_from_submission_to_history(pool, web):
    stream = web.send("GET", "/api/v1/events")
    assert next_event(stream, "pool")["jobs"]["total"] == 0
    pool.script("job", f"printf 'one\\377two'\nuntil [ -e {pool.path('go')} ]; do sleep 0.1; done\nexit 3\n")
    description = {"description": "executable = job\noutput = out\nqueue", "directory": str(pool.dir)}
    assert web.post("/jobs", description, expect=201) == {"cluster": 1, "jobs": 1, "warnings": []}
    eventually(lambda: web.get("/jobs/1.0/output")["text"], "one\ufffdtwo")
    assert web.get("/jobs/1.0/output", bytes=3) == {"text": "two", "truncated": True}
    eventually(lambda: len(web.get("/jobs/1.0/usage")["times"]) > 2)
    eventually(lambda: [(user["name"], user["running"]) for user in web.get("/pool")["users"]], [(pool.user, 1)])
    eventually(lambda: [(it["state"], it["cpus"]) for it in web.get("/machines")["machines"]],
               [("busy", {"total": 4, "used": 1})])
    assert web.get("/jobs/1.0/why")["outlook"] == "well"

    pool.write("go", "")
    ended = next_event(stream, "job")
    assert (ended["id"], ended["status"], ended["exit_code"]) == ("1.0", "failed", 3)
    detail = web.get("/jobs/1.0")
    events = [entry["event"] for entry in detail["timeline"]]
    assert (detail["source"], events[0], events[-1]) == ("history", "submitted", "failed") and "started" in events
    assert web.get("/jobs/1.0/output") == {"text": "one\ufffdtwo", "truncated": False}
    assert "names none" in web.get("/jobs/1.0/output", stream="stderr")["note"]
    assert web.ids(source="history", status="failed") == ["1.0"]

    with serving(pool) as later:
        for series in web.get("/series", range="15m"), later.get("/series", range="7d"):
            assert (sum(series["completed"]), sum(series["failed"])) == (0, 1)
            assert [user["name"] for user in series["users"]] == [pool.user]
        assert sum(later.get("/series", range="15m")["running"]) > 0


def test_a_description_reads_and_runs_nothing(pool, web):
    pool.write("private", "arguments = 1\n")
    for line in (f"include : {pool.path('private')}", f"include command : /bin/touch {pool.path('ran')}",
                 "arguments = $ENV(HOME)", f"queue a from {pool.path('private')}",
                 f"queue a from /bin/touch {pool.path('ran')} |", "queue a matching *"):
        web.post("/jobs", {"description": f"{SLEEPER}{line}\nqueue", "directory": str(pool.dir)}, expect=400)
    assert not pool.path("ran").exists() and not pool.jobs()
    text = "executable = /bin/echo\ngetenv = true\nhold = true\narguments = $(a)$(LOCAL_DIR)\nqueue a from items"
    web.post("/jobs", {"description": text, "directory": str(pool.dir), "items": "x\ny\n"}, expect=201)
    assert [job["arguments"] for job in web.get("/jobs")["jobs"]] == ["x", "y"]
    assert "CONDOR_CONFIG" not in json.dumps(pool.jobs())


@pytest.mark.config('SEC_TOKEN_REVOCATION_EXPR = sub == "eve@localhost"')
def test_an_idtoken_has_only_its_own_rights(pool, web):
    pool.wait_done(pool.submit("executable = /bin/echo\narguments = private\noutput = out\nqueue"))
    pool.submit(SLEEPER + "output = running\nqueue")
    pool.wait_status(2, 2)
    reader, other = idtoken(pool, pool.user, "-authz", "READ"), idtoken(pool, "ada")
    me = web.get("/me", token=reader)
    assert (me["user"], me["via"], me["can_write"], me["can_administer"]) == (pool.user, "idtoken", False, False)
    assert web.get("/me")["can_administer"]
    for token in reader, other:
        assert web.ids(token=token) == ["2.0"]
        web.post("/jobs/2.0/remove", token=token, expect=403)
        web.post("/machines/main/drain", token=token, expect=403)
        web.get("/jobs/2.0/output", token=token, expect=403)
        assert web.get("/jobs/1.0/output", token=token)["text"] == ""
    web.post("/jobs", {"description": SLEEPER + "queue", "directory": "/"}, token=reader, expect=403)
    web.get("/series", token=idtoken(pool, "eve"), expect=401)
    web.get("/series", token=other.rpartition(".")[0] + "." + reader.rpartition(".")[2], expect=401)
    assert web.post("/jobs/2.0/remove", token=idtoken(pool, pool.user, "-authz", "WRITE"))["done"] == 1


def test_a_dags_graph_and_a_drain(pool, web):
    pool.write("good.sub", "executable = /bin/true\nqueue\n")
    pool.write("bad.sub", "executable = /bin/false\nqueue\n")
    pool.write("w.dag", "JOB A good.sub\nJOB B bad.sub\nJOB C good.sub\nPARENT A CHILD B\nPARENT A B CHILD C\n")
    pool.run("condor_submit_dag", "w.dag")
    pool.wait_done(1)
    dag = web.get("/dags/1")
    assert [(node["name"], node["state"]) for node in dag["nodes"]] == [("A", "done"), ("B", "failed"), ("C", "futile")]
    assert sorted(dag["edges"]) == [[0, 1], [0, 2], [1, 2]] and not dag["truncated"]
    part = web.get("/dags/1", limit=2)
    assert (part["edges"], part["truncated"], part["counts"]) == ([[0, 1]], True, dag["counts"])
    assert web.ids(source="history", is_dag="true") == ["1.0"] and len(web.ids(source="history", dag=1)) == 2

    web.post("/machines/absent/drain", expect=404)
    web.post("/machines/main/drain", {"reason": "new disk"})
    eventually(lambda: web.get("/machines")["machines"][0]["state"], "drained")
    assert "new disk" in json.dumps(web.get("/machines/main/why"))
    web.post("/machines/main/resume")
    eventually(lambda: web.get("/pool")["machines"]["idle"], 1)


@pytest.mark.skipif(not shutil.which("promtool"), reason="needs promtool, from Debian's prometheus")
def test_prometheus_accepts_the_metrics(pool, web):
    pool.wait_done(pool.submit("executable = /bin/true\nqueue 2"))
    pool.submit(SLEEPER + "hold = true\nqueue 3")
    wanted = {'kuntur_jobs{state="held"} 3', f'kuntur_user_jobs{{user="{pool.user}",state="held"}} 3',
              'kuntur_jobs_ended_total{outcome="completed"} 2', 'kuntur_cpus{state="free"} 4'}
    eventually(lambda: wanted - set(web.send("GET", "/metrics").read().decode().splitlines()), set())
    subprocess.run(["promtool", "check", "metrics"], input=web.send("GET", "/metrics").read(), check=True)


def test_tls(pool):
    pool.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj",
             "/CN=web", "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key", "-out", "cert")
    trust = ssl.create_default_context(cafile=pool.path("cert"))
    with serving(pool, "--tls-cert", "cert", "--tls-key", "key", "--host", "pool.example", tls=trust) as web:
        assert web.link.startswith("https://pool.example:")
        assert web.send("GET", "/api/v1/me", headers={"Host": "pool.example"}).status == 200
        assert next_event(web.send("GET", "/api/v1/events"), "pool")["machines"]["total"] == 1
        web.tls = None
        with pytest.raises((OSError, http.client.HTTPException)):
            web.get("/me")


def test_the_pages_are_built_in(web):
    folder = SOURCE / "src/web/ui"
    files = {f"/{file.relative_to(folder)}": file for file in folder.rglob("*") if file.is_file()}
    for path, file in {**files, "/": folder / "index.html"}.items():
        assert web.send("GET", path, token="").read() == file.read_bytes()
    linked = web.send("GET", "/", token="", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"})
    assert (linked.status, linked.headers["Content-Type"]) == (200, "text/html; charset=utf-8")


def test_it_outlives_callers_that_hang_up_and_a_pool_that_stops(pool, web):
    for path in ["/api/v1/pool", "/api/v1/events"] * 10:
        with socket.create_connection(("127.0.0.1", web.url.port)) as caller:
            caller.sendall(f"GET {path} HTTP/1.1\nHost: localhost\nAuthorization: Bearer {web.token}\n\n".encode())
    stream = web.send("GET", "/api/v1/events")
    pool.main.stop()
    assert "not running" in web.get("/pool", expect=503)["error"]
    pool.start()
    pool.submit("executable = /bin/true\nqueue")
    assert next_event(stream, "job")["status"] == "completed"
