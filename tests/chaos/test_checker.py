"""The checker, on the evidence of a small faultless run into which each test plants something."""

import pytest

import figures
from checker import Checker
from evidence import EXIT_UNWRITTEN, INPUT_BYTES, LONG_LEASE, SHORT_LEASE, Evidence, Fault, Run, Submission, read_runs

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
