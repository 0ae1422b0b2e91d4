"""kuntur import, on state that HTCondor wrote, and on state written here in its formats."""

import json
import os
import re
import tarfile
import time
from collections import Counter
from pathlib import Path

import pytest

from accounts import ALICE, BOB, POOL
from harness import eventually

SITE = Path(__file__).parents[1] / "fixtures" / "htcondor-25" / "site.tar.xz"
COMPLETED, HELD = 4, 5
ACCOUNTS = """101 Customer.ann@x * *
103 Customer.ann@x Priority 40.0
103 Customer.ann@x PriorityFactor 50.0
101 Resource.slot1@x * *
"""


def record(key, **attributes):
    return f"101 {key} Job Machine\n" + "".join(f"103 {key} {name} {value}\n" for name, value in attributes.items())


def cluster(user, number, **changes):
    ad = dict(Owner=f'"{user.user}"', User=f'"{user.user}@localhost"', JobUniverse=5, JobStatus=1, QDate=1,
              Cmd='"/bin/echo"', Iwd=f'"{user.dir}"', Requirements="true", RequestCpus=1, RequestMemory=100,
              RequestDisk=1000)
    return record(f"0{number}.-1", **{**ad, **changes})


def spooled(user, number, **changes):
    return cluster(user, number, ShouldTransferFiles='"YES"', LeaveJobInQueue="JobStatus == 4", **changes) + record(
        f"{number}.0", Cmd='"run.sh"', Iwd='"/gone"', SUBMIT_Iwd=f'"{user.dir}"', StageInStart=1, StageInFinish=1)


def finished(pool, number, proc=0, more=""):
    return f'ClusterId = {number}\nProcId = {proc}\nJobStatus = 4\nOwner = "{pool.user}"\n{more}*** Offset = 0\n'


@pytest.fixture
def moving(stopped_pool):
    stopped_pool.mkdir(stopped_pool.main.dir / "spool")
    stopped_pool.write("old/Accountantnew.log", ACCOUNTS)
    return stopped_pool


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def imported(pool, *arguments, status):
    done = pool.run("kuntur", "import", "--json", *arguments, check=False)
    assert done.returncode == status, done.stdout + done.stderr
    report = json.loads(done.stdout)
    return report | {kind: {f["text"]: f["jobs"] for f in report[kind]} for kind in ("not_carried", "notes")}


def unpack_site(pool):
    """As if it had been stopped a minute ago, on this kind of machine."""
    words = {"@HOME@": pool.path("home"), "@SPOOL@": pool.path("spool"), "@USER@": pool.user,
             "X86_64": pool.lines("condor_config_val", "ARCH")[0]}
    with tarfile.open(SITE) as archive:
        shift = int(time.time()) - 60 - max(member.mtime for member in archive)
        for member in archive:
            text = archive.extractfile(member).read().decode()
            text = re.sub(r"\b17990\d{5}\b", lambda found: str(int(found[0]) + shift), text)
            text = re.sub("|".join(words), lambda found: str(words[found[0]]), text)
            os.utime(pool.write(member.name, text.encode(), member.mode & 0o100), (member.mtime + shift,) * 2)


