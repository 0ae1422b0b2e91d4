"""condor_q's analysis and its other groupings, and the views of condor_status that are about machines."""

import re

import pytest

from jobs import HELD_JOB, SLEEPER
from listings import ads, job, rows, squeezed


def slot(name, requirements="true", **more):
    return ads({"Name": f"slot1@{name}", "Machine": name, "SlotID": 1, **more}) + f"Requirements = {requirements}\n"


def wanting(cluster, requirements, proc=0, **more):
    return ads(job(cluster, proc, User="ana@x", **more)) + f"Requirements = {requirements}\n"


@pytest.fixture
def analyze(workspace):
    slots = [
        slot("free", Memory=8, Colour="red"),
        slot("small", Memory=1, Colour="blue"),
        slot("picky", "Start && Memory > 0", Memory=8) + 'Start = TARGET.Team == "a" && true\n',
        slot("mine", Memory=8, RemoteUser="ana@x"),
        slot("theirs", Memory=8, RemoteUser="bo@x"),
        slot("full", Memory=0, TotalSlotMemory=8, NumDynamicSlots=1),
        slot("full", Memory=8, DynamicSlot=True),
    ]
    workspace.write("slots", "\n".join(slots))
    jobs = [wanting(1, "Memory >= 4"), wanting(1, "Memory >= 4", 1), wanting(2, '(Memory >= 4 && Colour == "blue")')]
    workspace.write("jobs", "\n".join([*jobs, wanting(3, "true", JobStatus=5, HoldReason="why\x1b", Team="a")]))
    return lambda *more: squeezed(workspace.lines("condor_q", "-jobads", "jobs", "-slotads", "slots", *more))


def test_each_slot_gets_one_verdict(analyze):
    said = analyze("-better-analyze", "-verbose", "1.0")
    start = said.index("001.000: Run analysis summary ignoring user priority. Of 6 slots on 6 machines,")
    assert [(line.split()[0], line.split("@")[1]) for line in said[start + 1:start + 7]] == [
        ("1", name) for name in ("small", "picky", "mine", "theirs", "free", "full")
    ]
    assert "[0] 4 5 Memory >= 4" in said


def test_conditions_that_are_met_only_apart_are_named(analyze):
    said = analyze("-analyze", "2")
    assert '[1] 1 1 Colour == "blue"' in said
    assert "No slot meets [1] together with the conditions above it." in said


def test_analyze_is_brief_about_a_held_job(analyze):
    said = analyze("-analyze", "3")
    assert said[-2] == "003.000: Job is held." and "\x1b" not in said[-1]
    assert not any("reduces to" in line for line in said)
    assert any("reduces to" in line for line in analyze("-better", "3"))


def test_summaries(analyze):
    kinds = analyze("-analyze:summary")[-3:]
    assert kinds == ["1.0 2/2 5 1 1 1 1 ana", "2.0 1/1 0 0 0 0 0 ana", "3.0 1/0 6 0 1 1 4 ana"]
    assert analyze("-analyze:sum,rev", "-machine", "picky")[-1] == "slot1@picky 1 3 25.00"


def test_reverse_analysis_looks_inside_start(analyze):
    said = analyze("-reverse", "-mconstraint", 'Machine == "picky"', "1")
    assert '[0] 0 TARGET.Team == "a"' in said and "[2] 1 Memory > 0" in said


def test_unmatchable_jobs_and_kinds(analyze):
    assert analyze("-unmatchable", "-af:j", "Owner") == ["2.0 ana"]
    assert analyze("-unmatchable", "-totals")[-1].startswith("Total for query: 1 jobs;")
    assert analyze("-better", "-unmatchable")[-1] == "No slots match autocluster 2, jobs : 2.0"
    assert analyze("-autocluster", "-af", "JobCount", "JobIds") == ["2 1.0 1.1", "1 2.0", "1 3.0"]


def test_hold_codes(workspace):
    held = [job(1, i, JobStatus=5, HoldReasonCode=13, HoldReasonSubCode=i % 2, HoldReason=f"r{i}") for i in range(3)]
    workspace.write("jobs", ads(*held, job(2)))
    listed = workspace.lines("condor_q", "-jobads", "jobs", "-hold-codes", "-af", "JobCount", "HoldReason")
    assert listed == ["2 r0", "1 r1"]


def test_a_bad_constraint_is_marked(workspace):
    said = workspace.refused("condor_q", "-constraint", 'Owner == "é" && && 1').splitlines()
    assert said[-2][said[-1].index("^"):] == "&& 1"


def test_views_of_machines(workspace):
    usual = {"Arch": "X86_64", "OpSys": "LINUX", "OpSysAndVer": "Debian12", "State": "Unclaimed", "Activity": "Idle"}
    good = slot("a", **usual, Healthy=True, GPUs=2, GPUs_DeviceName="K9")
    workspace.write("slots", good + "\n" + slot("b", **usual, Healthy=False, HealthReason="disk is full"))

    def view(*options):
        return rows(workspace, "condor_status", "-ads", "slots", *options)

    assert view("-broken") == ["slot1@b disk is full"]
    assert view("-healthy") == ["b 0% disk is full", "Healthy Unhealthy Unknown", "x64/Debian12 1 1 0"]
    assert view("-healthy:verbose")[0] == "a 100%"
    assert view("-gpus")[0] == "slot1@a Ui _ 2 K9"
    assert workspace.lines("condor_status", "-ads", "slots", "-startd", "-af", "Name") == ["a", "b"]


def test_a_live_pool(pool):
    pool.submit(SLEEPER + "request_cpus = 4\nqueue 2")
    pool.submit(HELD_JOB + "request_cpus = 5\nqueue")
    pool.eventually(lambda: pool.slots("-constraint", "NumDynamicSlots == 1"))
    assert re.search(r"\n +1 slots would match if drained", pool.run("condor_q", "-better", "1.1").stdout)
    assert pool.lines("condor_q", "-unmatchable", "-af", "ClusterId") == ["2"]
    assert pool.lines("condor_status", "-direct", "main", "-af", "DynamicSlot =?= true") == ["false", "true"]
    assert pool.lines("condor_status", "-startd", "-af", "Name") == ["main"]
    assert pool.lines("condor_status", "-negotiator", "-af", "Name") == ["main"]
    assert "no execute daemon named 'other'" in pool.refused("condor_status", "-direct", "other")
    pool.add_machine("other", "START = false")
    assert pool.lines("condor_status", "-direct", "other", "-af", "Machine") == ["other"]
