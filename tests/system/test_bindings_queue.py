"""HTCondor's own bindings and tools submit, query, edit and act on jobs."""

import textwrap

import pytest

from harness import eventually

PRELUDE = """
schedd = htcondor.Schedd()
def held(**commands):
    return htcondor.Submit({"executable": "/bin/true", "hold": "true", **commands})
def refusal(call):
    try:
        call()
    except Exception as error:
        return str(error)
    raise SystemExit("it was not refused")
"""


def script(real, text, **options):
    return real.python(PRELUDE + textwrap.dedent(text), **options)


@pytest.mark.parametrize("v1", [False, True])
def test_late_jobs_get_their_items_and_what_the_digest_leaves_out(pool, real, v1):
    pool.script("show", 'echo "$1 $2 $FIXED $WORD"')
    for name in ("a", "b", "c"):
        pool.mkdir(name)
    cluster, = script(real, """
        rows = [{"place": place, "word": word} for place, word in zip("abc", ["uno", "dos, tres", "ñawi"])]
        print(schedd.submit(htcondor.Submit({
            "executable": "show", "arguments": "$(place) $(ProcId)", "initialdir": "$(place)", "output": "out",
            "environment": "\\"WORD='$(word)'\\"", "getenv": "FIXED", "My.Place": '"$(place)"',
            "request_memory": "10 + $(ProcId)", "requirements": "Cpus > 0", "max_idle": "1",
        }), itemdata=iter(rows)).cluster())
    """, v1=v1, env={"FIXED": "mine"})
    eventually(lambda: len(pool.history(cluster)), 3)
    assert [pool.read(f"{name}/out") for name in "abc"] == ["a 0 mine uno\n", "b 1 mine dos, tres\n", "c 2 mine ñawi\n"]
    assert sorted(pool.lines("condor_history", "-af", "Place", "RequestMemory")) == ["a 10", "b 11", "c 12"]


def test_queries_actions_and_edits(pool, real):
    script(real, """
        c = schedd.submit(held(**{"My.Size": "$(ProcId)", "My.Twice": "2 * Size"}), count=3000).cluster()
        ads = schedd.query("Size >= 1000", ["Twice"])
        assert [ad.eval("Twice") for ad in ads] == list(range(2000, 6000, 2))
        assert set(ads[0]) <= {"Twice", "Size", "ServerTime"}, ads[0]
        assert len(schedd.query(limit=7)) == 7
        assert schedd.query(opts=htcondor.QueryOpt.SummaryOnly)[0]["Held"] == 3000
        refusal(lambda: schedd.query(opts=htcondor.QueryOpt.AutoCluster))

        assert schedd.edit("Size < 5", "Note", classad.quote('a "b" c')) == 5
        schedd.edit([f"{c}.7", f"{c}.9"], "Note", '"named"')
        assert [ad["Note"] for ad in schedd.query("Note isnt undefined", ["Note"])] == ['a "b" c'] * 5 + ["named"] * 2
        refusal(lambda: schedd.edit([f"{c}.0"], "Owner", '"root"'))
        refusal(lambda: schedd.edit([f"{c}.3000"], "Note", "1"))

        done = schedd.act(htcondor.JobAction.Vacate, [f"{c}.0", f"{c}.3000"])
        assert (done["TotalSuccess"], done["TotalBadStatus"], done["TotalNotFound"]) == (0, 1, 1), done
        assert schedd.act(htcondor.JobAction.Remove, "Size >= 2")["TotalSuccess"] == 2998
    """)
    eventually(lambda: len(pool.jobs()), 2)
    script(real, """
        assert sorted(ad["Size"] for ad in schedd.history("true", ["Size"])) == list(range(2, 3000))
        assert len(schedd.history("Size > 100", [], match=4)) == 4
        refusal(lambda: schedd.jobEpochHistory("true", []))
    """)
    real.run("condor_qedit", "-constraint", "Size == 1", "Size", "8", "Other", "9")
    assert pool.lines("condor_q", "-af", "Size", "Other") == ["0 undefined", "8 9"]
    said = real.run("condor_rm", "1.0", "1.5000")
    assert "Job 1.0 marked for removal" in said.stdout and "1.5000 not found" in said.stderr


@pytest.mark.config("""
    SUBMIT_REQUIREMENT_NAMES = Modest
    SUBMIT_REQUIREMENT_Modest = RequestCpus < 100
    SUBMIT_REQUIREMENT_Modest_REASON = "too many cores"
""")
def test_a_transaction_is_whole_or_nothing(pool, real):
    script(real, """
        def both(second, then=lambda: None):
            with schedd.transaction() as transaction:
                held().queue(transaction, 2)
                second.queue(transaction)
                then()
        assert "too many cores" in refusal(lambda: both(held(request_cpus="100")))
        assert "universes" in refusal(lambda: both(held(universe="parallel", machine_count="1")))
        refusal(lambda: both(held(), lambda: 1 / 0))
        assert schedd.query() == []
        both(held())
    """, v1=True)
    assert pool.lines("condor_q", "-af", "ProcId", "TotalSubmitProcs") == ["0 2", "1 2", "0 1"]


def test_a_dag_from_the_bindings_runs(pool, real):
    pool.script("step", 'echo "$1" >>order')
    pool.write("step.sub", "executable = step\narguments = $(JOB)\nshould_transfer_files = no\nqueue\n")
    pool.write("two.dag", "JOB A step.sub\nJOB B step.sub\nPARENT A CHILD B\n")
    cluster, = script(real, 'print(schedd.submit(htcondor.Submit.from_dag("two.dag", {"maxjobs": 1})).cluster())')
    assert [ad["ExitCode"] for ad in pool.wait_done(cluster)] == [0]
    assert pool.read("order") == "A\nB\n"
