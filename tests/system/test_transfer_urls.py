"""Input from URLs and output to them, through servers on loopback and through plugins."""

import collections
import http.server
import ssl
import threading

import pytest

from jobs import hold_of
from transfers import TRANSFERS, run, tree

# Answers -classad, and moves files between the sandbox and the folder that its URLs name.
PLUGIN = r"""#!/usr/bin/python3
import re, shutil, sys
if sys.argv[1] == "-classad":
    print('MultipleFileSupport = true\nSupportedMethods = "shelf,rack"\nStartdAttrs = "ShelfCount"\nShelfCount = 7')
    sys.exit()
failed = False
with open(sys.argv[4], "r+") as results:
    for ad in open(sys.argv[2]):
        url, local = (re.search(name + r' = "(.*?)"', ad, re.I)[1] for name in (r"\bUrl", "LocalFileName"))
        far = url.split("://")[1].split("?")[0]
        try:
            shutil.copyfile(*((local, far) if "-upload" in sys.argv else (far, local)))
            results.write(f'[ TransferUrl = "{url}"; TransferSuccess = true ]')
        except OSError:
            results.write(f'[ TransferUrl = "{url}"; TransferSuccess = false; TransferError = "no luck at {url}" ]')
            failed = True
sys.exit(3 * failed)
"""


