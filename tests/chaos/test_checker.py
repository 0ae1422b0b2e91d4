"""The checker, on the evidence of a small faultless run into which each test plants something."""

import pytest

import figures
from checker import Checker
from dag_forecast import Forecast
from dags import POST, PRE, Dag, Node
from evidence import (EXIT_UNWRITTEN, INPUT_BYTES, LONG_LEASE, SHORT_LEASE, Evidence, Fault, Run, Submission, Workflow,
                      read_marks, read_runs)

TITLES = {"S": (0, "Job submitted from host: <a>"), "x": (1, "Job executing on host: <b>"),
          "v": (4, "Job was evicted.\n\t(0) CPU times"), "T": (5, "Job terminated.\n\t(1) Normal termination")}
SURVIVES, OVERLAP, EVENTS = "a running job survives", "attempts never overlap", "each event once, in order"
WHOLE, RESULT = "a submission is queued whole, once", "the last attempt's result is accepted"
OUTPUT = "the output is the accepted attempt's"
KEEPER = 500


def events(story, proc):
    return "".join(f"{TITLES[letter][0]:03} (007.{proc:03}.000) 2030-01-01 00:00:00 {TITLES[letter][1]}\n...\n"
                   for letter in story)


def tell(found, story):
    found.logs["log"] = events(story, 0) + events("SxT", 1)


@pytest.fixture
def found():
    ads = [{"Submission": "s1", "ClusterId": 7, "ProcId": proc, "JobStatus": 4, "ExitCode": 0, "NumShadowStarts": 1,
            "NumJobStarts": 1} for proc in (0, 1)]
    return Evidence(
        submissions=[Submission("s1", "access", 2, SHORT_LEASE, False, "log", "accepted", 7)],
        faults=[],
        runs={f"s1.{proc}": [Run(proc, f"s1.{proc}", 1, "node", KEEPER + proc, 100, 101, 0)] for proc in (0, 1)},
        history={"access": ads},
        logs={"log": events("SxT", 0) + events("SxT", 1)},
        outputs={f"s1.{proc}.out": f"s1.{proc} {proc} {INPUT_BYTES}\n" for proc in (0, 1)},
        complaints=[])


def run_again(found, first_ends=120, second_begins=130):
    first = found.runs["s1.0"][0]
    first.last_seen, first.exit_code = first_ends, None
    found.runs["s1.0"].append(Run(9, "s1.0", 2, "other", 900, second_begins, second_begins + 1, 0))
    found.history["access"][0] |= {"NumShadowStarts": 2, "NumJobStarts": 2}
    found.outputs["s1.0.out"] = f"s1.0 9 {INPUT_BYTES}\n"
    tell(found, "SxvxT")


def broken(found):
    return set(Checker(found).check())


def test_a_faultless_run_passes(found):
    assert broken(found) == set()


@pytest.mark.parametrize("answer", ["accepted", "unknown"])
def test_half_a_submission(found, answer):
    found.submissions[0].answer, found.submissions[0].count = answer, 3
    assert broken(found) == {WHOLE}


@pytest.mark.parametrize("answer, want", [("accepted", {WHOLE}), ("unknown", set()), ("refused", set())])
def test_a_submission_that_left_no_trace(found, answer, want):
    found.submissions.append(Submission("s2", "access", 1, SHORT_LEASE, False, "log", answer, 8))
    assert broken(found) == want


def test_a_doubled_submission(found):
    found.history["access"] += [ad | {"ClusterId": 8} for ad in found.history["access"]]
    assert WHOLE in broken(found)


def test_a_refused_submission_that_ran(found):
    found.submissions[0].answer = "refused"
    assert "what is not queued never runs" in broken(found)


@pytest.mark.parametrize("access, repeats", [("access", True), ("another", False)])
def test_a_cluster_id_that_is_given_twice(found, access, repeats):
    found.submissions.append(Submission("s2", access, 1, SHORT_LEASE, False, "log", "accepted", 7))
    assert ("cluster ids never repeat" in broken(found)) == repeats


