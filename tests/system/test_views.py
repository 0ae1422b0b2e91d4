"""condor_q, condor_status and condor_history, on files of ads and on a running pool."""

import os
import pty
import re
import signal
import termios

import pytest

from jobs import HELD_JOB, SLEEPER
from listings import ads, job, rows, squeezed


@pytest.mark.parametrize("form", ["long", "json", "jsonl", "xml", "new"])
def test_each_form_of_output_reads_back(workspace, form):
    workspace.write("jobs", ads(job(2, Note='a "b" <c>'), job(1, 10), job(1, 9)))
    workspace.write("again", workspace.run("condor_q", "-jobads", "jobs", f"-long:{form}").stdout.encode())
    for option in "-jobads", f"-jobads:{form}":
        listed = workspace.lines("condor_q", option, "again", "-af:j", "Note")
        assert listed == ["1.9 undefined", "1.10 undefined", '2.0 a "b" <c>']


def test_a_dag_is_one_batch_and_a_tree(workspace):
    dag = job(1, JobUniverse=7, JobBatchName="flow", DAG_NodesTotal=5, DAG_NodesDone=3)
    inner = job(3, JobUniverse=7, DAGManJobId=1, DAGNodeName="sub", DAG_NodesTotal=0)
    workspace.write("jobs", ads(dag, job(2), inner, job(4, DAGManJobId=3, DAGNodeName="leaf")))
    assert rows(workspace, "condor_q", "-jobads", "jobs") == ["ana flow WHEN 3 _ 1 5 4.0", "ana ID: 2 WHEN _ _ 1 _ 2.0"]
    tree = rows(workspace, "condor_q", "-jobads", "jobs", "-nobatch", "-dag")
    assert [row.split()[:2] for row in tree] == [["1.0", "ana"], ["3.0", "|-sub"], ["4.0", "|-leaf"], ["2.0", "ana"]]


def test_a_print_format_marks_what_is_undefined(workspace):
    workspace.write("jobs", ads(job(1)))
    workspace.write("view", "SELECT BARE\nOwner OR ?\nHoldReason WIDTH 4 OR --\n")
    assert squeezed(workspace.lines("condor_q", "-jobads", "jobs", "-pr", "view")) == ["ana ----"]


def test_large_numbers_are_never_cut(workspace):
    workspace.write("jobs", ads(job(1234567, 99999, MemoryUsage=65536)))
    [row] = rows(workspace, "condor_q", "-jobads", "jobs", "-nobatch")
    assert row == "1234567.99999 ana WHEN 0+00:00:00 I 0 65536 fit"


def test_a_table_fits_the_terminal_and_cannot_drive_it(workspace):
    workspace.write("jobs", ads(job(1)) + 'Args = "\033[2J' + "x" * 200 + '"\n')
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 90))
    workspace.run("condor_q", "-jobads", "jobs", "-nobatch", stdout=theirs)
    [row] = [line for line in os.read(ours, 4096).decode().splitlines() if "fit" in line]
    os.close(ours)
    os.close(theirs)
    assert len(row) == 89 and "fit ?[2Jxxx" in row


def test_history_of_a_file_stops_where_it_is_told(workspace):
    workspace.write("past", ads(*(job(n, CompletionDate=100 * n) for n in range(1, 6)), separator="*** banner\n"))

    def listed(*arguments):
        return "".join(workspace.lines("condor_history", "-file", "past", *arguments, "-af", "ClusterId"))

    assert listed() == listed("-limit", "-1") == "54321"
    assert listed("-forwards", "-match", 2) == "12"
    assert listed("-since", "3.0") == listed("-completedsince", 300) == "54"
    assert listed("-scanlimit", 3, "-constraint", "ClusterId != 4") == "53"


def test_a_site_may_replace_a_view(workspace):
    workspace.write("jobs", ads(job(1)))
    workspace.write("site.cpf", "SELECT BARE\nOwner\n")
    command = "condor_q", "-jobads", "jobs", "-nobatch"
    env = {"_CONDOR_Q_DEFAULT_PRINT_FORMAT_FILE": "site.cpf"}
    assert workspace.lines(*command, env=env) == ["ana"]
    assert "SUBMITTED" in workspace.run(*command, "-pr", "!", env=env).stdout


@pytest.mark.parametrize("disposition", [signal.SIG_DFL, signal.SIG_IGN])
def test_a_closed_pipe_ends_quietly(workspace, disposition):
    workspace.write("jobs", ads(*(job(1, n) for n in range(5000))))
    prepare = {"preexec_fn": lambda: signal.signal(signal.SIGPIPE, disposition)}
    result = workspace.run("sh", "-c", "condor_q -jobads jobs -long | head -1", **prepare)
    assert (result.stdout, result.stderr) == ("ClusterId = 1\n", "")