@pytest.mark.config("NUM_CPUS = 16")
def test_a_site_that_htcondor_left_runs_to_its_end(moving):
    pool = moving
    unpack_site(pool)
    before, ran = contents(pool.path("spool")), len(pool.read("home/ran").split())
    planned = imported(pool, "--dry-run", "spool", status=2)
    assert not contents(pool.main.dir / "spool")
    report = imported(pool, "spool", status=2)
    assert report == planned | {"dry_run": False}
    assert (report["dags"], report["jobs_to_come"]) == (2, 4)
    assert [text.split(":")[0] for text in report["not_carried"]] == [
        "that 'ghost@localhost' is disabled", "the job set 'mine'"]
    assert list(report["notes"].values()) == [["3.0", "8.0-8.1"]]  # they were still running

    pool.start()
    assert pool.lines("condor_q", "7", "-af", "ProcId") == ["0", "1"]
    eventually(lambda: pool.lines("condor_q", "16", "-af", "DAG_NodesFailed", "DAG_NodesDone", "DAGMan_MaxJobs",
                                  "DAG_JobsSubmitted"), ["1 2 0 6"])
    pool.run("condor_hold", "16")  # what was taken over is durable
    pool.run("condor_release", "4", "5", "6", "16")
    pool.write("home/go", "")
    for log in "factory.log", "flow.dag.dagman.log":
        pool.run("condor_wait", f"home/{log}")
    for job in 3, 4, 5, 6, 8, 13, 14:
        pool.run("condor_wait", "home/all.log", job)
    assert pool.read("home/keep.out") == "first\nresumed 7 input\n"
    assert pool.read("home/evict.out") == "resumed\n"
    assert pool.read("home/v1.out") == '[a][b"c]1 2|x\\y\n'
    assert pool.read("home/v2.out") == '[a b]["c"][d\\]1 2|é\\\n'
    pool.wait_done(7)
    assert sorted(pool.lines("condor_history", "7", "-af", "N")) == ["10", "10", "20", "20", "43", "43"]

    again = Counter(pool.read("home/ran").split()[ran:])
    assert again.pop("slow-post") in (1, 2)
    assert again == Counter(
        ["slow-a-0-0-0", "slow-a-1-1-0", "slow-b-0-2-1", "slow-b-1-3-1", "slow-c-0-4-2", "slow-c-1-5-2", "slow-local",
         "slow-plain", *(f"slow-n{n}" for n in range(5)), "slow1", "slowb", "post-b", "slowin", "in3", "last"])
    (dag,) = pool.wait_done(16)
    assert (dag["ExitCode"], dag["DAG_NodesDone"], dag["DAG_NodesFailed"]) == (1, 7, 1)
    assert "Node bad failed with exit code 3" in pool.run("kuntur", "dag", "status", "16", check=False).stdout

    pool.wait_status(2, COMPLETED)
    pool.run("condor_transfer_data", "1", "2")
    for job in 1, 2:
        made = [pool.read(f"home/{name}") for name in (f"res/s{job}.out", f"s{job}.err", f"res/r{job}")]
        assert made == ["input\ndeep\n", "oops\n", "made\n"]
        assert "Job terminated" in pool.read(f"home/s{job}.log")
    assert (pool.read("home/other"), pool.read("home/in2")) == ("other\n", "i2\nchanged\n")
    eventually(lambda: pool.lines("condor_q", "-af", "ClusterId", "JobStatus"), ["9 5", "10 5", "12 1", "15 4"])
    assert contents(pool.path("spool")) == before


def test_a_dag_without_its_log_is_held_until_that_is_back(moving):
    pool = moving
    unpack_site(pool)
    pool.path("home/flow.dag.nodes.log").rename(pool.path("aside"))
    log = pool.read("spool/job_queue.log")
    pool.write("spool/job_queue.log", (log + "103 16.0 DAG_NodesDone 4\n102 23.0\n").encode())
    imported(pool, "spool", status=2)
    pool.write("home/go", "")
    pool.start()
    assert "HTCondor had done 4 nodes" in pool.wait_status(16, HELD)[0]["HoldReason"]

    pool.wait_done(21), pool.wait_done(22)  # with no engine to hear of it
    pool.write("home/flow.dag.nodes.log", pool.read("aside") + pool.read("home/flow.dag.nodes.log"))
    pool.run("condor_release", "16")
    assert pool.wait_done(16)[0]["DAG_NodesDone"] == 7
    ran = pool.read("home/ran").split()
    assert [ran.count(step) for step in ("first", "quick0", "bad", "in3", "last")] == [1, 1, 2, 1, 1]
    assert ran.count("slowb") == 1  # its job was lost, and its POST script forgave that


def test_a_failed_post_script_counts_against_the_retries(moving):
    pool = moving
    pool.write("a.dag", "JOB A a.sub\nJOB B a.sub\nSCRIPT POST ALL_NODES /bin/true\nRETRY A 1\n")
    pool.write("a.sub", "executable = /bin/echo\narguments = $(RETRY)\noutput = $(JOB).out\nqueue\n")
    events = [f"000 ({job}.000.000) 2027-01-01 00:00:00 Job submitted from host: <h>\n    DAG Node: {node}\n...\n"
              f"016 ({job}.000.000) 2027-01-01 00:00:00 POST Script terminated.\n"
              f"\t(1) Normal termination (return value 9)\n    DAG Node: {node}\n...\n"
              for job, node in (("002", "A"), ("003", "B"))]
    pool.write("a.dag.nodes.log", "".join(events).encode())
    dag = cluster(pool, 1, JobUniverse=7, Cmd='"/gone/condor_dagman"', Args='"-f -l . -Dag a.dag"')
    pool.write("old/job_queue.log", record("0.0", NextClusterNum=4) + dag + record("1.0", JobStartDate=1))
    imported(pool, "old", status=0)
    pool.start()
    (ad,) = pool.wait_done(1)
    assert (ad["DAG_NodesDone"], ad["DAG_NodesFailed"]) == (1, 1)
    assert pool.read("A.out") == "1\n" and not pool.path("B.out").exists()