@pytest.mark.parametrize("faults, is_excused", [
    ([], False),
    ([Fault("kill", ["node"], 110, 110, "execute", [1])], False),
    ([Fault("kill", ["access", "node"], 110, 110, "daemons", [1, 2])], False),
    ([Fault("kill", ["node"], 110, 110, "keeper", [KEEPER])], True),
    ([Fault("kill", ["node"], 110, 110, "keeper", [KEEPER + 1])], False),
    ([Fault("kill", ["node"], 140, 140, "keeper", [KEEPER])], False),
    ([Fault("partition", ["node", "access"], 102, 127)], True),
    ([Fault("partition", ["node", "access"], 102, 106)], False),
    ([Fault("partition", ["node", "manager"], 102, 127)], False),
    ([Fault("partition", ["other", "access", "node"], 102, 127)], False),
    ([Fault("partition", ["node", "access"], 125, 150)], False),
    ([Fault("freeze", ["access"], 102, 127, "access", [1])], True),
    ([Fault("freeze", ["access"], at, at + 4, "access", [1]) for at in (102, 107, 112)], True),
    ([Fault("freeze", ["access"], at, at + 4, "access", [1]) for at in (102, 112, 122)], False),
    ([Fault("freeze", ["node"], 102, 127, "keeper", [KEEPER + 1])], False),
    ([Fault("full disk", ["node"], 110, 112, "execute")], True),
    ([Fault("full disk", ["access"], 110, 112, "events")], False),
    ([Fault("clock step", ["access"], 102, 127, "3600")], False),
])
def test_what_may_cost_an_attempt(found, faults, is_excused):
    run_again(found)
    found.faults = faults
    assert broken(found) == (set() if is_excused else {SURVIVES})


def test_a_long_lease_outlasts_a_partition(found):
    run_again(found)
    found.submissions[0].lease = LONG_LEASE
    found.faults = [Fault("partition", ["node", "access"], 102, 127)]
    assert broken(found) == {SURVIVES}


@pytest.mark.parametrize("frozen, first_ends, want", [(KEEPER, 135, set()), (KEEPER, 160, {OVERLAP}),
                                                      (1, 135, {OVERLAP})])
def test_only_a_frozen_keeper_excuses_an_overlap_and_only_until_it_wakes(found, frozen, first_ends, want):
    run_again(found, first_ends)
    found.faults = [Fault("freeze", ["node"], 102, 135, "all", [frozen])]
    assert broken(found) == want


def test_an_attempt_that_runs_twice(found):
    found.runs["s1.0"].insert(0, Run(9, "s1.0", 1, "node", KEEPER, 90, 91, 0))
    assert "an attempt runs once" in broken(found)


@pytest.mark.parametrize("change", [{"ExitCode": 3}, {"NumShadowStarts": 2}, {"JobStatus": 3}])
def test_a_result_that_no_run_gave(found, change):
    found.history["access"][0] |= change
    assert broken(found) == {RESULT}


def test_a_job_that_finished_without_ending(found):
    found.runs["s1.0"][0].exit_code = None
    del found.runs["s1.1"]
    assert len(Checker(found).check()[RESULT]) == 2


@pytest.mark.parametrize("text", ["", f"s1.0 9 {INPUT_BYTES}\n", "s1.0 0 17\n", None])
def test_wrong_output(found, text):
    found.outputs["s1.0.out"] = text
    assert broken(found) == {OUTPUT}


def test_a_job_that_could_not_write_may_have_no_output(found):
    found.runs["s1.0"][0].exit_code = found.history["access"][0]["ExitCode"] = EXIT_UNWRITTEN
    found.outputs["s1.0.out"] = ""
    assert broken(found) == set()


@pytest.mark.parametrize("story", ["", "SSxT", "SxxT", "SxTT", "Sx", "xT", "xST", "STx", "SxvxT"])
def test_wrong_events(found, story):
    tell(found, story)
    assert broken(found) == {EVENTS}


