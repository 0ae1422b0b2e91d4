"""condor_submit_dag: what it refuses, what it writes, and how the queue's tools show a DAG."""

import fcntl
import json
import re
import shlex

import pytest

QUICK = "executable = /bin/true\nshould_transfer_files = NO\nqueue\n"
NAP = "executable = /bin/sleep\narguments = 600\nshould_transfer_files = NO\nqueue\n"


@pytest.fixture
def work(workspace):
    workspace.write("quick.sub", QUICK)
    workspace.write("a.dag", "JOB one quick.sub\n")
    return workspace


def files(workspace):
    return sorted(str(file.relative_to(workspace.dir)) for file in workspace.dir.rglob("*"))


def words(text):
    """Of an ad's Arguments or Environment."""
    found = re.findall(r"(?:[^\s']|'(?:[^']|'')*')+", text)
    return [re.sub(r"'((?:[^']|'')*)'", lambda part: part[1].replace("''", "'"), word) for word in found]


def job_of(workspace, description, **options):
    workspace.run("condor_submit", "-dump", workspace.path("job.ad"), "-file", description, **options)
    job = json.loads(workspace.run("condor_q", "-jobads", "job.ad", "-json").stdout)[0]
    job["Arguments"] = words(job["Arguments"])
    job["Environment"] = dict(word.split("=", 1) for word in words(job["Environment"]))
    return job


def prepare(workspace, *arguments, dag="a.dag", **options):
    workspace.run("condor_submit_dag", "-no_submit", *arguments, dag, **options)
    return job_of(workspace, f"{dag}.condor.sub", **options)


def value_of(job, option):
    return job["Arguments"][job["Arguments"].index(option) + 1]


def test_no_submit_writes_the_job_and_says_where(work):
    said = work.lines("condor_submit_dag", "-no_submit", "a.dag")
    assert "File for submitting this DAG to HTCondor           : a.dag.condor.sub" in said
    assert '"condor_submit a.dag.condor.sub"' in said
    assert files(work) == ["a.dag", "a.dag.condor.sub", "quick.sub"]
    job = job_of(work, "a.dag.condor.sub")
    assert (job["JobUniverse"], job["Cmd"]) == (7, str(work.bin / "condor_dagman"))
    assert (job["Out"], job["Err"], job["RemoveKillSig"]) == ("a.dag.lib.out", "a.dag.lib.err", "SIGUSR1")
    assert job["UserLog"] == str(work.path("a.dag.dagman.log"))
    assert (value_of(job, "-Dag"), value_of(job, "-Lockfile")) == ("a.dag", "a.dag.lock")
    assert job["Environment"]["_CONDOR_DAGMAN_LOG"] == "a.dag.dagman.out"


@pytest.mark.parametrize(
    "text, fault",
    [
        ("JOB a quick.sub\nJOB b quick.sub\nPARENT a CHILD b\nPARENT b CHILD a\n", r"[34].*cycle"),
        ("JOB a quick.sub\nPARENT a CHILD nobody\n", r"2.*nobody"),
        ("JOB twin quick.sub\n\nJOB twin quick.sub\n", r"3.*twin"),
        ("JOB a quick.sub\nRETYR a 3\n", r"2.*RETYR"),
    ],
)
def test_a_faulty_dag_is_refused_before_anything_changes(work, text, fault):
    work.write("a.dag", text)
    work.write("a.dag.rescue001", "DONE a\n")
    work.write("a.dag.dagman.log", "")
    before = files(work)
    assert re.search(rf"a\.dag:{fault}", work.refused("condor_submit_dag", "-force", "a.dag"))
    assert files(work) == before