class Handler(http.server.BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", length=None, **headers):
        self.send_response(status)
        for name, value in {"Content-Length": length or len(body), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        path = self.path.split("?")[0]
        self.server.hits[path] += 1
        if path == "/moved":
            self.answer(302, Location="/data.txt")
        elif path == "/local":
            self.answer(302, Location=self.server.local_url)
        elif path == "/busy" and self.server.hits[path] == 1:
            self.answer(503, b"later")
        elif path == "/torn" and self.server.hits[path] == 1:
            self.answer(200, b"a first part that is longer", 1000)
        elif path == "/stalled":
            self.answer(200, length=1000)
            self.rfile.read(1)
            self.server.hits["hung up"] += 1
        elif path == "/missing":
            self.answer(404, b"no such page")
        else:
            self.answer(200, f"from {path}\n".encode())

    def do_PUT(self):
        self.server.uploads[self.path] = self.rfile.read(int(self.headers["Content-Length"]))
        self.answer(403 if "forbidden" in self.path else 201, b"noted")


@pytest.fixture
def server():
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hits, server.uploads = collections.Counter(), {}
        server.place = f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def submit(pool, settings, script="true"):
    pool.script("job", script)
    return pool.submit(f"{TRANSFERS}{settings}\nqueue")


def test_downloads_follow_redirects_survive_hiccups_and_do_not_come_back(site, server):
    site.write("far/two words", "by file\n")
    urls = [f"http://{server.place}/{name}" for name in ("a.txt?x=1/2", "moved", "busy", "torn")]
    listed = ", ".join([*urls, f"file://{site.dir}/far/two words"])
    ad = run(site, "cat a.txt moved busy torn 'two words'", f"transfer_input_files = {listed}\noutput = out")
    assert site.read("out") == "from /a.txt\nfrom /data.txt\nfrom /busy\nfrom /torn\nby file\n"
    assert tree(site) == {"out", "far/two words"}
    stats = ad["TransferInputStats"]
    assert (stats["HttpFilesCountTotal"], stats["FileSizeBytesLastRun"], stats["CedarFilesCountTotal"]) == (4, 8, 1)


def test_output_goes_to_its_destination_and_the_streams_come_home(site, server):
    settings = f"""
        output = out
        output_destination = http://{server.place}/results?key=1
        transfer_output_files = a b#.txt, plots, kept, sent
        transfer_output_remaps = "kept = {site.dir}/home.txt; sent = file://{site.dir}/new/folder/sent"
        """
    run(site, "echo said; mkdir plots; for f in 'a b#.txt' plots/p kept sent; do echo $f >\"$f\"; done", settings)
    assert server.uploads == {"/results/a%20b%23.txt?key=1": b"a b#.txt\n", "/results/plots/p?key=1": b"plots/p\n"}
    assert tree(site) == {"out", "home.txt", "new/folder/sent"}
    assert site.path("new/folder/sent").stat().st_mode & 0o777 == 0o644


def test_failures_hold_the_job_and_tell_no_secret(pool, server):
    far = f"http://me:hunter2@{server.place}"
    server.local_url = f"file://{pool.write('plain', 'x')}"
    cases = {
        f"transfer_input_files = {far}/missing?token=hunter2": (13, "404"),
        f"transfer_input_files = {far}/local": (13, "file"),
        f"transfer_input_files = file://{pool.dir}/absent": (13, "No such file"),
        f"transfer_input_files = file://{pool.dir}": (13, "is a directory"),
        f"output = out\noutput_destination = {far}/forbidden?token=hunter2": (12, "403"),
    }
    for settings, (code, words) in cases.items():
        held = hold_of(pool, submit(pool, settings, "echo said; touch made"))
        assert held[:2] == (code, 256) and words in held[2]
    assert server.hits["/missing"] == 1 and pool.read("out") == "said\n"
    assert not any("hunter2" in file.read_text() for file in [pool.path("log"), *pool.logs()])


def test_a_stalled_download_is_given_up(stopped_pool, server):
    pool = stopped_pool
    pool.main.configure("URL_STALL_TIMEOUT = 1\nURL_RETRIES = 1")
    pool.start()
    code, _, reason = hold_of(pool, submit(pool, f"transfer_input_files = http://{server.place}/stalled"))
    assert code == 13 and "after 2 tries" in reason and server.hits["/stalled"] == 2


def test_removing_a_job_ends_its_download(pool, server):
    cluster = submit(pool, f"transfer_input_files = http://{server.place}/stalled")
    pool.eventually(lambda: server.hits["/stalled"] and pool.jobs(cluster)[0].get("TransferringInput"))
    pool.run("condor_rm", cluster)
    pool.wait_done(cluster)
    pool.eventually(lambda: server.hits["hung up"])


def test_https_needs_a_certificate_that_the_machine_trusts(stopped_pool):
    pool = stopped_pool
    for name in ("trusted", "unknown"):
        pool.run(*f"openssl req -x509 -newkey ed25519 -nodes -keyout {name}.key -out {name}.pem".split(),
                 "-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1")
    pool.main.env["X509_CERT_FILE"] = pool.path("trusted.pem")
    pool.start()
    for name in ("trusted", "unknown"):
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(pool.path(f"{name}.pem"), pool.path(f"{name}.key"))
        with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
            server.hits, server.socket = collections.Counter(), context.wrap_socket(server.socket, server_side=True)
            threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
            settings = f"transfer_input_files = https://127.0.0.1:{server.server_port}/a\noutput = out"
            if name == "trusted":
                run(pool, "cat a", settings)
                assert pool.read("out") == "from /a\n"
            else:
                assert "certificate" in hold_of(pool, submit(pool, settings))[2]
            server.shutdown()


def test_a_sites_plugins_are_advertised_and_used(stopped_pool):
    pool = stopped_pool
    plugins = [
        pool.write("../plugins/shelf", PLUGIN, executable=True),
        pool.script("../plugins/old", """[ $1 = -classad ] && echo 'SupportedMethods = "old"' || echo "$1" >"$2" """),
        pool.script("../plugins/broken", "echo out of order >&2; exit 1"),
    ]
    pool.main.configure(f"FILETRANSFER_PLUGINS = {', '.join(map(str, plugins))}")
    pool.start()
    pool.eventually(
        lambda: pool.lines("condor_status", "-af", "HasFileTransferPluginMethods", "ShelfCount"),
        ["http,https,file,shelf,rack,old 7"],
    )
    assert "out of order" in pool.main.log("StartLog")

    pool.write("far/in", "shelved\n")
    far = pool.path("far")
    settings = f"transfer_input_files = shelf://{far}/in, old://x/y\noutput_destination = rack://{far}"
    run(pool, "cat in y >result", settings)
    assert pool.read("far/result") == "shelved\nold://x/y\n"

    code, subcode, reason = hold_of(pool, submit(pool, f"transfer_input_files = shelf://{pool.dir}/absent?hunter2"))
    assert (code, subcode) == (13, 3 << 8) and "no luck at shelf://" in reason and "hunter2" not in reason


def test_a_job_brings_its_own_plugin(site):
    site.write("tools/plugin", PLUGIN)
    site.write("far/in", "shelved\n")
    settings = f"transfer_plugins = rack, shelf = tools/plugin\ntransfer_input_files = shelf://{site.dir}/far/in"
    run(site, "cp in result", settings)
    assert site.read("result") == "shelved\n" and tree(site) == {"tools/plugin", "far/in", "result"}


def test_a_plugin_that_hangs_or_says_nothing_holds_the_job(stopped_pool):
    pool = stopped_pool
    pool.main.configure("MAX_FILE_TRANSFER_PLUGIN_LIFETIME = 2")
    pool.start()
    pool.script("hangs", "sleep 1000 & wait")
    pool.script("mute", "echo grumble")
    hung, mute = (submit(pool, f"transfer_plugins = x = {p}\ntransfer_input_files = x://a") for p in ("hangs", "mute"))
    assert hold_of(pool, hung)[:2] == (13, 62)
    assert "exited with code 0 and no result: grumble" in hold_of(pool, mute)[2]


def test_a_url_needs_transfer_even_on_a_shared_file_system(pool, server):
    url = f"http://{server.place}/a"
    run(pool, "cat a", f"should_transfer_files = IF_NEEDED\ntransfer_input_files = {url}\noutput = out")
    assert pool.read("out") == "from /a\n"