@pytest.mark.parametrize("before, after", [("001 (007.000.000) 2030-01-01 00:00:00 Job exec", ""), ("", "005 (00")])
def test_a_torn_event(found, before, after):
    found.logs["log"] = before + found.logs["log"] + after
    assert "events are whole" in broken(found)


def test_leftovers(found):
    found.logs["log"] += events("S", 2)
    found.outputs[".kuntur-1"] = ""
    found.complaints.append("a job is stuck")
    assert broken(found) == {"only queued jobs have events", "no stray files", "the pool ends clean"}


def test_records_become_runs():
    lines = ["start 5 1000 s1.0 1 77 500", "alive 5 1200", "start 6 9000 s1.0 2 77 501", "end 6 9500 3"]
    assert read_runs(lines, {"77": "node"}) == {"s1.0": [Run(5, "s1.0", 1, "node", 500, 1, 1.2),
                                                         Run(6, "s1.0", 2, "node", 501, 9, 9.5, 3)]}


def test_a_start_that_was_on_its_way_does_not_end_the_pause():
    assert figures.pause_after([9, 10.25, 13.25, 20], 10) == 3
    assert figures.pause_after([9, 10.25], 10) is None


ONCE, LOGGED = "each try is submitted once", "the nodes' log tells of each try once"
ORDER, SKIPPED = "nothing starts before what it waits for has ended", "no node or script is skipped"
SCRIPT, LATE = "a script runs once", "nothing runs again once what waits for it has begun"
ENDS, RESCUE = "a DAG ends once", "a failed DAG leaves one right rescue file"
ENGINE = 600
DAG = Dag("d", [Node("a", scripts=[PRE], retries=1, failures=1, is_throttled=True),
                Node("b", ["a"], jobs=0, scripts=[POST]),
                Node("c", ["b"], inner=Dag("i", [Node("x")])),
                Node("e", ["a"], jobs=2, failures=1, is_throttled=True),
                Node("f", ["e"]),
                Node("z", failures=1, is_final=True)])
STEPS = ["d a 0 PRE", "d a 0 0", "d a 1 PRE", "d a 1 0", "d b 0 POST", "i x 0 0", "d e 0 0", "d e 0 1", "d z 0 0"]
NODE_JOBS = [("a", 0, 11, 0), ("a", 1, 12, 0), ("c", 0, 13, 0), ("e", 0, 15, 0), ("e", 0, 15, 1), ("z", 0, 16, 0)]


def node_event(kind, cluster, proc=0, node=None):
    note = f"    DAG Node: {node}\n" if node else ""
    return f"{kind:03} ({cluster:03}.{proc:03}.000) 2030-01-01 00:00:00 Title\n{note}...\n"


def job_events(node, cluster, proc=0):
    return node_event(0, cluster, proc, node) + node_event(5, cluster, proc)


def take_steps(found, steps):
    """Each begins and ends, unless it has a word that says which. One marked "anew" has a second engine."""
    lines = []
    for second, step in enumerate(steps, 100):
        words = step.split()
        for word in {"begin", "end"} & set(words) or ("begin", "end"):
            lines.append(f"{word} {' '.join(words[:4])} {ENGINE + ('anew' in words)} {second}")
    found.marks = read_marks(lines)


def dag_ad(name, cluster, code, done, failed, futile, jobs):
    return {"Workflow": name, "ClusterId": cluster, "ProcId": 0, "JobStatus": 4, "ExitCode": code,
            "DAG_NodesTotal": done + failed + futile, "DAG_NodesDone": done, "DAG_NodesFailed": failed,
            "DAG_NodesFutile": futile, "DAG_JobsSubmitted": jobs, "DAG_JobsCompleted": jobs}