@pytest.mark.parametrize(
    "arguments, fault",
    [
        ("", "no DAG file"),
        ("absent.dag", "absent.dag"),
        ("-maxjbos 3 a.dag", "did you mean -maxjobs"),
        ("-maxidle many a.dag", "whole number"),
        ("-dorescuefrom 2 a.dag", "a.dag.rescue002"),
        ("-load_save half a.dag", "save_files/half"),
        ("-config absent a.dag", "absent"),
        ("-insert_sub_file absent a.dag", "-insert_sub_file"),
        ("-outfile_dir absent a.dag", "-outfile_dir"),
        ("-insert_env novalue a.dag", "-insert_env"),
        ("-batch-name '$$(x)' a.dag", "cannot hold"),
        ("-valgrind a.dag", "not supported"),
    ],
)
def test_a_bad_command_line_leaves_nothing(work, arguments, fault):
    assert fault in work.refused("condor_submit_dag", *shlex.split(arguments))
    assert files(work) == ["a.dag", "quick.sub"]


def test_missing_submit_files_draw_few_warnings(work):
    many = "".join(f"JOB n{number} later{number // 2}.sub\n" for number in range(50))
    work.write("a.dag", "JOB idle never.sub NOOP\nJOB here quick.sub\n" + many)
    warnings = work.run("condor_submit_dag", "-no_submit", "a.dag").stderr.splitlines()
    assert [re.findall(r"\w+\.sub", line) for line in warnings] == [[f"later{n}.sub"] for n in range(5)] + [[]]


def test_an_earlier_run_needs_force_or_a_rescue_file(work):
    prepare(work)
    assert '"a.dag.condor.sub" already exists' in work.refused("condor_submit_dag", "-no_submit", "a.dag")
    for name in ("rescue001", "rescue003", "halt", "lib.out", "dagman.out"):
        work.write(f"a.dag.{name}", "")
    assert "already exists" in work.refused("condor_submit_dag", "-no_submit", "-autorescue", 0, "a.dag")
    assert "Running rescue DAG 3" in work.lines("condor_submit_dag", "-no_submit", "a.dag")
    assert "Running" not in work.run("condor_submit_dag", "-no_submit", "-f", "a.dag").stdout
    left = [name.removeprefix("a.dag.") for name in files(work) if name.startswith("a.dag.")]
    assert left == ["condor.sub", "dagman.out", "rescue001.old", "rescue003.old"]


def test_force_keeps_the_rescue_file_that_is_asked_for(work):
    for number in (1, 2):
        work.write(f"a.dag.rescue00{number}", "")
    assert value_of(prepare(work, "-force", "-dorescuefrom", 1), "-DoRescueFrom") == "1"
    assert [name for name in files(work) if "rescue" in name] == ["a.dag.rescue001", "a.dag.rescue002.old"]


def test_update_submit_keeps_throttles(work):
    prepare(work, "-MAXJOBS", 3, "-maxpre", 4, "-priority", 5)
    job = prepare(work, "-update_submit", "-maxpre", 2)
    assert (value_of(job, "-MaxJobs"), value_of(job, "-MaxPre")) == ("3", "2")
    assert "-Priority" not in job["Arguments"]


def test_a_held_lock_stops_even_force(work):
    work.write("a.dag.dagman.log", "kept")
    with work.write("a.dag.lock", "").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "a.dag is already running" in work.refused("condor_submit_dag", "-force", "a.dag")
    assert work.read("a.dag.dagman.log") == "kept"
    prepare(work, "-force")


def test_users_commands_come_in_order(work):
    work.write("more", b"\xef\xbb\xbf+A = 1\r\n+B = 1\r\n+C = \\\r\n 1")
    work.write("a.dag", "JOB one quick.sub\nSET_JOB_ATTR B = 2\nSET_JOB_ATTR C = 2\n")
    job = prepare(work, "-a", "+C = 3", "-notification", "error", env={"_CONDOR_DAGMAN_INSERT_SUB_FILE": "more"})
    assert (job["A"], job["B"], job["C"], job["JobNotification"]) == (1, 2, 3, 3)


