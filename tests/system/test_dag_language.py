"""condor_dag_checker, and through it how DAG files are found and read."""

import json

import pytest

SAMPLE = """\
JOB prépare {
    executable = /bin/true
} NOOP
JOB B b.sub
JOB C b.sub
JOB D b.sub
FINAL F b.sub
VARS B name="x y"

PARENT prépare B \\
    CHILD C D
"""


@pytest.fixture(autouse=True)
def without_a_pool(workspace):
    workspace.env["CONDOR_CONFIG"] = "ONLY_ENV"


def check(workspace, *arguments, **options):
    result = workspace.run("condor_dag_checker", "-json", *arguments, check=False, **options)
    reports = json.loads(result.stdout)
    assert result.returncode == any("Errors" in report for report in reports), result.stderr
    return reports[0] if len(reports) == 1 else reports


def reasons(report):
    return [f"{error['SourceFile']}:{error['SourceLine']}: {error['Reason']}" for error in report.get("Errors", [])]


def test_a_sound_dag_is_counted(workspace):
    workspace.write("a.dag", SAMPLE)
    assert workspace.run("condor_dag_checker", "a.dag").stdout == ""
    assert workspace.run("condor_dag_checker", "-stat", "a.dag").stdout == (
        '=== a.dag statistics ===\nFinalNode = "F"\nGraphHeight = 3\nGraphWidth = 2\nNumArcs = 4\nNumJoinNodes = 1\n'
        "NumNodes = 4\nTotalNodes = 6\nWidthByDepth = { 2,1,2 }\n\n"
    )
    assert check(workspace, "-nojoin", "a.dag")["WidthByDepth"] == [2, 2]


def test_a_file_from_windows_means_the_same(workspace):
    workspace.write("a.dag", SAMPLE)
    clean = check(workspace, "a.dag")
    workspace.write("a.dag", SAMPLE.replace("JOB ", "job\t").replace("\n", " \r\n").encode("utf-8-sig"))
    assert check(workspace, "a.dag") == clean


def test_every_fault_is_listed_once(workspace):
    lines = ["JOB A a NOPE", "JOB B b", "SPLICE S absent", "RETYR A 1", "PARENT A S CHILD B Z", "PARENT B CHILD A"]
    workspace.write("a.dag", "\n".join(lines))
    result = workspace.run("condor_dag_checker", "a.dag", check=False)
    assert result.returncode == 1
    heading, *faults = result.stdout.strip().splitlines()
    assert heading == "Detected 5 issues in a.dag:"
    assert sorted(fault.split(":")[1] for fault in faults) == ["1", "3", "4", "5", "6"]
    assert "A -> B -> A" in check(workspace, "a.dag")["DetectedCycle"]


def test_misuse_is_told_apart_from_a_faulty_dag(workspace):
    for arguments, status in [([], 2), (["-what", "a"], 2), (["-json", "-stat", "a"], 2), (["absent"], 1), (["."], 1)]:
        assert workspace.run("condor_dag_checker", *arguments, check=False).returncode == status


def test_files_are_found_from_the_right_directory(workspace):
    workspace.write("top/a.dag", "SPLICE S s.dag DIR inner\n")
    workspace.write("top/inner/s.dag", "INCLUDE nodes\n")
    workspace.write("top/inner/nodes", "JOB A a\n")
    assert "inner/s.dag" in reasons(check(workspace, "top/a.dag"))[0]
    assert [report["NumNodes"] for report in check(workspace, "-usedagdir", "top/a.dag", "top/a.dag")] == [1, 1]


def test_splices_that_multiply_are_refused_however_they_are_spelled(workspace):
    workspace.mkdir("x")
    for level in range(50):
        workspace.write(f"{level}.dag", f"SPLICE a {level + 1}.dag\nSPLICE b ./{level + 1}.dag DIR x/..\n")
    workspace.write("50.dag", "JOB A a\n")
    assert "divide it with SUBDAG EXTERNAL" in reasons(check(workspace, "0.dag"))[0]


def test_the_dags_own_configuration_applies(workspace):
    workspace.write("a.dag", 'CONFIG own\nJOB a+b a\nVARS a+b x="1" x="2"\n')
    assert reasons(check(workspace, "-allow", "a.dag")) != []
    workspace.write("own", "DAGMAN_ALLOW_ANY_NODE_NAME_CHARACTERS = true\n")
    assert "WARNING: a.dag:3: VAR x is already defined" in workspace.run("condor_dag_checker", "a.dag").stderr
    assert "VAR x" in reasons(check(workspace, "a.dag", env={"_CONDOR_DAGMAN_USE_STRICT": 3}))[0]


def test_other_files_are_checked_on_request(workspace):
    workspace.write("a.dag", """\
        JOB good a.sub DIR d
        VARS good cpus="2"
        JOB bad {
            executable = /bin/true
            requirements = (
        }
        JOB later later.sub
        SUBDAG EXTERNAL sub sub.dag DIR d
        SCRIPT PRE good pre $NODE
        SCRIPT POST good absent
        """)
    workspace.write("d/a.sub", "executable = /bin/true\nrequest_cpus = 1 + $(cpus)\nqueue\n")
    workspace.write("d/sub.dag", "SUBDAG EXTERNAL again sub.dag\n")
    workspace.script("d/pre", "")
    assert reasons(check(workspace, "a.dag")) == []
    script, description, subdag = reasons(check(workspace, "-CheckExternalFiles", "a.dag"))
    assert "'d/absent'" in script and "line 5" in description and "'sub.dag' is a sub-DAG of itself" in subdag
    assert "later.sub" in reasons(check(workspace, "-CheckJDL", "-Strict", "a.dag"))[1]


def test_wide_and_long_dags_stay_small(workspace):
    names = [f"n{number}" for number in range(40000)]
    lines = [f"JOB {name} a" for name in names] + ["SPLICE S wide.dag"]
    lines.append(f"PARENT {' '.join(names[:10000])} CHILD {' '.join(names[10000:20000])}")
    lines += [f"PARENT {a} CHILD {b}\nPARENT S CHILD {a}" for a, b in zip(names[20000:], names[20001:])]
    workspace.write("a.dag", "\n".join(lines).encode())
    workspace.write("wide.dag", "\n".join(lines[:10000]).encode())
    report = check(workspace, "-NoJoinNodes", "a.dag")
    assert (report["NumArcs"], report["GraphHeight"]) == (10000 * 10000 + 19999 * 10001, 20001)