@pytest.fixture
def flow():
    jobs = [{"DAGManJobId": 10, "DAGNodeName": node, "Try": number, "ClusterId": cluster, "ProcId": proc}
            for node, number, cluster, proc in NODE_JOBS]
    jobs[2] |= dag_ad("i", 13, 0, 1, 0, 0, 1)
    jobs.append({"DAGManJobId": 13, "DAGNodeName": "x", "Try": 0, "ClusterId": 14, "ProcId": 0})
    log = "".join(job_events(node, cluster, proc) for node, _, cluster, proc in NODE_JOBS)
    files = {"d.dag.nodes.log": log + job_events("b", -1, -1) + node_event(16, -1, -1, "b"),
             "i.dag.nodes.log": job_events("x", 14),
             "d.dag.dagman.log": job_events(None, 10), "i.dag.dagman.log": job_events(None, 13),
             "d.dag.rescue001": "# Nodes premarked DONE: 3\nDONE a\nDONE b\nDONE c\n"}
    found = Evidence([], [], {}, {"access": [dag_ad("d", 10, 1, 3, 2, 1, 6), *jobs]}, {}, {}, [],
                     workflows=[Workflow(DAG, "access", 80, "accepted")], dag_files=files)
    take_steps(found, STEPS)
    return found


def test_a_faultless_dag_passes(flow):
    assert broken(flow) == set()


@pytest.mark.parametrize("answer, want", [("accepted", {ENDS, SKIPPED}), ("unknown", set()), ("refused", set())])
def test_a_dag_that_left_no_trace(flow, answer, want):
    flow.workflows.append(Workflow(Dag("other", [Node("a")]), "access", 80, answer))
    assert broken(flow) == want


def test_a_refused_dag_that_ran(flow):
    flow.workflows[0].answer = "refused"
    assert broken(flow) == {"what is not queued never runs", "only what is due runs"}


@pytest.mark.parametrize("change", [{}, {"Try": 2}, {"DAGNodeName": "f"}])
def test_a_try_too_many(flow, change):
    flow.history["access"].append(flow.history["access"][1] | {"ClusterId": 20} | change)
    assert broken(flow) == {ONCE, LOGGED}


def test_a_try_that_history_lacks(flow):
    del flow.history["access"][1]
    assert broken(flow) == {ONCE, LOGGED}


@pytest.mark.parametrize("event", [node_event(0, 12, 0, "a"), node_event(5, 12), node_event(0, -1, -1, "b"),
                                   node_event(16, -1, -1, "b")])
@pytest.mark.parametrize("copies", [0, 2])
def test_a_lost_or_doubled_event_of_a_node(flow, event, copies):
    flow.dag_files["d.dag.nodes.log"] = flow.dag_files["d.dag.nodes.log"].replace(event, event * copies)
    assert LOGGED in broken(flow)


def test_a_throttle_that_is_passed(flow):
    end = node_event(5, 12)
    flow.dag_files["d.dag.nodes.log"] = flow.dag_files["d.dag.nodes.log"].replace(end, "") + end
    assert broken(flow) == {"a category keeps to its throttle"}


@pytest.mark.parametrize("step", ["d a 0 PRE", "d a 0 0", "d a 1 0", "d b 0 POST", "i x 0 0", "d e 0 1"])
def test_a_step_that_ends_after_the_next_begins(flow, step):
    take_steps(flow, [f"{step} begin" if other == step else other for other in STEPS] + [f"{step} end"])
    assert broken(flow) == {ORDER}


@pytest.mark.parametrize("step, want", [("d z 0 0", {SKIPPED}), ("d b 0 POST", {SKIPPED, ORDER}),
                                        ("i x 0 0", {SKIPPED, ORDER}), ("d e 0 0", set())])
def test_only_the_sibling_of_a_failed_job_may_be_skipped(flow, step, want):
    take_steps(flow, [other for other in STEPS if other != step])
    assert broken(flow) == want


def test_a_removed_job_may_begin_late(flow):
    take_steps(flow, [other for other in STEPS if other != "d e 0 0"] + ["d e 0 0"])
    assert broken(flow) == set()