def test_environment(work):
    work.write("a.dag", "JOB one quick.sub\nENV GET TWO\nENV SET SET=in dag\n")
    env = {"ONE": 1, "TWO": 2, "THREE": 3, "OTHER": "a;'b' $(c)", "_CONDOR_DAGMAN_MANAGER_JOB_APPEND_GETENV": "THREE"}
    got = prepare(work, "-include_env", "ONE", "-insert_env", '|X=a;"b"|Y=c d', env=env)["Environment"]
    assert [got.get(name) for name in ("ONE", "TWO", "THREE", "OTHER")] == ["1", "2", "3", None]
    assert [got[name] for name in ("SET", "X", "Y")] == ["in dag", 'a;"b"', "c d"]
    work.run("condor_submit_dag", "-no_submit", "-f", "-import_env", "a.dag", env=env | {"LINES": "a\nqueue"})
    got = job_of(work, "a.dag.condor.sub")["Environment"]
    assert (got["OTHER"], got.get("LINES")) == (env["OTHER"], None)


def test_a_dags_configuration_is_checked(work):
    work.write("a.dag", "JOB one quick.sub\nCONFIG own\n")
    work.write("own", "\nDAGMAN_MAX_JOBS_IDLE = lots\n")
    assert "own, line 2" in work.refused("condor_submit_dag", "a.dag")
    work.write("own", "DAGMAN_MAX_JOBS_IDLE = 5000\nDAGMAN_REMOVE_JOBS_AFTER_LIMIT_CHANGE = true\n")
    work.write("other", "")
    assert "only one" in work.refused("condor_submit_dag", "-config", "other", "a.dag")
    warnings = work.run("condor_submit_dag", "-no_submit", "-config", "./own", "a.dag").stderr
    assert "limit of 1000" in warnings and "DAGMAN_REMOVE_JOBS_AFTER_LIMIT_CHANGE" in warnings


def test_do_recurse_passes_down_what_reaches_down(work):
    work.write("a.dag", "SUBDAG EXTERNAL inner b.dag DIR below\n")
    work.write("below/b.dag", "SUBDAG EXTERNAL innermost c.dag\n")
    work.write("below/c.dag", "JOB one ../quick.sub\n")
    work.mkdir("logs")
    prepare(work, "-do_recurse", "-maxjobs", 2, "-insert_env", "X=1", "-suppress_notification", "-outfile_dir", "logs")
    job = job_of(work, "c.dag.condor.sub", cwd="below")
    assert "-suppress_notification" in job["Arguments"] and "-MaxJobs" not in job["Arguments"]
    assert job["Environment"]["X"] == "1"
    assert job["Environment"]["_CONDOR_DAGMAN_LOG"] == str(work.path("logs/c.dag.dagman.out"))
    work.write("below/c.dag", "SUBDAG EXTERNAL again c.dag\n")
    assert "contain itself" in work.refused("condor_submit_dag", "-f", "-do_recurse", "a.dag")


def test_the_same_command_works_once_the_pool_is_up(stopped_pool):
    stopped_pool.write("a.dag", "JOB one none NOOP\n")
    stopped_pool.refused("condor_submit_dag", "a.dag")
    stopped_pool.start()
    assert "1 job(s) submitted to cluster 1." in stopped_pool.lines("condor_submit_dag", "a.dag")
    assert stopped_pool.wait_done(1)[0]["ExitCode"] == 0


AWKWARD_NAMES = ["two words", "it's", '"quoted"', "$(Cluster) $ENV(HOME) $(", "año", " #x=1;y", "back\\"]


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_names_stay_text(work, name):
    dag = f"{name}.dag"
    work.write(dag, "JOB one quick.sub\n")
    job = prepare(work, "-batch-name", f"a {name}", dag=dag)
    assert (value_of(job, "-Dag"), job["JobBatchName"]) == (dag, f"a {name}")
    assert work.path(job["Out"]) == work.path(f"{dag}.lib.out")
    assert work.path(job["UserLog"]) == work.path(f"{dag}.dagman.log")