def test_a_halted_dag_stays_halted(moving):
    pool = moving
    pool.write("a.dag", "JOB A a.sub\nJOB B a.sub\nPARENT A CHILD B\n")
    pool.write("a.sub", "executable = /bin/true\nqueue\n")
    pool.write("old/job_queue.log", "".join([
        cluster(pool, 1, JobUniverse=7, Cmd='"/gone/condor_dagman"', Args='"-f -l . -Dag a.dag"'),
        record("1.0", JobStartDate=1, DAG_Status=6),
        cluster(pool, 2, DAGManJobId=1, DAGNodeName='"A"', DAGManNodesLog=f'"{pool.dir}/a.dag.nodes.log"'),
        record("2.0", JobStatus=COMPLETED, ExitCode=0, LeaveJobInQueue="true")]))
    imported(pool, "old", status=0)
    pool.start()
    assert pool.wait_done(1)[0]["DAG_NodesDone"] == 1
    assert "DONE A" in pool.read("a.dag.rescue001")


def test_nobody_waits_for_a_job_that_stays_behind(moving):
    pool, old = moving, moving.mkdir("old/4/0/cluster4.proc0.subproc0")
    pool.write("log", "".join(f"{event}.000) 2027-01-01 00:00:00 Submitted from host: <h>\n...\n"
                              for event in ("000 (001.000", "035 (002.-01", "000 (002.000")))
    pool.write("old/job_queue.log", "".join([
        cluster(pool, 1, JobUniverse=10, UserLog='"log"'), record("1.0"), record("1.1", JobStatus=COMPLETED),
        cluster(pool, 2, JobUniverse=10, UserLog='"log"', JobMaterializeDigestFile='"/gone"'), record("2.0"),
        cluster(pool, 3, UserLog='"xml"', UserLogUseXML="true"), record("3.0"),
        spooled(pool, 4, JobUniverse=10, UserLog='"spooled"'),
        cluster(pool, 5, DAGManNodesLog=f'"{old}/nodes.log"'), record("5.0")]))
    assert imported(pool, "old", status=2)["jobs"] == 1
    pool.start()
    pool.run("condor_wait", "log")
    assert re.findall(r"^(?:009|036) \((\S+)\.000", pool.read("log"), re.M) == ["001.000", "002.000", "002.-01"]
    assert "Left behind by kuntur import: the universe is not supported" in pool.read("log")
    pool.main.stop()
    assert not (contents(old) or pool.path("xml").exists() or pool.path("spooled").exists())


def test_jobs_that_ran_under_another_name_do_not_get_their_owners_account(moving):
    far, near = f"{moving.user}@far", f"{moving.user}@localhost"
    moving.write("old/job_queue.log", "".join([
        record("0.2", User=f'"{far}"', OsUser='"guest1"'), record("0.3", User=f'"{near}"', OsUser=f'"{moving.user}"'),
        cluster(moving, 1, User=f'"{far}"'), record("1.0"), cluster(moving, 2), record("2.0")]))
    report = imported(moving, "old", status=2)
    assert (report["jobs"], report["not_carried"]) == (1, {f"HTCondor ran the jobs of '{far}' as 'guest1'": ["1.0"]})


def test_the_manager_is_imported_apart_and_a_ceiling_of_zero_stays(moving):
    moving.write("access/job_queue.log", record("0.0"))
    assert any("import the manager's too" in note for note in imported(moving, "access", status=0)["notes"])
    moving.write("old/Accountantnew.log", record("Customer.ann@x", Priority=2, Ceiling=0, Floor=0)
                 + record("Customer.bob@x", Priority=2, Ceiling=-1, Floor=3))
    imported(moving, "old", status=0)
    moving.start()
    eventually(lambda: sorted(moving.lines("condor_userprio", "-allusers", "-af", "Name", "Ceiling", "Floor"))[-2:],
               ["ann@x 0 0", "bob@x -1 3"])