@pytest.mark.parametrize("step", ["d f 0 0", "d a 2 PRE", "d b 0 0"])
def test_a_futile_node_or_a_no_op_that_runs(flow, step):
    take_steps(flow, STEPS + [step])
    assert broken(flow) == {"only what is due runs"}


KILLED = Fault("kill", ["access"], 100.5, 100.5, "dagman", [ENGINE], "d")


@pytest.mark.parametrize("fault, is_excused", [
    (KILLED, True),
    (Fault("terminate", ["access"], 90, 90, "dagman", [ENGINE], "d"), True),
    (Fault("hold", ["access"], 85, 86, "dagman", dag="d"), True),
    (Fault("kill", ["access"], 100.5, 100.5, "keeper", [1]), True),
    (Fault("kill", ["node"], 100.5, 100.5, "keeper", [1]), False),
    (Fault("kill", ["access"], 100.5, 100.5, "access", [1]), False),
    (Fault("kill", ["access"], 100.5, 100.5, "dagman", [1], "other"), False),
    (Fault("kill", ["access"], 70, 70, "all", [1]), False),
    (Fault("kill", ["access"], 102, 102, "dagman", [ENGINE], "d"), False),
    (Fault("hold", ["access"], 100.2, 100.8, "dagman", dag="other"), False),
    (Fault("restart", ["access"], 100.5, 100.5), False),
])
def test_what_may_repeat_a_script(flow, fault, is_excused):
    take_steps(flow, [STEPS[0], f"{STEPS[0]} anew", *STEPS[1:]])
    flow.faults = [fault]
    assert broken(flow) == (set() if is_excused else {SCRIPT})


@pytest.mark.parametrize("steps, want", [([STEPS[0], *STEPS], {SCRIPT}),
                                         ([*STEPS[:2], f"{STEPS[0]} anew", *STEPS[2:]], {LATE})])
def test_no_fault_lets_a_script_repeat_under_one_engine_or_once_its_result_is_used(flow, steps, want):
    take_steps(flow, steps)
    flow.faults = [KILLED]
    assert broken(flow) == want


@pytest.mark.parametrize("key", ["ExitCode", "JobStatus", "DAG_NodesTotal", "DAG_NodesDone", "DAG_NodesFailed",
                                 "DAG_NodesFutile", "DAG_JobsSubmitted", "DAG_JobsCompleted"])
@pytest.mark.parametrize("place", [0, 3])
def test_a_wrong_ending_of_a_dag_or_sub_dag(flow, place, key):
    flow.history["access"][place][key] += 1
    assert broken(flow) == {"a DAG's exit code and counts are right"}


def test_a_dag_that_is_twice_in_history(flow):
    flow.history["access"].append(flow.history["access"][0])
    assert broken(flow) == {ENDS}


@pytest.mark.parametrize("endings", [0, 2])
def test_a_dag_whose_log_does_not_end_once(flow, endings):
    flow.dag_files["d.dag.dagman.log"] = node_event(0, 10) + node_event(5, 10) * endings
    assert broken(flow) == {ENDS}


@pytest.mark.parametrize("name, text", [("d.dag.rescue001", None), ("d.dag.rescue001", "DONE a\nDONE b\n"),
                                        ("d.dag.rescue001", "DONE a\nDONE b\nDONE c\nDONE e\n"),
                                        ("d.dag.rescue002", "DONE a\nDONE b\nDONE c\n"), ("i.dag.rescue001", "")])
def test_wrong_rescue_files(flow, name, text):
    flow.dag_files = {file: held for file, held in (flow.dag_files | {name: text}).items() if held is not None}
    assert broken(flow) == {RESCUE}


def test_a_dag_that_its_final_node_saves_still_needs_a_rescue_file():
    forecast = Forecast(Dag("d", [Node("a"), Node("b", failures=1), Node("z", is_final=True)]))
    assert (forecast.exit_code, forecast.rescues()) == (0, {"d.dag.rescue001": ["a"]})
