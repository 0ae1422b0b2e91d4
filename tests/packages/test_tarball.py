"""The tarball: what it asks of a host, and real pools on a system as old as Rocky 8."""

import contextlib
import json
import os
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import eventually
from old_system import SYSROOT, OldSystem, pack
from trees import ISOLATE, SOURCE, run

GLIBC = {"ld-linux-x86-64.so.2", "libc.so.6", "libdl.so.2", "libm.so.6", "libpthread.so.0", "libresolv.so.2",
         "librt.so.1", "libutil.so.1"}

# A DAG whose second node needs the first one's file.
WORKFLOW = """
    mkdir -p flow && cd flow && echo one >0
    printf '#!/bin/sh\\n{ cat $1; id -un; env | grep ^LD_; } >$2; exit 0\\n' >step && chmod +x step
    printf '%s\\n' 'executable = step' 'arguments = $(from) $(to)' 'should_transfer_files = yes' \\
        'transfer_input_files = $(from)' queue >step.sub
    printf '%s\\n' 'JOB a step.sub' 'JOB b step.sub' 'VARS a from="0" to="1"' 'VARS b from="1" to="2"' \\
        'PARENT a CHILD b' 'SCRIPT POST b /bin/cp 2 result' >flow.dag
    condor_submit_dag flow.dag >/dev/null
    condor_wait -wait 120 flow.dag.dagman.log >/dev/null || { condor_q -hold; condor_q; exit 1; }
    cat result
"""


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    if not shutil.which("micromamba") or platform.machine() != "x86_64":
        pytest.skip("the tarball is built on x86-64 with micromamba, which must be on PATH")
    return Path(run(SOURCE / "scripts/package-tarball", tmp_path_factory.mktemp("tarball")).splitlines()[-1])


@pytest.fixture(scope="module")
def old_archive(tarball):
    if os.geteuid() != 0 or not shutil.which("busybox") or subprocess.run([*ISOLATE, "true"]).returncode:
        pytest.skip("needs root, namespaces and a static BusyBox")
    archive = tarball.with_name("old.tar")
    pack(archive)
    return archive


@pytest.fixture
def bare(old_archive, tmp_path):
    with OldSystem(old_archive, tmp_path) as system:
        yield system


@pytest.fixture
def old(bare, tarball):
    bare.unpack(tarball, "/opt/any where")
    return bare


