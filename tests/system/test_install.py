"""What `cmake --install` and the Debian packages deliver, used away from the build."""

import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("KUNTUR_BIN", SOURCE / "build" / "bin")).resolve().parent

pytestmark = pytest.mark.skipif(not (BUILD / "CMakeCache.txt").exists(), reason="needs the build's folder")


def run(*command, **variables):
    result = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, umask=0o022)
    assert result.returncode == 0, result.stdout + result.stderr
    return result


def install(workspace, *components):
    """Leaves the prefix as the only place where the workspace finds commands."""
    prefix = workspace.root / "prefix"
    for component in components:
        run("cmake", "--install", BUILD, "--prefix", prefix, "--component", component)
    shutil.rmtree(workspace.bin, ignore_errors=True)
    workspace.env["PATH"] = f"{prefix}/bin:/usr/bin:/bin"
    return prefix


def cached(name):
    return re.search(rf"^{name}:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]


def compile_with(prefix, library, source):
    flags = run("pkg-config", "--cflags", "--libs", library, PKG_CONFIG_PATH=f"{prefix}/lib/pkgconfig").stdout
    sanitizers = ["-fsanitize=address,undefined"] if cached("KUNTUR_SANITIZE") == "ON" else []
    program = prefix / source.stem
    run(cached("CMAKE_C_COMPILER"), "-Wall", "-Werror", *sanitizers, source, *shlex.split(flags), "-o", program)
    return program


def wait_for_file(pool, name, text):
    pool.eventually(lambda: pool.path(name).exists() and pool.read(name), text)


def test_jobs_and_dags_run_without_the_condor_links(stopped_pool):
    pool = stopped_pool
    prefix = install(pool, "kuntur")
    assert os.listdir(prefix / "bin") == ["kuntur"]
    pool.run("kuntur", "up")
    assert pool.lines("kuntur", "run", "--", "echo", "hello") == ["hello"]
    pool.write("node.sub", "executable = /bin/echo\narguments = $(JOB)\noutput = $(JOB).out\nqueue\n")
    pool.write("flow.dag", "JOB a node.sub\nJOB b node.sub\nPARENT a CHILD b\n")
    pool.run("kuntur", "submit_dag", "flow.dag")
    pool.eventually(lambda: pool.lines("kuntur", "q", "-af", "ClusterId"), [])
    pool.run("kuntur", "dag", "status", "flow.dag")
    assert pool.read("b.out") == "b\n"


def test_programs_link_against_the_libraries(stopped_pool):
    pool = stopped_pool
    prefix = install(pool, "kuntur", "condor", "dev")
    pool.start()
    program = compile_with(prefix, "kuntur-client", prefix / "share/doc/kuntur/examples/submit.c")
    pool.write("job.sub", "executable = /bin/echo\narguments = linked\noutput = out\nqueue\n")
    (job,) = pool.wait_done(int(pool.run(program, "job.sub").stdout))
    assert (job["ExitCode"], pool.read("out")) == (0, "linked\n")

    source = pool.write("ad.c", """\
        #include <classad/eval.h>
        int main(void)
        {
            AUTO_AD struct classad *ad = classad_new(NULL);
            classad_set_int(ad, ATTR("Cpus"), 7);
            return (int)classad_get_int(ad, ATTR("cpus"), 0);
        }
        """)
    assert pool.run(compile_with(prefix, "kuntur-classad", source), check=False).returncode == 7


def test_an_upgrade_in_place_leaves_a_job_running(stopped_pool):
    pool = stopped_pool
    prefix = install(pool, "kuntur", "condor")
    start, reload = [prefix / "bin/kuntur", "master", "-foreground"], [prefix / "bin/kuntur", "restart"]
    with pool.spawn(*start, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as service:
        try:
            pool.eventually(lambda: pool.run("condor_q", check=False).returncode, 0)
            pool.script("job", f"cd {pool.dir}; echo start >>starts; until test -e go; do sleep 0.1; done")
            cluster = pool.submit("executable = job\nqueue")
            wait_for_file(pool, "starts", "start\n")
            pool.wait_status(cluster, 2)
            shutil.rmtree(prefix / "libexec")
            install(pool, "kuntur")
            assert not pool.pids("execute")  # its program is now a deleted one
            pool.run(*reload)
            assert pool.pid("execute") and pool.pid("master") == service.pid
            pool.write("go", "")
            (job,) = pool.wait_done(cluster)
            assert (job["ExitCode"], pool.read("starts")) == (0, "start\n")
        finally:
            service.terminate()
    assert service.returncode == 0


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd's tools")
def test_systemd_accepts_the_unit_and_the_account(workspace):
    prefix = install(workspace, "kuntur")
    assert "kuntur" not in run("systemd-analyze", "verify", "--man=no", *prefix.glob("lib/systemd/system/*")).stderr
    root = workspace.mkdir("root/etc").parent
    run("systemd-sysusers", f"--root={root}", prefix / "lib/sysusers.d/kuntur.conf")
    assert (root / "etc/passwd").read_text().startswith("kuntur:")


def test_man_pages_and_completion_follow_the_help(workspace):
    prefix = install(workspace, "kuntur", "condor")
    for page in "kuntur", "kuntur-rm", "condor_rm":
        shown = run("groff", "-man", "-ww", "-Tascii", "-P-cbou", prefix / f"share/man/man1/{page}.1")
        assert not shown.stderr
        assert all(line in shown.stdout for line in workspace.lines(*page.split("-"), "-help"))

    def complete(*words):
        script = '. "$0/$1"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); complete -p "$1" >&2 && _kuntur'
        folder = prefix / "share/bash-completion/completions"
        return workspace.run("bash", "-c", script + '; echo "${COMPREPLY[@]}"', folder, *words).stdout.split()

    assert complete("kuntur", "subm") == ["submit", "submit_dag"]
    assert complete("kuntur", "rm", "--forc") == ["--forcex"]
    assert complete("condor_rm", "-forc") == ["-forcex"]
    assert complete("kuntur", "submit", "jo") == []


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="needs Debian's dpkg-dev")
def test_the_debian_packages_unpack_to_a_working_pool(stopped_pool):
    pool = stopped_pool
    run(SOURCE / "scripts/package-deb", BUILD, pool.root / "packages")
    packages = {file.name.split("_")[0]: file for file in (pool.root / "packages").iterdir()}
    assert set(packages) == {"kuntur", "kuntur-condor", "libkuntur-dev"}
    assert "libssl3" in run("dpkg-deb", "--field", packages["kuntur"], "Depends").stdout
    prefix = install(pool)
    for package in packages.values():
        run("dpkg-deb", "--extract", package, pool.root / "tree")
    (pool.root / "tree/usr").rename(prefix)
    assert 'ExecStart="/usr/bin/kuntur"' in (prefix / "lib/systemd/system/kuntur.service").read_text()
    pool.start()
    assert pool.lines("condor_run", "echo packed") == ["packed"]