def test_a_full_disk_is_a_failure(workspace):
    workspace.write("jobs", ads(job(1)))
    assert "cannot write" in workspace.refused("sh", "-c", "condor_q -jobads jobs >/dev/full")


@pytest.mark.parametrize(
    "command, said",
    [
        (["condor_q", "-nobach"], "unrecognized argument -nobach: did you mean -nobatch?"),
        (["condor_q", "-grid"], "-grid is not supported"),
        (["condor_q", "-constraint", "Owner == "], "-constraint 'Owner == '"),
        (["condor_q", "-af", "-long"], "-af requires EXPR"),
        (["condor_q", "-run", "-hold"], "incompatible"),
        (["condor_q", "-jobads", "absent.ads"], "absent.ads"),
        (["condor_status", "-schedd", "-master"], "contradicts"),
        (["condor_status", "-json", "-xml"], "only one"),
        (["condor_history", "-limit", "many"], "whole number"),
        (["condor_history", "-format", "%n", "Owner"], "format '%n'"),
    ],
)
def test_bad_command_lines_are_explained(workspace, command, said):
    assert said in workspace.refused(*command)


def test_views_of_the_queue(pool):
    pool.submit(SLEEPER + "batch_name = sweep\nqueue 2")
    pool.submit(SLEEPER + "requirements = false\nqueue 500")
    pool.wait_status(1, 2)
    pool.run("condor_hold", "-reason", "no input", "2.7")
    pool.run("condor_rm", "2.0")
    me = pool.user
    batches = [f"{me} sweep WHEN _ 2 _ _ 2 1.0-1", f"{me} ID: 2 WHEN 1 _ 498 1 500 2.1-499"]
    pool.eventually(lambda: rows(pool, "condor_q"), batches)
    assert rows(pool, "condor_q", "-global") == batches
    assert rows(pool, "condor_q", "-hold") == [f"2.7 {me} WHEN 1/0 no input (by user {me})"]
    assert [row.endswith("@main") for row in rows(pool, "condor_q", "-run")] == [True, True]
    assert len(rows(pool, "condor_q", "-idle", "-limit", 3)) == 3
    totals = "Total for query: 501 jobs; 0 completed, 0 removed, 498 idle, 2 running, 1 held, 0 suspended"
    assert totals in squeezed(pool.lines("condor_q", "-totals"))


def test_columns_bring_what_they_refer_to_and_the_clock(pool):
    pool.submit(HELD_JOB + "+Half = Whole / 2\n+Whole = 10 * ProcId\nqueue 2")
    assert pool.lines("condor_q", "-af", "Half", 'eval(strcat("Wh", "ole"))') == ["0 0", "5 10"]
    assert pool.lines("condor_q", "-constraint", "ServerTime >= QDate", "-af", "ServerTime >= QDate") == ["true"] * 2
    assert pool.lines("condor_q", "-af", "1") == ["1", "1"]
    assert pool.jobs("-attributes", "ProcId") == [{"ProcId": 0}, {"ProcId": 1}]


def test_views_of_the_pool(pool):
    pool.submit(SLEEPER + "request_memory = 1024\nqueue 2")
    pool.eventually(lambda: pool.lines("condor_status", "-claimed", "-af", "Activity"), ["Busy", "Busy"])
    assert pool.lines("condor_status", "main", "-af", "Name") == ["slot1@main", "slot1_1@main", "slot1_2@main"]
    assert pool.lines("condor_status", "-avail", "-af", "MyCurrentTime >= EnteredCurrentState") == ["true"]
    assert squeezed(pool.lines("condor_status", "-total"))[-1] == "Total 3 0 2 1 0 0 0 0 0"
    assert rows(pool, "condor_status", "-compact")[0].split()[2:4] == ["2", "4"]
    pool.eventually(lambda: squeezed(pool.lines("condor_status", "-schedd"))[-1], "Total 2 0 0")


def test_history_of_the_pool(pool):
    for code in 0, 3:
        pool.wait_done(pool.submit(f"executable = /bin/sh\narguments = \"-c 'exit {code}'\"\nqueue"))
    assert pool.lines("condor_history", "-af:j", "ExitCode") == ["2.0 3", "1.0 0"]
    assert pool.lines("condor_history", "-since", 1, "-af", "ClusterId") == ["2"]
    [row] = rows(pool, "condor_history", 2)
    assert re.fullmatch(rf"2\.0 {pool.user} WHEN 0\+00:00:\d\d C WHEN sh -c exit' '3", row)


def test_a_master_tells_its_hosts_size(pool):
    detected = " ".join(pool.lines("condor_config_val", "DETECTED_CPUS", "DETECTED_MEMORY"))
    pool.eventually(lambda: pool.lines("condor_status", "-master", "-af", "DetectedCpus", "DetectedMemory"), [detected])
