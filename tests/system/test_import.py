"""kuntur import, on state written in HTCondor's formats."""

import json

import pytest

from harness import eventually

ACCOUNTS = """101 Customer.ann@x * *
103 Customer.ann@x Priority 40.0
103 Customer.ann@x PriorityFactor 50.0
101 Resource.slot1@x * *
"""


def record(key, **attributes):
    return f"101 {key} Job Machine\n" + "".join(f"103 {key} {name} {value}\n" for name, value in attributes.items())


def cluster(pool, number, **changes):
    ad = dict(Owner=f'"{pool.user}"', User=f'"{pool.user}@localhost"', JobUniverse=5, JobStatus=1, QDate=1,
              Cmd='"/bin/echo"', Iwd=f'"{pool.dir}"', Requirements="true", RequestCpus=1, RequestMemory=1,
              RequestDisk=1)
    return record(f"0{number}.-1", **{**ad, **changes})


def finished(pool, number):
    return f'ClusterId = {number}\nProcId = 0\nJobStatus = 4\nOwner = "{pool.user}"\n*** Offset = 0\n'


@pytest.fixture
def moving(stopped_pool):
    stopped_pool.start()
    stopped_pool.main.stop()
    stopped_pool.mkdir("old")
    stopped_pool.write("old/Accountantnew.log", ACCOUNTS)
    return stopped_pool


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def test_a_site_moves_and_its_jobs_run(moving):
    pool = moving
    for folder in "old/8", "old/8/0", "old/8/0/cluster8.proc0.subproc0":
        pool.mkdir(folder)
    pool.script(f"{folder}/run.sh", "cat in")
    pool.write(f"{folder}/in", "spooled\n")
    pool.path(f"{folder}/link").symlink_to("in")
    pool.write("old/job_queue.log", "".join([
        record("0.0", NextClusterNum=40), "105 \n", cluster(pool, 7, JobPrio=3),
        record("7.0", JobStatus=2, RemoteHost='"gone"', Arguments='"ran"', Out='"out"'),
        record("7.1", JobStatus=5, JobPrio=9), record("7.2"), "106 \n102 7.2\n104 7.1 JobPrio\n",
        cluster(pool, 8, ShouldTransferFiles='"YES"', TransferInput='"in"', Out='"fetched"',
                LeaveJobInQueue="JobStatus == 4"),
        record("8.0", Cmd='"run.sh"', Iwd='"/gone"', SUBMIT_Iwd=f'"{pool.dir}"', StageInFinish=1),
        cluster(pool, 9, JobUniverse=9), record("9.0"), "105 \n102 7.1\n103 7.0 Cut"]))
    pool.write("old/history.20260101T000000", finished(pool, 1))
    pool.write("old/history.20260201T000000", finished(pool, 2))
    pool.write("old/history", finished(pool, 3))
    before = contents(pool.path("old"))

    done = pool.run("kuntur", "import", "--json", "old", check=False)
    assert done.returncode == 2, done.stderr
    assert json.loads(done.stdout) == {"jobs": 3, "spooled": 1, "history": 3, "accounts": 1, "not_carried": [
        "job 8.0: 'link' is a link, a special file or too deep", "job 9.0: its universe is not supported"]}
    assert contents(pool.path("old")) == before
    assert "already holds" in pool.refused("kuntur", "import", "old")

    pool.start()
    assert "stop it first" in pool.refused("kuntur", "import", "old")
    pool.wait_done("7.0")
    assert pool.read("out") == "ran\n"
    assert pool.lines("condor_q", "7", "-af", "ProcId", "JobStatus", "JobPrio") == ["1 5 3"]
    assert pool.lines("condor_history", "-af", "ClusterId") == ["7", "3", "2", "1"]
    pool.wait_status("8.0", 4)
    pool.run("condor_transfer_data", "8.0")
    assert pool.read("fetched") == "spooled\n"
    line = eventually(lambda: [row for row in pool.lines("condor_userprio", "-all", "-allusers") if "ann@x" in row])
    assert [float(word) for word in line[0].split()[2:4]] == pytest.approx([40, 50], rel=0.05)
    assert pool.submit("executable = /bin/true\nqueue") == 40


def test_a_damaged_log_imports_nothing(moving):
    moving.write("old/job_queue.log", record("0.0") + "nonsense\n" + record("1.0"))
    spool = moving.main.dir / "spool"
    before = set(contents(spool))
    assert "damaged at line 2" in moving.refused("kuntur", "import", "old")
    assert set(contents(spool)) <= before
    moving.write("old/job_queue.log", record("0.0"))
    assert "Accounts:      1" in moving.run("kuntur", "import", "old").stdout