@pytest.mark.parametrize("special", ["PROVISIONER", "SERVICE", "FINAL"])
def test_special_nodes_are_taken_over_though_the_log_lacks_them(moving, special):
    pool = moving
    pool.write("a.dag", f"{special} S a.sub\nJOB A a.sub\n")
    pool.write("a.sub", "executable = /bin/true\nqueue\n")
    nodes = {"S": 2} if special == "FINAL" else {"S": 2, "A": 3}
    pool.write("old/job_queue.log", "".join([
        cluster(pool, 1, JobUniverse=7, Cmd='"/gone/condor_dagman"', Args='"-f -l . -Dag a.dag"'),
        record("1.0", JobStartDate=1),
        *(cluster(pool, number, DAGManJobId=1, DAGNodeName=f'"{node}"') + record(f"{number}.0", JobStatus=5)
          for node, number in nodes.items())]))
    imported(pool, "old", status=0)
    pool.start()
    eventually(lambda: pool.lines("condor_q", "1", "-af", "DAG_JobsHeld"), [str(len(nodes))])
    pool.run("condor_release", *nodes.values())
    assert pool.wait_done(1)[0]["ExitCode"] == 0
    assert pool.wait_done(max(nodes.values()))[0]["JobStatus"] == COMPLETED
    assert not pool.history(max(nodes.values()) + 1)


def test_a_crashed_queue_moves_and_what_stays_behind_is_told(moving):
    pool = moving
    pool.script("old/13/cluster13.ickpt.subproc0", "echo as submitted")
    pool.write("old/14/condor_submit.14.digest", "FACTORY.Iwd=/\narguments=$(Process)\n\nQueue 3\n")
    pool.write("elsewhere/queue", "".join([
        record("0.0", NextClusterNum=40), "105 \n", cluster(pool, 7, JobPrio=3, UserLog='"log"'),
        record("7.0", JobStatus=2, RemoteHost='"gone"', ClaimId='"secret"', Arguments='"ran"', Out='"out"'),
        record("7.1", JobStatus=5, JobPrio=9), record("7.2"), record("7.3", JobStatus=3),
        record("7.4", JobStatus=2, TerminationPending="true", ExitCode=4), "106 \n102 7.2\n104 7.1 JobPrio\n",
        spooled(pool, 8), cluster(pool, 9, JobUniverse=9), record("9.0"), record("9.1"),
        cluster(pool, 10, Owner='"no such"'), record("10.0"),
        cluster(pool, 11, OAuthServicesNeeded='"box"', UserLog='"log"'), record("11.0"),
        cluster(pool, 12, Requirements="TARGET.HasCVMFS", Odd="1 +"), record("12.0"),
        cluster(pool, 13, ShouldTransferFiles='"YES"', Cmd='"/gone/run"'),
        record("13.0", Out='"13.0"'), record("13.1", Out='"13.1"'),
        cluster(pool, 14, JobMaterializeDigestFile='"/x/condor_submit.14.digest"', JobMaterializePaused=1,
                JobMaterializeNextProcId=1, TotalSubmitProcs=3),
        cluster(pool, 15, JobMaterializeDigestFile='"/etc/passwd"'),
        cluster(pool, 16), record("16.0", Huge=f'"{"x" * 2 ** 21}"', Vast=f'"{"y" * 2 ** 21}"'),
        "105 \n102 7.1\n103 7.0 Cut"]))
    pool.write("elsewhere/done.20260101T000000", finished(pool, 1) + finished(pool, 7, 9, "JobPrio = 8\n"))
    pool.write("elsewhere/done.20260201T000000", finished(pool, 2))
    pool.write("elsewhere/done", finished(pool, 3).replace("\n", "\r\n").encode())

    options = "--queue-log", "elsewhere/queue", "--history", "elsewhere/done", "old"
    report = imported(pool, *options, status=2)
    assert [report[count] for count in ("jobs", "jobs_to_come", "history", "accounts")] == [8, 2, 4, 1]
    told = [("Odd was read as 'error'", []), ("spooled files are missing", ["8.0"]), ("universe", ["9.0-9.1"]),
            ("'no such' has no account", ["10.0"]), ("held, because use_oauth_services", ["11.0"]),
            ("from number 0 on, which had yet to join the queue: the digest is not in the spool", ["15"]),
            ("4 MiB", ["16.0"])]
    assert [(words if words in text else text, jobs)
            for (words, _), (text, jobs) in zip(told, report["not_carried"].items(), strict=True)] == told
    assert list(report["notes"].values()) == [["7.0"], ["12"]]
    assert "already holds" in pool.refused("kuntur", "import", *options)

    pool.start()
    assert "stop it first" in pool.refused("kuntur", "import", *options)
    assert "ClaimId" not in pool.wait_done("7.0")[0]
    assert pool.read("out") == "ran\n"
    assert pool.wait_done("7.4")[0]["ExitCode"] == 4
    assert "Held by kuntur import: use_oauth_services" in pool.read("log")
    events = set(re.findall(r"^(\d+) \(007\.(\d+)", pool.read("log"), re.M))
    assert events >= {("004", "000"), ("005", "000"), ("009", "003"), ("005", "004")} and ("001", "004") not in events
    assert pool.lines("condor_q", "7", "11", "-af", "ProcId", "JobStatus", "JobPrio") == ["1 5 3", "0 5 undefined"]
    assert pool.lines("condor_history", "-af", "ClusterId", "JobPrio")[-4:] == [
        "3 undefined", "2 undefined", "7 8", "1 undefined"]
    pool.wait_done(13)
    assert pool.read("13.0") == pool.read("13.1") == "as submitted\n"
    assert not pool.jobs(14) + pool.history(14)
    pool.run("condor_release", "14")
    assert [ad["Args"] for ad in pool.wait_done(14)] == ["1", "2"]
    line = eventually(lambda: [row for row in pool.lines("condor_userprio", "-all", "-allusers") if "ann@x" in row])
    assert [float(word) for word in line[0].split()[2:4]] == pytest.approx([40, 50], rel=0.05)
    assert pool.submit("executable = /bin/true\nqueue") == 40


