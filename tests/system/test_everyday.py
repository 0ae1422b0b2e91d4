"""kuntur run, wait, submit --wait, retry and report."""

import json
import os
import pty
import select
import signal

import pytest

from harness import PATIENCE

AWKWARD = ["", "a  b", "it's", '"q"', "$HOME", "$(Cluster)", "$$(Memory)", "$$$(x", "a\nb", "end\\", "ñ", "--", "{}"]
FAILS_UNLESS_FIXED = """
    executable = job.sh
    arguments = $(code)
    output = out.$(Process)
    log = job.log
    +NumSamples = 7
    queue code in 0 3 0 4
    """


@pytest.fixture(params=["shared", "not shared"])
def anywhere(request, stopped_pool):
    if request.param == "not shared":
        stopped_pool.main.configure("STARTD.FILESYSTEM_DOMAIN = elsewhere")
    stopped_pool.start()
    stopped_pool.is_shared = request.param == "shared"
    return stopped_pool


def kuntur(pool, *words, **options):
    return pool.run("kuntur", *words, check=False, **options)


def names(pool):
    return sorted(path.name for path in pool.dir.iterdir())


def test_run_passes_arguments_output_and_status(anywhere):
    result = kuntur(anywhere, "run", "--", "printf", "[%s]", *AWKWARD)
    assert (result.returncode, result.stdout, result.stderr) == (0, "".join(f"[{word}]" for word in AWKWARD), "")
    result = kuntur(anywhere, "run", "sh", "-c", "pwd; echo oops >&2; exit 3")
    assert (result.returncode, result.stderr) == (3, "oops\n")
    assert (result.stdout == f"{anywhere.dir}\n") == anywhere.is_shared
    assert kuntur(anywhere, "run", "--", "sh", "-c", "kill -9 $$").returncode == 128 + 9
    assert kuntur(anywhere, "run", "--", "no-such-program").returncode == 127
    assert names(anywhere) == []


def test_run_takes_its_program_and_input_along(anywhere):
    anywhere.script("tools/copy it", 'cat "$1" >made; echo "$SEED-$SECRET"')
    anywhere.write("data/$(in)", "hello")
    options = ["--cpus", "2", "--memory", "1G", "--env", "SEED", "--input", "data/$(in)"]
    result = kuntur(anywhere, "run", *options, "--", "tools/copy it", "data/$(in)", env={"SEED": 5, "SECRET": "x"})
    assert (result.returncode, result.stdout, anywhere.read("made")) == (0, "5-\n", "hello")
    assert [(job["RequestCpus"], job["RequestMemory"]) for job in anywhere.wait_done(1)] == [(2, 1024)]
    assert kuntur(anywhere, "run", "--", "../tools/copy it", "/dev/null", cwd="data").stdout == "-\n"


def test_run_streams_and_an_interrupt_removes_the_job(anywhere):
    with anywhere.spawn("kuntur", "run", "--", "sh", "-c", "echo early; exec sleep 600") as runner:
        is_streamed = select.select([runner.stdout], [], [], PATIENCE)[0]
        runner.send_signal(signal.SIGINT)
        assert is_streamed and runner.communicate(timeout=PATIENCE)[0] == "early\n"
    assert runner.returncode == 128 + signal.SIGINT
    assert anywhere.wait_done(1)[0]["JobStatus"] == 3
    assert names(anywhere) == []


def test_run_refuses_bad_requests_and_gives_up_a_held_job(pool):
    for words, why in [
        ([], "name a command"),
        (["--memory", "4", "--", "true"], "with its unit"),
        (["--cpus", "0", "--", "true"], "at least 1"),
        (["--each", "/dev/null", "--", "true"], "no lines"),
        (["--append", "on_exit_hold = true", "--", "true"], "is held, and is given up"),
    ]:
        result = kuntur(pool, "run", *words)
        assert result.returncode == 125 and why in result.stderr
    assert names(pool) == []


def test_an_option_may_be_joined_to_its_value(pool):
    options = ["--memory=1G", "--cpus=2", "--append=MY.Note = \"a:b=c\""]
    assert kuntur(pool, "run", *options, "echo", "--colour=no").stdout == "--colour=no\n"
    [job] = pool.wait_done(1)
    assert (job["RequestCpus"], job["RequestMemory"], job["Note"]) == (2, 1024, "a:b=c")
    assert kuntur(pool, "wait", "--wait=600", "1").returncode == 0
    for words, why in [
        (["run", "--json=no", "true"], "takes no value"),
        (["run", "--memory=", "true"], "with its unit"),
        (["run", "--memroy=1G", "true"], "did you mean -memory"),
        (["wait", "--wait=soon", "1"], "whole number"),
    ]:
        result = kuntur(pool, *words)
        assert result.returncode and why in result.stderr


def test_json_keeps_output_that_is_not_utf8(pool):
    result = kuntur(pool, "run", "--json", "--", "printf", r"a\361o\n\0\303\261")
    assert json.loads(result.stdout)["output"] == "a\ufffdo\n\0ñ"


