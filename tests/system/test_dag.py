"""Running workflows: their nodes, scripts and throttles, steering them, and what they outlast."""

import signal

import pytest

from harness import send_signal
from workflows import engine, gate, open_gate, outcome, queued, start


def attributes(pool, dag, *names):
    return pool.lines("condor_q", f"{dag}.0", "-af", *names)[0]


def test_a_post_script_hears_of_each_of_a_nodes_jobs(pool):
    dag = start(pool, """
        JOB many node.sub
        VARS many jobs="4" codes="0303"
        TOLERANCE many 2
        SCRIPT POST many note 0 $RETURN $SUCCESS $JOB_COUNT $EXIT_CODES $EXIT_CODE_COUNTS $EXIT_CODE_LIST $JOBID
        """)
    ad = outcome(pool, dag)
    assert pool.lines_of("notes") == ["0 True 4 0,3 0:2,3:2 0,3,0,3 2.3"]
    assert (ad["ExitCode"], ad["DAG_JobsSubmitted"], ad["DAG_JobsCompleted"]) == (0, 4, 4)


def test_the_first_failed_job_takes_the_rest_of_its_node_with_it(pool):
    pool.write("mixed.sub", "executable = /bin/sh\narguments = \"-c '$(Item)'\"\nqueue from (\nsleep 600\nexit 7\n)")
    dag = start(pool, "JOB a mixed.sub\nSCRIPT POST a note 1 $RETURN $JOB_ABORT_COUNT $EXIT_CODE_LIST\n")
    assert outcome(pool, dag)["ExitCode"] == 1
    assert pool.lines_of("notes") == ["7 1 ,7"]


def test_failure_makes_descendants_futile_but_not_weak_children(pool):
    dag = start(pool, """
        JOB bad node.sub
        JOB weak node.sub
        JOB strong node.sub
        JOB below node.sub
        VARS bad codes="1"
        WEAK PARENT bad CHILD weak
        PARENT bad CHILD strong
        WEAK PARENT strong CHILD below
        """)
    ad = outcome(pool, dag)
    assert pool.lines_of("ran") == ["bad", "weak"]
    assert [ad[f"DAG_{name}"] for name in ("Status", "NodesDone", "NodesFailed", "NodesFutile")] == [2, 1, 1, 2]


def test_scripts_skip_defer_and_keep_their_output(pool):
    pool.script("shy", "echo said\n[ -e asked ] || { touch asked; exit 9; }\n")
    dag = start(pool, """
        JOB skipped node.sub
        SCRIPT PRE skipped note 4 pre
        SCRIPT POST skipped note 1 post
        PRE_SKIP skipped 4
        JOB late node.sub
        SCRIPT DEFER 9 0 DEBUG shy.out ALL PRE late shy
        """)
    assert outcome(pool, dag)["ExitCode"] == 0
    assert (pool.lines_of("ran"), pool.lines_of("notes")) == (["late"], ["pre"])
    assert pool.lines_of("shy.out").count("said") == 2


@pytest.mark.config("DAGMAN_MAX_SUBMIT_ATTEMPTS = 2\nSUBMIT_REQUIREMENT_NAMES = NAME\n"
                    'SUBMIT_REQUIREMENT_NAME = DAGNodeName =!= "refused"')
def test_a_node_that_cannot_be_submitted_fails_alone(pool):
    dag = start(pool, """
        JOB a node.sub
        JOB refused node.sub
        JOB missing nowhere.sub
        JOB b node.sub
        SCRIPT POST missing note 1 $RETURN
        RETRY ALL_NODES 3
        """)
    assert outcome(pool, dag)["DAG_NodesFailed"] == 2
    assert (sorted(pool.lines_of("ran")), pool.lines_of("notes")) == (["a", "b"], ["-1001"])
    assert "nowhere.sub" in pool.read("flow.dag.dagman.out")


@pytest.mark.config("MAX_JOBS_PER_OWNER = 3")
def test_nodes_wait_for_room_in_the_queue(pool):
    dag = start(pool, "".join(f"JOB n{number} node.sub\n" for number in range(5)))
    assert outcome(pool, dag)["ExitCode"] == 0
    assert len(pool.lines_of("ran")) == 5


def test_priorities_order_a_throttled_dag_whose_throttle_can_be_edited(pool):
    gate(pool, "low", "high", "middle")
    dag = start(pool, "JOB low node.sub\nJOB high node.sub\nJOB middle node.sub\nPRIORITY high 9\nPRIORITY middle 5\n",
                "-maxjobs", 1)
    pool.eventually(lambda: queued(pool, "JobPrio", "JobStatus"), ["high 9 2"])
    pool.run("condor_qedit", f"{dag}.0", "DAGMan_MaxJobs", 2)
    pool.eventually(lambda: queued(pool), ["high", "middle"])
    open_gate(pool, "low", "high", "middle")
    assert outcome(pool, dag)["ExitCode"] == 0


def test_a_held_node_runs_its_script_and_a_removed_one_fails(pool):
    gate(pool, "a")
    dag = start(pool, "JOB a node.sub\nSCRIPT HOLD a note 1 held $NODE\nSCRIPT POST a note 1 $RETURN\n")
    pool.eventually(lambda: attributes(pool, dag, "DAG_JobsRunning", "DAG_JobsIdle"), "1 0")
    pool.run("condor_hold", dag + 1)
    pool.eventually(lambda: attributes(pool, dag, "DAG_JobsRunning", "DAG_JobsHeld"), "0 1")
    pool.eventually(lambda: pool.lines_of("notes"), ["held a"])
    pool.run("condor_rm", dag + 1)
    assert outcome(pool, dag)["ExitCode"] == 1
    assert pool.lines_of("notes") == ["held a", "-1002"]