def test_nothing_is_imported_from_a_log_that_is_damaged_missing_or_in_use(moving):
    moving.write("old/spool_version", "")
    assert "--queue-log" in moving.refused("kuntur", "import", "old")
    for damage in "nonsense\n", "\0\0\0" + record("2.0"):
        moving.write("old/job_queue.log", record("0.0") + damage + record("1.0"))
        assert "line 2 is not a record" in moving.refused("kuntur", "import", "old")
    with moving.write("old/job_queue.log", record("0.0")).open("a"):
        assert "stop HTCondor first" in moving.refused("kuntur", "import", "old")
        assert "dry run" in moving.run("kuntur", "import", "--dry-run", "old").stdout
    assert not contents(moving.main.dir / "spool")
    assert "Accounts:       1" in moving.run("kuntur", "import", "old").stdout


def test_an_import_that_was_killed_is_run_again(moving):
    spool = moving.main.dir / "spool"
    imported(moving, "old", status=0)  # the accounts alone
    moving.write("old/job_queue.log", cluster(moving, 1) + record("1.0"))
    assert "already holds accounts" in moving.refused("kuntur", "import", "old")
    for left in "import.part/queue.db", "users/ann/1.0/input.1/half":
        moving.write(spool / left, "half")
    moving.mkdir(spool / "import.unfinished")
    assert imported(moving, "old", status=0)["jobs"] == 1
    assert {path.name for path in contents(spool)} == {"accounts.db", "queue.db", "users"}


def test_root_gives_each_user_their_own_files_and_no_others(stopped_cluster):
    site, old = stopped_cluster, stopped_cluster.root / "old"
    site.start()
    site.main.stop()
    folders = {}
    for number, user in (1, site.alice), (2, site.bob):
        folders[user] = site.mkdir(old / str(number) / "0") / f"cluster{number}.proc0.subproc0"
        user.script(folders[user] / "run.sh", "id -u; cat dir/in; ls")
        user.write(folders[user] / "dir/in", f"{user.user}\n")
    hers = folders[site.alice]
    (hers / "link").symlink_to(folders[site.bob] / "dir")
    os.link(folders[site.bob] / "dir/in", hers / "bobs")
    os.link(site.write(old / "secret", "secret"), hers / "secret")
    os.mkfifo(hers / "pipe")
    os.truncate(site.alice.write(hers / "dir/holes", "x"), 1 << 24)
    site.write(old / "job_queue.log", spooled(site.alice, 1, Out='"out"') + spooled(site.bob, 2, Out='"out"')
               + cluster(site, 3) + record("3.0"))
    site.write(old / "Accountantnew.log", ACCOUNTS)

    report = imported(site, old, status=2)
    assert sorted(text.split("'")[1] for text in report["not_carried"]) == ["bobs", "link", "pipe", "root", "secret"]
    spool = site.main.dir / "spool"
    assert {(spool / name).stat().st_uid for name in ("queue.db", "accounts.db", "users")} == {POOL}
    for name, uid in ("alice", ALICE), ("bob", BOB):
        top = spool / "users" / name
        assert top.stat().st_mode & 0o777 == 0o700 and {p.lstat().st_uid for p in (top, *top.rglob("*"))} == {uid}
    holes = (spool / "users/alice/1.0/input.1/dir/holes").stat()
    assert holes.st_size == 1 << 24 and holes.st_blocks < 100

    site.start()
    for number, user, uid in (1, site.alice, ALICE), (2, site.bob, BOB):
        user.wait_status(number, COMPLETED)
        user.run("condor_transfer_data", number)
        said = user.read("out").split()
        assert said[:2] == [str(uid), user.user] and not {"bobs", "link", "secret"} & set(said)
