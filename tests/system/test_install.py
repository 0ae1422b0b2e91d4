"""What `cmake --install` delivers, used away from the build. tests/packages tries the packages."""

import contextlib
import os
import re
import select
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from harness import PATIENCE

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
    descriptions = prefix / cached("CMAKE_INSTALL_LIBDIR") / "pkgconfig"
    flags = run("pkg-config", "--cflags", "--libs", library, PKG_CONFIG_PATH=descriptions).stdout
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
    program = compile_with(prefix, "kuntur-client", prefix / "share/kuntur/examples/library/submit.c")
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

    headers = "".join(f'#include "{header}"\n' for header in sorted(prefix.glob("include/kuntur/**/*.h")))
    compile_with(prefix, "kuntur-client", pool.write("all.c", headers + "int main(void) { return 0; }\n"))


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


def test_a_moved_prefix_has_no_broken_link(workspace):
    moved = install(workspace, "kuntur", "condor", "dev").rename(workspace.root / "moved")
    assert run("find", "-L", moved, "-type", "l").stdout == ""


def test_man_pages_have_every_word_of_the_help(workspace):
    prefix = install(workspace, "kuntur", "condor")
    pages = prefix / "share/man/man1"
    assert set(os.listdir(prefix / "bin")) <= {page.stem for page in pages.iterdir()}
    assert not run("groff", "-man", "-ww", "-z", "-Tascii", *pages.iterdir()).stderr
    for page in "kuntur-dag", "kuntur-status", "condor_rm", "condor_chirp":
        shown = run("groff", "-man", "-Tascii", "-rLL=500n", "-P-cbou", pages / f"{page}.1").stdout
        assert set(workspace.run(*page.split("-"), "-help").stdout.split()) - set(shown.split()) <= {"Usage:"}
    assert "\\fB\\&\\-constraint EXPR\\fR\n\\&Jobs of which this is true\n" in (pages / "condor_rm.1").read_text()


SHELLS = {
    "bash": (["--norc"], "XDG_DATA_DIRS={}/share; . /usr/share/bash-completion/bash_completion"),
    "zsh": (["-f"], "fpath+=({}/share/zsh/site-functions); bindkey -e; autoload compinit; compinit -u -D"),
}
COMPLETIONS = {
    "kuntur submit_": "kuntur submit_dag",
    "kuntur rm 7 --forc": "kuntur rm 7 --forcex",
    "kuntur dag gr": "kuntur dag graph",
    "kuntur store_cred del": "kuntur store_cred delete",
    "kuntur submit swe": "kuntur submit sweep.sub",
    "kuntur run -- ls -hel": "kuntur run -- ls -hel",
    "condor_config_val -negot": "condor_config_val -negotiator",
    "condor_q -constr": "condor_q -constraint",
    "condor_chirp who": "condor_chirp whoami",
}


@pytest.mark.parametrize("shell", SHELLS)
def test_the_tab_key_completes(workspace, shell):
    if not shutil.which(shell) or not os.path.exists("/usr/share/bash-completion/bash_completion"):
        pytest.skip("needs zsh and bash-completion")
    options, setup = SHELLS[shell]
    setup = setup.format(install(workspace, "kuntur", "condor"))
    workspace.write("sweep.sub", "")
    # Ctrl-A goes back to the start of the completed line.
    keys = "".join(f"{typed}\t\x01echo >>lines \n" for typed in COMPLETIONS)
    ours, theirs = os.openpty()
    with workspace.spawn(shell, *options, "-i", stdin=theirs, stdout=theirs, stderr=theirs, env={"TERM": "vt100"},
                         start_new_session=True) as process, open(ours, "r+b", buffering=0) as terminal:
        os.close(theirs)
        terminal.write(f"{setup}\n{keys}exit\n".encode())
        with contextlib.suppress(OSError):  # which is how a terminal ends
            while select.select([terminal], [], [], PATIENCE)[0] and terminal.read(4096):
                pass
        process.kill()
    assert workspace.read("lines").splitlines() == list(COMPLETIONS.values())