def test_dags_with_awkward_names_run(pool):
    pool.write("quick.sub", QUICK)
    for name in AWKWARD_NAMES:
        pool.write(f"{name}.dag", "JOB one quick.sub\n")
        cluster = re.search(r"cluster (\d+)", pool.run("condor_submit_dag", f"{name}.dag").stdout)[1]
        assert pool.wait_done(cluster)[0]["ExitCode"] == 0
        assert pool.read(f"{name}.dag.dagman.out") and "005 (" in pool.read(f"{name}.dag.nodes.log")


def test_the_nodes_log_is_named_by_macros(pool):
    pool.write("quick.sub", QUICK)
    pool.write("own", "DAGMAN_DEFAULT_NODE_LOG = @(DAG_DIR)/@(DAG_FILE)-@(CLUSTER)-@(OWNER)-@(NODE_NAME).events\n")
    pool.write("a.dag", "CONFIG own\nSUBDAG EXTERNAL inner b.dag\n")
    pool.write("b.dag", "JOB one quick.sub\n")
    pool.run("condor_submit_dag", "a.dag")
    assert pool.wait_done(1)[0]["ExitCode"] == 0
    logs = [name for name in files(pool) if name.endswith(".events")]
    assert logs == [f"a.dag-1-{pool.user}-undef.events", f"b.dag-2-{pool.user}-inner.events"]


@pytest.fixture
def nested(pool):
    """DAG 1 has done one node, and runs DAG 3, which runs DAG 4, which runs job 5. Job 6 is no node."""
    pool.write("quick.sub", QUICK)
    pool.write("nap.sub", NAP)
    pool.write("a.dag", "JOB first quick.sub\nSUBDAG EXTERNAL b b.dag\nPARENT first CHILD b\n")
    pool.write("b.dag", "SUBDAG EXTERNAL c c.dag\n")
    pool.write("c.dag", "JOB nap nap.sub\nJOB last quick.sub\nPARENT nap CHILD last\n")
    pool.run("condor_submit_dag", "a.dag")
    pool.wait_status(5, 2)
    pool.submit("hold = true\n" + NAP)
    pool.eventually(lambda: pool.lines("condor_q", 1, 3, 4, "-af", "DAG_NodesQueued"), ["1"] * 3)
    return pool


def test_a_dags_id_selects_what_is_below_it(nested):
    def ids(*arguments):
        return [int(line) for line in nested.lines("condor_q", *arguments, "-af", "ClusterId")]

    assert ids(1) == [1]
    assert ids("-dag", 1) == ids("-dag", "1.0") == [1, 3, 4, 5]
    assert ids("-dag", 3, 6) == [3, 4, 5, 6]
    assert ids("-dag", 4, nested.user) == [1, 3, 4, 5, 6]
    assert ids("-dag", 1, "-constraint", "JobUniverse == 5") == [5]
    batch = nested.run("condor_q", 1).stdout
    assert re.search(r"a\.dag\+1 .* 1 +1 +_ +5 5\.0\n\nTotal for query: 1 jobs", batch)
    tree = nested.run("condor_q", "-dag", "-nobatch", 1).stdout
    assert re.findall(r" *\|-\w+", tree) == ["    |-b", "     |-c", "      |-nap"]

    nested.run("condor_rm", 1)
    nested.eventually(ids, [6])


def test_watch_q_shows_a_dag_as_its_nodes(nested):
    shown = nested.run("condor_watch_q", "-exit", "any,active").stdout
    assert re.search(r"\na\.dag\+1 +- +3 +1 +5 +3\.0 \.\.\. 5\.0", shown)
    shown = nested.run("condor_watch_q", "-clusters", 1, "-exit", "any,active").stdout
    assert re.search(r"\na\.dag\+1 +- +1 +- +1 +1\.0", shown)