CHAIN = "JOB a node.sub\nJOB b node.sub\nPARENT a CHILD b\nSCRIPT PRE a note 0 pre\nSCRIPT POST a note 0 post $RETURN\n"


def start_chain(pool, more=""):
    gate(pool, "a")
    dag = start(pool, CHAIN + more)
    pool.eventually(lambda: pool.lines_of("ran"), ["a"])
    return dag


def assert_chain_ran_once(pool, dag):
    assert outcome(pool, dag)["ExitCode"] == 0
    assert (pool.lines_of("ran"), pool.lines_of("notes")) == (["a", "b"], ["pre", "post 0"])
    assert not pool.path("flow.dag.lock").exists()


def test_a_held_dag_starts_nothing_and_takes_up_its_mended_file(pool):
    dag = start_chain(pool)
    pool.run("condor_hold", f"{dag}.0")
    open_gate(pool, "a")
    pool.wait_done(dag + 1)
    pool.write("flow.dag", CHAIN + "JOBB c node.sub\n")
    pool.run("condor_release", f"{dag}.0")
    pool.eventually(lambda: "JOBB" in attributes(pool, dag, "HoldReason"))
    assert (queued(pool), pool.lines_of("notes")) == ([], ["pre"])
    pool.write("flow.dag", "JOB c node.sub NOOP\n" + CHAIN)
    pool.run("condor_release", f"{dag}.0")
    assert_chain_ran_once(pool, dag)


@pytest.mark.parametrize("victim", ["engine", "access", "local", "pool"])
def test_a_crash_repeats_and_skips_nothing(pool, victim):
    dag = start_chain(pool)
    if victim == "engine":
        send_signal(engine(pool), signal.SIGKILL)
    elif victim == "pool":
        pool.kill("master")
        pool.main.start()
    else:
        pool.kill(victim)
    open_gate(pool, "a")
    assert_chain_ran_once(pool, dag)


def test_a_removed_dag_runs_its_final_node(pool):
    dag = start_chain(pool, "FINAL last node.sub\nSCRIPT PRE last note 0 $DAG_STATUS\n")
    pool.run("condor_rm", f"{dag}.0")
    assert outcome(pool, dag)["JobStatus"] == 3
    assert (pool.lines_of("ran"), pool.lines_of("notes"), queued(pool)) == (["a", "last"], ["pre", "4"], [])
    assert pool.path("flow.dag.rescue001").exists()


def test_a_dag_that_is_removed_while_held_takes_its_nodes_and_resumes_from_its_log(pool):
    gate(pool, "b")
    dag = start(pool, CHAIN)
    pool.eventually(lambda: pool.lines_of("ran"), ["a", "b"])
    pid = engine(pool)
    pool.run("condor_hold", f"{dag}.0")
    pool.eventually(lambda: pid not in [each.pid for each in pool.processes()])
    pool.run("condor_rm", f"{dag}.0")
    pool.eventually(pool.jobs, [])
    open_gate(pool, "b")
    assert outcome(pool, start(pool, CHAIN, "-update_submit"))["ExitCode"] == 0
    assert pool.lines_of("ran") == ["a", "b", "b"]


def test_force_starts_over_despite_a_lock_file(pool):
    assert outcome(pool, start(pool, "JOB a node.sub\n"))["ExitCode"] == 0
    pool.write("flow.dag.lock", "")
    assert outcome(pool, start(pool, "JOB a node.sub\n", "-force"))["ExitCode"] == 0
    assert pool.lines_of("ran") == ["a", "a"]


def test_a_halted_dag_lets_its_nodes_end_and_leaves_a_rescue_file(pool):
    dag = start_chain(pool)
    pool.write("flow.dag.halt", "")
    open_gate(pool, "a")
    ad = outcome(pool, dag)
    assert (ad["ExitCode"], ad["DAG_Status"], pool.lines_of("ran")) == (1, 6, ["a"])
    assert "DONE a" in pool.lines_of("flow.dag.rescue001")


def test_nodes_wait_for_the_provisioner_and_a_service_ends_with_the_dag(pool):
    gate(pool, "cloud", "watcher", "a")
    dag = start(pool, "PROVISIONER cloud node.sub\nSERVICE watcher node.sub\nJOB a node.sub\n")
    pool.eventually(lambda: queued(pool, "JobStatus"), ["cloud 2"])
    pool.run("condor_qedit", dag + 1, "ProvisionerState", 2)
    pool.eventually(lambda: queued(pool, "JobStatus"), ["a 2", "cloud 2", "watcher 2"])
    open_gate(pool, "cloud", "a")
    assert outcome(pool, dag)["ExitCode"] == 0
    pool.eventually(pool.jobs, [])


def test_a_node_that_stays_in_the_queue_has_ended(pool):
    dag = start(pool, 'JOB a node.sub\nVARS a leave_in_queue="true"\nJOB b node.sub\nPARENT a CHILD b\n')
    assert outcome(pool, dag)["ExitCode"] == 0
    assert queued(pool, "JobStatus") == ["a 4"]


def test_the_engine_is_not_run_by_hand(workspace):
    assert "condor_submit_dag" in workspace.refused("condor_dagman", "-Dag", "flow.dag")