def test_each_runs_every_line_in_order_however_the_file_was_saved(anywhere):
    lines = ["año 1", "#2", "it's {}"]
    for line in lines:
        anywhere.write(line, f"<{line}>")
    anywhere.write("list", ("\ufeff" + "\r\n\r\n".join(lines)).encode())
    result = kuntur(anywhere, "run", "--each", "list", "--input", "{}", "--", "cat", "./{}")
    assert (result.returncode, result.stdout) == (0, "".join(f"<{line}>" for line in lines))

    result = kuntur(anywhere, "run", "--json", "--each", "-", "sh", "-c", "echo $0; exit $0", input="0\n7\n")
    assert result.returncode == 2
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"job": f"2.{proc}", "exit_code": code, "line": str(code), "output": f"{code}\n", "error": ""}
        for proc, code in enumerate([0, 7])
    ]
    assert kuntur(anywhere, "retry", "--wait", 2).returncode == 2
    assert anywhere.read("run-2.1.out") == "7\n"


def test_each_shows_a_bar_on_a_terminal(pool):
    pool.write("list", "0\n600\n")
    screen, terminal = pty.openpty()
    with pool.spawn("kuntur", "run", "--each", "list", "--", "sleep", stderr=terminal) as runner:
        try:
            pool.eventually(lambda: select.select([screen], [], [], 0)[0] and b"#-" in os.read(screen, 65536))
        finally:
            runner.terminate()
    os.close(screen)
    os.close(terminal)
    assert [job["JobStatus"] for job in pool.wait_done(1)] == [4, 3]


def test_waiting_fails_if_a_job_failed(pool):
    pool.script("job.sh", "exit $1")
    pool.write("job.sub", FAILS_UNLESS_FIXED)
    result = kuntur(pool, "submit", "--wait", "job.sub")
    assert result.returncode == 2 and "2 of 4 job(s) failed:\n  1.1 exited with 3\n" in result.stderr
    for target, status in [("1", 2), ("1.0", 0), ("job.log", 2), ("job.log 1.2", 0), ("9", 1), ("job.log 9", 1)]:
        assert kuntur(pool, "wait", *target.split()).returncode == status
    for target in ["1", "job.log"]:
        verdict = json.loads(kuntur(pool, "wait", "--json", target).stdout)
        assert verdict["succeeded"] == 2
        assert verdict["failed"] == [{"job": "1.1", "exit_code": 3}, {"job": "1.3", "exit_code": 4}]
    assert pool.run("condor_wait", "job.log").stdout == "All jobs done.\n"

    pool.write("few.sub", "executable = job.sh\narguments = 3\nsuccess_exit_code = 3\nmax_materialize = 1\nqueue 5")
    result = kuntur(pool, "submit", "--wait", "--json", "few.sub")
    assert (result.returncode, json.loads(result.stdout)["succeeded"]) == (0, 5)


def test_wait_tells_of_a_hold_and_outlasts_a_restart(pool):
    pool.submit("executable = /bin/true\nhold = true\nlog = job.log\nqueue")
    assert [kuntur(pool, "wait", "--wait", 0, target).returncode for target in ("1", "job.log")] == [3, 3]
    assert kuntur(pool, "report", 1).returncode == 3
    with pool.spawn("kuntur", "wait", 1) as waiter:
        assert "1.0 is held" in waiter.stderr.readline()
        pool.restart("access")
        pool.run("condor_rm", 1)
        assert "1.0 was removed" in waiter.communicate(timeout=PATIENCE)[1]
    assert waiter.returncode == 2


def test_retry_queues_only_the_failed_jobs_and_only_once(anywhere):
    anywhere.script("job.sh", "echo first $1; exit $1")
    anywhere.wait_done(anywhere.submit(FAILS_UNLESS_FIXED))
    anywhere.script("job.sh", "echo second $1")
    racers = [anywhere.spawn("kuntur", "retry", 1) for _ in range(2)]
    said = sorted(racer.communicate(timeout=PATIENCE)[0] for racer in racers)
    assert sorted(racer.returncode for racer in racers) == [0, 4]
    assert said[0] == "2 failed job(s) submitted to cluster 2.\n"
    again = anywhere.wait_done(2)
    assert [(job["RetryOfProcId"], job["NumJobStarts"], job["NumSamples"]) for job in again] == [(1, 1, 7), (3, 1, 7)]
    assert [anywhere.read(f"out.{n}") for n in range(4)] == ["first 0\n", "second 3\n", "first 0\n", "second 4\n"]
    assert kuntur(anywhere, "retry", 1).returncode == 4
    assert json.loads(anywhere.run("kuntur", "retry", "--json", 2).stdout)["jobs"] == 0
    assert "no job 9" in anywhere.refused("kuntur", "retry", 9)


def test_retry_refuses_spooled_jobs(pool):
    pool.wait_status(pool.submit("executable = /bin/false\nqueue", "-spool"), 4)
    assert kuntur(pool, "wait", 1).returncode == 2
    assert "spooled" in pool.refused("kuntur", "retry", 1)


def test_report_compares_and_suggests(pool):
    pool.script("job.sh", "head -c 40000000 /dev/zero >big")
    pool.submit("""
        executable = job.sh
        should_transfer_files = YES
        transfer_output_files = ""
        request_cpus = 4
        request_memory = 2GB
        request_disk = 200MB
        queue 2""")
    pool.wait_done(1)
    report = json.loads(pool.run("kuntur", "report", "--json", 1).stdout)
    assert [report[name]["requested"] for name in ("cpus", "memory", "disk")] == [4, 2048, 200]
    assert (report["disk"]["measured"], round(report["disk"]["peak"]), report["disk"]["suggested"]) == (2, 38, 64)
    assert report["memory"]["peak"] < report["memory"]["suggested"] < 2048
    assert report["cpus"]["suggested"] < 4
    assert "  request_disk = 64 MB" in pool.lines("kuntur", "report", 1)
