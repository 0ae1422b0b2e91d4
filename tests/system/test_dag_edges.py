"""Workflows that end in unusual ways, or run in unusual pools."""

import signal

import pytest

from harness import send_signal
from workflows import NODE, engine, gate, open_gate, outcome, queued, start

FINAL = "FINAL last node.sub\nSCRIPT PRE last note 0 $DAG_STATUS $FAILED_COUNT\n"


def test_a_halt_during_the_last_node_does_not_keep_the_final_node_from_running(pool):
    gate(pool, "a")
    dag = start(pool, "JOB a node.sub\n" + FINAL)
    pool.eventually(lambda: pool.lines_of("ran"), ["a"])
    pool.write("flow.dag.halt", "")
    open_gate(pool, "a")
    assert outcome(pool, dag)["ExitCode"] == 0
    assert (pool.lines_of("ran"), pool.lines_of("notes")) == (["a", "last"], ["6 0"])


def test_a_final_node_that_succeeds_leaves_the_failures_to_be_rescued(pool):
    text = 'JOB a node.sub\nJOB b node.sub\nPARENT a CHILD b\n' + FINAL
    ad = outcome(pool, start(pool, text + 'VARS b codes="3"\n'))
    assert (ad["ExitCode"], ad["DAG_Status"]) == (0, 2)
    assert outcome(pool, start(pool, text))["DAG_Status"] == 0
    assert pool.lines_of("ran") == ["a", "b", "last", "b", "last"]
    assert not pool.path("flow.dag.rescue002").exists()


@pytest.mark.parametrize("ending, final_code, told, exit_code", [("RETURN 0", 0, "0 1", 0), ("", 5, "3 1", 1)])
def test_the_final_node_hears_of_an_abort_and_has_the_last_word(pool, ending, final_code, told, exit_code):
    gate(pool, "slow")
    dag = start(pool, f'JOB slow node.sub\nJOB a node.sub\nVARS a codes="7"\nABORT-DAG-ON a 7 {ending}\n'
                      f'{FINAL}VARS last codes="{final_code}"\n')
    assert (outcome(pool, dag)["ExitCode"], pool.lines_of("notes")) == (exit_code, [told])


def test_jobs_that_are_removed_with_their_dag_have_not_failed(pool):
    dag = start(pool, 'JOB a node.sub\nVARS a hold="true"\nRETRY a 1\n' + FINAL)
    pool.eventually(lambda: queued(pool), ["a"])
    pool.run("condor_rm", f"{dag}.0")
    assert (outcome(pool, dag)["JobStatus"], pool.lines_of("notes")) == (3, ["4 0"])


def test_a_held_job_counts_against_the_limit_on_idle_ones(pool):
    dag = start(pool, 'JOB a node.sub\nJOB b node.sub\nVARS ALL_NODES hold="true"\n', "-maxidle", "1")
    for node in "ab":
        pool.eventually(lambda: queued(pool, "JobStatus"), [f"{node} 5"])
        pool.run("condor_release", "-constraint", f'DAGNodeName == "{node}"')
    assert outcome(pool, dag)["ExitCode"] == 0


def test_a_description_without_a_queue_statement_makes_one_job(pool):
    pool.write("bare.sub", NODE[:NODE.index("queue")])
    assert outcome(pool, start(pool, "JOB a bare.sub\n"))["ExitCode"] == 0
    assert pool.lines_of("ran") == ["a"]


def test_kept_output_says_how_its_script_ended(pool):
    pool.script("dies", "kill -9 $$\n")
    outcome(pool, start(pool, """
        JOB a node.sub
        SCRIPT DEBUG kept ALL PRE a note 0
        SCRIPT DEBUG kept ALL POST a dies
        """))
    assert [line.split()[3] for line in pool.lines_of("kept")] == ["ExitCode=0", "Signal=9"]


@pytest.mark.parametrize("blow", ["engine", "fast", "graceful", "master"])
def test_a_script_never_runs_beside_its_repetition(pool, blow):
    pool.script("pre", 'exec 3>lock\nflock -w 3 3 || echo twice >>notes\necho pre >>notes\n'
                       'while [ -e gate.pre ]; do sleep 0.02; done\n')
    gate(pool, "pre", "b")
    dag = start(pool, "JOB a node.sub\nSCRIPT PRE a pre\nJOB b node.sub\nJOB c node.sub\nPARENT a b CHILD c\n")
    pool.eventually(lambda: (pool.lines_of("notes"), pool.lines_of("ran")), (["pre"], ["b"]))
    if blow == "engine":
        send_signal(engine(pool), signal.SIGKILL)
    else:
        if blow == "graceful":
            open_gate(pool, "b")
        pool.main.stop({"fast": signal.SIGQUIT, "graceful": signal.SIGTERM, "master": signal.SIGKILL}[blow])
        pool.start()
    if blow != "master":
        pool.eventually(lambda: pool.lines_of("notes")[1:])
    open_gate(pool, "pre", *([] if blow == "graceful" else ["b"]))
    assert (outcome(pool, dag)["ExitCode"], set(pool.lines_of("notes"))) == (0, {"pre"})
    assert sorted(ad["DAGNodeName"] for ad in pool.history("-constraint", "DAGManJobId > 0")) == ["a", "b", "c"]


def test_a_removed_dags_final_node_outlasts_the_access_point(pool):
    gate(pool, "a", "last")
    dag = start(pool, "JOB a node.sub\n" + FINAL + "SCRIPT POST last note 0 $RETURN\n")
    pool.eventually(lambda: pool.lines_of("ran"), ["a"])
    pool.run("condor_rm", f"{dag}.0")
    pool.eventually(lambda: pool.lines_of("ran"), ["a", "last"])
    pool.restart("access")
    pool.eventually(lambda: pool.read("flow.dag.dagman.out").count("Waiting for the access point"))
    open_gate(pool, "last")
    assert (outcome(pool, dag)["JobStatus"], pool.lines_of("notes")) == (3, ["4 0", "0"])


def test_a_dag_is_its_owners_alone(cluster):
    alice, bob = cluster.alice, cluster.bob
    gate(alice, "a")
    alice.script("who", "id -un >>notes\n")
    dag = start(alice, "JOB a node.sub\nSCRIPT PRE a who\nJOB b node.sub\nPARENT a CHILD b\n")
    alice.eventually(lambda: queued(alice, "Owner", "JobSubmitMethod", "JobStatus"), ["a alice 1 2"])
    bob.wait_done(bob.submit(f'executable = /bin/false\n+DAGManJobId = {dag}\n+DAGNodeName = "a"\nqueue'))
    assert "owner" in bob.refused("kuntur", "dag", "status", dag)
    bob.refused("condor_qedit", f"{dag}.0", "DAGMan_MaxJobs", "1")
    bob.write("own.dag", "JOB a none.sub NOOP\n")
    bob.refused("condor_dagman", "-Dag", "own.dag", env={"CONDOR_ID": f"{dag}.0"})
    open_gate(alice, "a")
    assert outcome(alice, dag)["ExitCode"] == 0
    assert (alice.lines_of("notes"), alice.lines_of("ran")) == (["alice"], ["a", "b"])
    assert {file.owner() for file in alice.dir.iterdir()} == {"alice"}
