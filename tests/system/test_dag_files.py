"""The files that a DAG writes, starting again from them, and `kuntur dag`."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from harness import eventually

FAILED, UNFINISHED = 2, 3


@pytest.fixture
def work(pool):
    """A node notes that it ran, and fails while a file named after it exists."""
    pool.script("node.sh", """\
        echo "$1" >>ran
        [ ! -e "$1.fails" ] || { cat "$1.fails" >&2; exit 3; }
        """)
    pool.write("node.sub", """\
        executable = node.sh
        arguments = $(JOB)
        error = $(JOB).err
        should_transfer_files = NO
        +pegasus_site = "local"
        queue
        """)
    return pool


def chain(*names):
    return "".join(f"JOB {name} node.sub\n" for name in names) + "".join(
        f"PARENT {parent} CHILD {child}\n" for parent, child in zip(names, names[1:]))


def start(pool, *arguments):
    return int(re.search(r"cluster (\d+)", pool.run("condor_submit_dag", *arguments).stdout)[1])


def finish(pool, *arguments):
    """Returns the DAG's exit code, and the nodes that ran."""
    pool.write("ran", "")
    code = pool.wait_done(start(pool, *arguments))[0]["ExitCode"]
    return code, pool.read("ran").split()


def status(pool, *arguments):
    return pool.run("kuntur", "dag", "status", *arguments, check=False)


def test_the_files_of_a_run(work):
    work.write("a.dag", chain("A", "B") + """\
JOB N node.sub NOOP
JOB S node.sub
SCRIPT POST A /bin/true
SCRIPT PRE S /bin/false
PRE_SKIP S 1
NODE_STATUS_FILE status
JOBSTATE_LOG jobstate
DOT a.dot UPDATE
""")
    assert finish(work, "a.dag") == (0, ["A", "B"])
    narrative = work.read("a.dag.dagman.out")
    assert all(re.match(r"\d\d/\d\d/\d\d \d\d:\d\d:\d\d ", line) for line in narrative.splitlines())
    assert "Of 4 nodes total:" in narrative and "All jobs Completed!" in narrative
    assert narrative.endswith("EXITING WITH STATUS 0\n")
    metrics = json.loads(work.read("a.dag.metrics"))
    assert (metrics["nodes_succeeded"], metrics["exitcode"], metrics["dagman_id"]) == (4, 0, "1")
    assert re.findall(r"(?:Dag|Node)Status = (\d)", work.read("status")) == ["5"] * 5
    assert work.read("a.dot").count("(Done)") == 4
    assert [line.split()[2] for line in work.read("jobstate").splitlines() if re.search(" A .* local ", line)] == [
        "SUBMIT", "EXECUTE", "JOB_TERMINATED", "JOB_SUCCESS",
        "POST_SCRIPT_STARTED", "POST_SCRIPT_TERMINATED", "POST_SCRIPT_SUCCESS"]
    assert {"016", "034"} <= set(re.findall(r"^(\d{3}) \(", work.read("a.dag.nodes.log"), re.M))
    work.run("condor_wait", "a.dag.nodes.log")


def test_starting_from_rescue_and_save_files(work):
    work.write("a.dag", chain("A", "B", "C") + "SAVE_POINT_FILE B b.save\n")
    work.write("B.fails", "")
    work.write("C.fails", "")
    assert finish(work, "a.dag") == (1, ["A", "B"])
    work.path("B.fails").unlink()
    assert finish(work, "a.dag") == (1, ["B", "C"])
    assert re.findall(r"^DONE (.*)", work.read("a.dag.rescue002"), re.M) == ["A", "B"]
    work.path("C.fails").unlink()
    assert finish(work, "-DoRescueFrom", "1", "a.dag") == (0, ["B", "C"])
    assert work.path("a.dag.rescue002.old").exists()
    assert finish(work, "-force", "a.dag") == (0, ["A", "B", "C"])
    assert finish(work, "-load_save", "b.save", "a.dag") == (0, ["B", "C"])


def test_recovery_from_the_log(work):
    work.write("a.dag", chain("A", "P", "B") + "SCRIPT POST P /bin/true\n")
    work.write("P.fails", "")
    work.write("B.fails", "")
    assert finish(work, "a.dag") == (1, ["A", "P", "B"])
    for name in ("a.dag.rescue001", "B.fails"):
        work.path(name).unlink()
    assert finish(work, "-DoRecovery", "-update_submit", "a.dag") == (0, ["B"])


