"""condor_wait, on event logs that the tests write."""

import pytest

from harness import PATIENCE


def event(number, job, text):
    return f"{number:03} ({job}.000) 2031-01-25 09:00:00 {text}\n...\n"


def submitted(*jobs):
    return "".join(event(0, job, "Job submitted from host: <127.0.0.1:9618>") for job in jobs)


def ended(job):
    return event(5, job, "Job terminated.\n\t(1) Normal termination (return value 0)")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_it_waits_only_for_the_jobs_asked_for(workspace, newline):
    text = submitted("001.000", "002.000", "002.001") + ended("001.000") + event(9, "002.001", "Job was aborted.")
    workspace.write("log", text.replace("\n", newline))
    for jobs in "1", "2.1":
        assert workspace.lines("condor_wait", "log", jobs) == ["All jobs done."]
    assert "(2) done" in workspace.run("condor_wait", "-num", "2", "log").stdout
    assert "Time expired." in workspace.refused("condor_wait", "-wait", "0", "log", "2")


def test_it_follows_a_log_that_grows_in_pieces(workspace):
    workspace.write("log", submitted("001.000") + ended("001.000")[:20])
    with workspace.spawn("condor_wait", "-status", "log") as waiter:
        assert waiter.stdout.readline() == "1.0.0 submitted\n"
        with workspace.path("log").open("a") as log:
            log.write(ended("001.000")[20:])
        assert waiter.communicate(timeout=PATIENCE)[0] == "1.0.0 completed\nAll jobs done.\n"
    assert waiter.returncode == 0


def test_a_missing_log_is_named(workspace):
    assert "absent.log" in workspace.refused("condor_wait", "absent.log")