@contextlib.contextmanager
def serving(*command, **options):
    """Yields the server's output. A server inside the system ends only with that."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True, **options) as server:
        try:
            yield server.stdout
        finally:
            server.kill()


def test_it_asks_for_nothing_but_an_old_glibc(tarball, tmp_path):
    run("tar", "-xf", tarball, "-C", tmp_path, "--strip-components=1")
    files = [file for file in tmp_path.rglob("*") if file.is_file() and not file.is_symlink()]
    programs = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    assert {"kuntur", "kuntur-keeper", "libssl.so.3"} <= {file.name for file in programs}
    for program in programs:
        facts = run("readelf", "--dynamic", "--version-info", "--wide", program)
        needed = set(re.findall(r"\(NEEDED\).*\[(.*)\]", facts))
        assert needed <= GLIBC | {file.name for file in program.parent.iterdir()}, program
        assert re.findall(r"\((R\w*PATH)\).*\[(.*)\]", facts) == ([("RPATH", "$ORIGIN")] if needed else []), program
        for version in re.findall(r"Name: GLIBC_(\S+)", facts):
            assert [int(part) for part in version.split(".")] <= [2, 28], program
    assert [file for file in files if str(SOURCE / "build-tarball").encode() in file.read_bytes()] == []
    assert b'OPENSSLDIR: "/usr/ssl"' in (tmp_path / "libexec/kuntur/libcrypto.so.3").read_bytes()

    licenses = tmp_path / "share/doc/kuntur/licenses"
    assert "Apache License" in next(licenses.glob("openssl-*/LICENSE.txt")).read_text()
    assert "LESSER GENERAL PUBLIC" in (licenses / "glibc-2.28/COPYING.LIB").read_text()
    for folder in filter(Path.is_dir, licenses.iterdir()):
        assert folder.name.startswith("libsqlite") or {file.name for file in folder.iterdir()} != {"SPDX"}, folder


def test_a_user_runs_a_pool(old):
    assert (SYSROOT / "lib64/libc.so.6").resolve().name == "libc-2.28.so"
    old.sh("kuntur up", user="user")
    assert old.sh(WORKFLOW, user="user").split() == ["one", "user", "user"]
    assert old.sh("""
        printf '#!/bin/sh\\necho seen >in; ln -s /etc/passwd out; touch /tmp/begun; sleep 600\\n' >wait && chmod +x wait
        job=$(echo queue | condor_submit -terse executable=wait should_transfer_files=yes | cut -d ' ' -f 1)
        timeout 120 sh -c 'until [ -e /tmp/begun ]; do sleep 0.1; done'
        condor_tail -auto-retry -no-stdout $job in 2>&1 | grep -v '^Waiting for job'
        condor_ssh_to_job $job cat in
        condor_tail -no-stdout $job out 2>&1 | grep -o 'leads outside' || true
    """, user="user").splitlines() == ["seen", "seen", "leads outside"]

    command, options = old.start("exec kuntur web --json", user="user")
    with serving(*command, **options) as output:
        web = json.loads(output.readline())
        url = web["url"].rstrip("/") + "/api/v1/jobs"
        jobs = old.sh(f"wget -q -O - --header 'Authorization: Bearer {web['token']}' {url}")
        assert '"running"' in jobs


def test_root_runs_two_hosts_from_a_folder_that_only_root_can_read(bare, tarball):
    bare.unpack(tarball, "/root/kuntur")
    common = "CONDOR_HOST=127.0.0.1 NETWORK_INTERFACE=127.0.0.1 UID_DOMAIN=localhost TRUST_UID_DOMAIN=true"
    bare.sh(f"""
        mkdir /etc/kuntur /etc/node
        printf '%s\\n' {common} 'DAEMON_LIST=MASTER COLLECTOR NEGOTIATOR SCHEDD' >/etc/kuntur/kuntur.conf
        condor_master
        export CONDOR_CONFIG=/etc/node/config
        printf '%s\\n' {common} 'DAEMON_LIST=MASTER STARTD' NETWORK_HOSTNAME=node LOCAL_DIR=/var/node \\
            SEC_PASSWORD_DIRECTORY=$(env -u CONDOR_CONFIG condor_config_val SEC_PASSWORD_DIRECTORY) >$CONDOR_CONFIG
        condor_master
    """)
    bare.unpack(tarball, "/opt/kuntur")  # for the user's commands
    assert bare.sh(WORKFLOW, user="user").split() == ["one", "user", "user"]
    assert bare.sh("condor_history -constraint 'JobUniverse == 5' -af LastRemoteHost").count("@node") == 2
    assert "/var/node/spool/programs/libssl.so.3" in bare.sh("cat /proc/$(pidof kuntur-execute)/maps")
    eventually(lambda: bare.sh("condor_status -master -af Machine").split().count("node"))


@pytest.mark.parametrize("store", ["pki/ca-trust/extracted/pem/tls-ca-bundle.pem", "ssl/certs/ca-certificates.crt"])
def test_https_trusts_the_hosts_authorities(old, tmp_path, store):
    for name in ("trusted", "unknown"):
        run(*f"openssl req -x509 -newkey ed25519 -nodes -keyout {name}.key -out {name}.pem".split(),
            "-subj", "/CN=test", "-addext", "subjectAltName=DNS:localhost", cwd=tmp_path)
    (tmp_path / "page").write_text("fetched\n")
    run("install", "-D", "-m", "644", tmp_path / "trusted.pem", old.root / "etc" / store)
    for name, port, expected in (("trusted", 4431, "fetched"), ("unknown", 4432, "certificate")):
        server = f"openssl s_server -WWW -accept 127.0.0.1:{port} -cert {name}.pem -key {name}.key"
        with serving("nsenter", f"--target={old.first}", "--net", *server.split(), cwd=tmp_path) as output:
            assert "ACCEPT\n" in output
            assert expected in old.sh(f"""
                echo '[Url = "https://localhost:{port}/page"; LocalFileName = "page"]' >request
                '{old.prefix}/libexec/kuntur/kuntur-curl' -infile request -outfile {name} && cat page || cat {name}
            """, user="user")


@pytest.mark.parametrize("terminals", ["usr/share/terminfo", "lib/terminfo"])
def test_top_knows_the_hosts_terminals(old, terminals):
    run("install", "-D", "-m", "644", "/lib/terminfo/x/xterm", old.root / terminals / "x/xterm")
    old.sh("kuntur up", user="user")
    ours, theirs = os.openpty()
    command, options = old.start("TERM=xterm LINES=24 COLUMNS=100 exec kuntur top", user="user")
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, **options) as top:
        os.close(theirs)
        with open(ours, "r+b", buffering=0) as terminal:
            first = terminal.read(1000)
            assert first.startswith(b"\x1b["), first
            terminal.write(b"q")
            assert top.wait(60) == 0