def test_status_finds_the_cause_inside_a_sub_dag(work):
    work.write("outer.dag", "SUBDAG EXTERNAL inner inner.dag\nJOB last node.sub\nPARENT inner CHILD last\n")
    work.write("inner.dag", chain("A", "B"))
    work.write("B.fails", b"early\n" * 1000 + b"\xff\n\x1b[2Jcaf\xc3\xa9 is closed\r\n")
    finish(work, "outer.dag")
    shown = status(work)
    assert shown.returncode == FAILED
    assert "Node B failed with exit code 3" in shown.stdout and "[2Jcafé is closed\n" in shown.stdout
    assert "\x1b" not in shown.stdout and len(shown.stdout.splitlines()) < 25
    assert status(work, "1").stdout == status(work, work.path("outer.dag")).stdout == shown.stdout

    [outer] = json.loads(status(work, "--json").stdout)
    assert (outer["state"], outer["nodes"]["futile"]) == ("failed", 1)
    [failure] = outer["failed"][0]["subdag"]["failed"]
    assert (failure["node"], failure["exit_code"], failure["stderr"][-1]) == ("B", 3, " [2Jcafé is closed")
    assert json.loads(work.read("inner.dag.metrics"))["parent_dagman_id"] == "1"

    screen, terminal = pty.openpty()
    work.spawn("kuntur", "dag", "status", stdout=terminal, env={"NO_COLOR": None}).wait()
    assert os.read(screen, 4096).startswith(b"\x1b[1;31mDAG 1")
    os.close(screen)
    os.close(terminal)


def test_status_of_a_running_dag(work):
    work.write("a.dag", chain("A", "B") + 'VARS B hold="true"\n')
    dag = start(work, "a.dag")
    eventually(lambda: "Node B is held (job 3.0)" in status(work).stdout)
    shown = status(work, "a.dag")
    assert shown.returncode == UNFINISHED and "1 of 2 nodes done, 1 in the queue" in shown.stdout
    assert work.jobs("3")[0]["HoldReason"] in shown.stdout
    assert "is not a DAG" in work.refused("kuntur", "dag", "status", "3")
    work.run("condor_release", "3")
    work.wait_done(dag)
    assert status(work).returncode == 0


def test_status_stays_short(work):
    work.write("a.dag", "".join(f"JOB N{i} node.sub\n" for i in range(40)) + "SCRIPT PRE ALL_NODES /bin/false\n")
    finish(work, "a.dag")
    assert "and 35 more failed nodes" in status(work).stdout
    assert status(work, "--all").stdout.count("failed with exit code 1") == 40


def test_status_refuses_what_is_not_there(work):
    assert "you have no DAG" in work.refused("kuntur", "dag", "status")
    assert "no job 9" in work.refused("kuntur", "dag", "status", "9")
    assert "no run of 'a.dag'" in work.refused("kuntur", "dag", "status", "a.dag")
    assert "kuntur dag graph" in work.refused("kuntur", "dag")


def test_graph_before_and_after_a_run(work):
    work.write("a.dag", chain("A", "B", "C"))
    assert work.run("kuntur", "dag", "graph", "a.dag").stdout.count("(I)") == 3
    work.write("B.fails", "")
    finish(work, "a.dag")
    drawn = work.run("kuntur", "dag", "graph", "a.dag").stdout
    assert re.findall(r'fillcolor=(\w+) label="(\w)', drawn) == [
        ("palegreen", "A"), ("salmon", "B"), ("lightgrey", "C")]


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_graphviz_shows_odd_names_as_they_are(workspace):
    names = ["a\\N", "b&lt;", "<c>", "dé"]
    workspace.write("a.dag", "".join(f"JOB {name} s\n" for name in names) + "PARENT {} {} CHILD {} {}\n".format(*names))
    drawn = workspace.run("kuntur", "dag", "graph", "a.dag",
                          env={"_CONDOR_DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS": "true"}).stdout
    graph = json.loads(subprocess.check_output(["dot", "-Tjson"], input=drawn, text=True))
    labels = [step["text"] for node in graph["objects"] for step in node.get("_ldraw_", []) if "text" in step]
    assert labels == [f"{name} (I)" for name in names]
    assert (len(graph["objects"]), len(graph["edges"])) == (5, 4)
