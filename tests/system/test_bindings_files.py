"""Spooling and retrieval by HTCondor's own clients."""

import random

import pytest

from transfers import events, spooled

SPOOL = """
    import sys
    schedd = htcondor.Schedd(htcondor.Collector().locate(htcondor.DaemonType.Schedd, "main"))
    result = schedd.submit(htcondor.Submit(sys.argv[1]), spool=True)
    try:
        schedd.spool(result)
    except htcondor.HTCondorException as error:
        print(error)
    """
RETRIEVE = """
    import sys
    schedd = htcondor.Schedd(htcondor.Collector().locate(htcondor.DaemonType.Schedd, "main"))
    try:
        schedd.retrieve(sys.argv[1])
    except htcondor.HTCondorException:
        print("refused")
    """


def stranger(pool, real, *limits):
    """Options for a client that has only the manager's address and a token."""
    token = pool.token(pool.user, *limits)
    alone = {"CONDOR_CONFIG": "ONLY_ENV", "_CONDOR_COLLECTOR_HOST": pool.address()}
    return {"env": real.only_token("tokens" + "".join(limits), token) | alone}


@pytest.mark.parametrize("where", ["here", "elsewhere"])
def test_trees_go_both_ways(pool, real, where):
    options = stranger(pool, real) if where == "elsewhere" else {}
    sizes = {"empty": 0, "small": 100, "deep/block": 256 << 10, "deep/er/a b é": 700000}
    files = {name: random.Random(size).randbytes(size) for name, size in sizes.items()}
    for name, data in files.items():
        pool.write(f"in/{name}", data)
    pool.mkdir("in/hollow")
    pool.script("in/tool", "echo ran")
    pool.write("stdin", "typed\n")
    pool.write("job", "#!/bin/sh\ncat; in/tool >&2; cp -r in made; echo $1 >name\n")
    pool.mkdir("o u t s")
    description = """executable = job\narguments = $(Process)\ninput = stdin\nlog = log
        output = o u t s/out.$(Process)\nerror = err.$(Process)\ntransfer_input_files = in
        transfer_output_files = made, name\ntransfer_output_remaps = "name = name.$(Process)"\nqueue 2"""
    assert real.python(SPOOL, description, **options) == []
    pool.run("rm", "-r", "in", "job", "stdin")
    assert ("SUBMIT_UserLog" in pool.wait_status(1, 4)[0]) == (where == "elsewhere")
    assert not pool.path("made").exists()

    for cluster in (7, 1):
        assert real.python(RETRIEVE, f"ClusterId == {cluster}", **options) == []
    assert {name: pool.path(f"made/{name}").read_bytes() for name in files} == files
    assert pool.path("made/hollow").is_dir() and pool.lines("made/tool") == ["ran"]
    returned = {"o u t s/out.0": "typed\n", "err.1": "ran\n", "name.0": "0\n", "name.1": "1\n"}
    assert {name: pool.read(name) for name in returned} == returned
    assert [events(pool).count(event) for event in ("000", "001", "005")] == [2, 2, 2]


def test_our_commands_and_theirs_fetch_each_other_s_jobs(pool, real):
    pool.mkdir("outs")
    description = "executable = /bin/echo\narguments = $(Cluster)\noutput = outs/$(Cluster)\nqueue"
    pool.write("theirs.sub", description)
    real.run("condor_submit", "-spool", "theirs.sub")
    pool.submit(description, "-spool")
    for cluster in (1, 2):
        pool.wait_status(cluster, 4)
    pool.run("condor_transfer_data", 1)
    real.run("condor_transfer_data", 2)
    assert (pool.read("outs/1"), pool.read("outs/2")) == ("1\n", "2\n")
    pool.wait_done(2)


def test_input_that_is_not_whole_is_dropped_and_its_job_stays_held(pool, real):
    pool.write("deep/" + "d/" * 70 + "file", "")
    pool.write("fine", bytes(300000))
    description = "executable = /bin/true\ntransfer_input_files = fine, {}\nqueue"
    assert "too deep" in "".join(real.python(SPOOL, description.format("deep")))
    assert "missing" in "".join(real.python(SPOOL, description.format("missing")))
    assert [ad["HoldReasonCode"] for ad in pool.jobs()] == [16, 16]
    pool.eventually(lambda: spooled(pool), [])


def test_results_are_only_for_those_who_may_change_the_job(pool, real):
    pool.wait_status(pool.submit("executable = /bin/echo\noutput = out\nqueue", "-spool"), 4)
    token = pool.token("daemon")
    real.python(RETRIEVE, "true", env=real.only_token("other", token))
    assert real.python(RETRIEVE, "true", **stranger(pool, real, "-authz", "READ")) == ["refused"]
    assert not pool.path("out").exists()
    assert real.python(RETRIEVE, "true", **stranger(pool, real)) == []
    assert pool.read("out") == "\n"


def test_the_older_bindings_spool_and_retrieve(pool, real):
    pool.write("in", "text")
    real.python("""
        schedd, job = htcondor.Schedd(), htcondor.Submit("executable = /bin/cat\\ninput = in\\noutput = out")
        schedd.spool(list(job.jobs(clusterid=schedd.submit(job, spool=True).cluster())))
        """, v1=True)
    pool.wait_status(1, 4)
    real.python('htcondor.Schedd().retrieve("ClusterId == 1")', v1=True)
    assert pool.read("out") == "text"


def test_input_cannot_be_replaced_once_it_is_spooled(pool, real):
    assert real.python("""
        schedd = htcondor.Schedd()
        result = schedd.submit(htcondor.Submit("executable = /bin/true\\nrequirements = false"), spool=True)
        for _ in range(2):
            try:
                schedd.spool(result)
                print("spooled")
            except htcondor.HTCondorException:
                print("refused")
        """) == ["spooled", "refused"]
