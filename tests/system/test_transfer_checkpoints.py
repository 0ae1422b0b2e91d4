"""What leaves a job before it ends: checkpoints, the files of an evicted job, and streamed output."""

import pytest

from jobs import hold_of
from transfers import TRANSFERS, events, run, spooled, tree

AWAIT_GO = 'until [ -e "$1/go" ]; do sleep 0.05; done'
COUNTER = f"""
    step=$(cat deep/state 2>/dev/null || echo 0)
    echo "from $step" | tee -a "$1/trace"
    if [ $step -lt 2 ]; then mkdir -p deep; echo $((step + 1)) >deep/state; exit 85; fi
    {AWAIT_GO}
    echo $step >answer
    """
CHECKPOINTS = "checkpoint_exit_code = 85\ntransfer_checkpoint_files = deep/state\noutput = out\n"


def start(pool, script, settings):
    pool.script("job", script)
    return pool.submit(f"{TRANSFERS}arguments = {pool.dir}\n{settings}\nqueue")


def await_text(pool, name, text):
    pool.eventually(lambda: pool.path(name).exists() and pool.read(name), text)


def finish(pool, cluster):
    pool.write("go", "")
    (ad,) = pool.wait_done(cluster)
    pool.eventually(lambda: spooled(pool), [])
    return ad


@pytest.mark.parametrize("streams", [False, True])
def test_a_later_attempt_starts_from_the_last_checkpoint(site, streams):
    cluster = start(site, COUNTER, f"{CHECKPOINTS}stream_output = {streams}")
    await_text(site, "trace", "from 0\nfrom 1\nfrom 2\n")
    site.eventually(lambda: site.jobs(cluster)[0].get("CheckpointNumber") == 1)
    assert [path.name for path in site.main.dir.glob("spool/users/*/1.0/*")] == ["saved.2"]
    site.run("condor_vacate_job", "-fast", cluster)
    await_text(site, "trace", "from 0\nfrom 1\nfrom 2\nfrom 2\n")
    ad = finish(site, cluster)
    assert (ad["ExitCode"], ad["NumJobStarts"], site.read("answer")) == (0, 2, "2\n")
    assert site.read("out") == "from 0\nfrom 1\nfrom 2\n"


def test_checkpoints_on_a_shared_file_system_restart_the_job_in_place(pool):
    pool.write("go", "")
    ad = finish(pool, start(pool, COUNTER, f"{CHECKPOINTS}should_transfer_files = IF_NEEDED"))
    assert (ad["CheckpointNumber"], ad["NumJobStarts"], pool.read("out")) == (1, 1, "from 0\nfrom 1\nfrom 2\n")


@pytest.mark.parametrize("daemon", ["access", "execute"])
def test_a_checkpoint_taken_while_a_daemon_is_away_is_not_lost(pool, daemon):
    script = f'[ -e state ] && exit 0; echo started >"$1/trace"; {AWAIT_GO}; touch state; exit 85'
    cluster = start(pool, script, "checkpoint_exit_code = 85")
    await_text(pool, "trace", "started\n")
    pool.kill(daemon)
    ad = finish(pool, cluster)
    assert (ad["ExitCode"], ad["CheckpointNumber"], ad["NumShadowStarts"]) == (0, 0, 1)


def test_a_broken_checkpoint_holds_the_job_and_leaves_the_last_one(pool):
    script = """
        if [ ! -e a ]; then echo 1 | tee a >b; exit 85; fi
        if [ ! -e "$1/go" ]; then echo 2 >a; rm b; exit 85; fi
        cat a b
        """
    cluster = start(pool, script, "checkpoint_exit_code = 85\ntransfer_checkpoint_files = a, b\noutput = out")
    assert hold_of(pool, cluster)[:2] == (12, 2)
    pool.write("go", "")
    pool.run("condor_release", cluster)
    finish(pool, cluster)
    assert pool.read("out") == "1\n1\n"


@pytest.mark.parametrize("erases", [True, False])
def test_what_an_evicted_job_leaves_comes_back_to_it(site, erases):
    site.write("in/data", "original\n")
    script = f"""
        trap 'echo changed >data; echo early >>made; exit 1' TERM
        cat data | tee -a "$1/trace"
        {AWAIT_GO}
        """
    settings = "when_to_transfer_output = ON_EXIT_OR_EVICT\ntransfer_input_files = in/data\noutput = out\n"
    cluster = start(site, script, f"{settings}erase_output_and_error_on_restart = {erases}")
    await_text(site, "trace", "original\n")
    site.run("condor_vacate_job", cluster)
    await_text(site, "trace", "original\nchanged\n")
    site.run("condor_hold", cluster)
    site.run("condor_release", cluster)
    await_text(site, "trace", "original\nchanged\nchanged\n")
    assert tree(site) == {"in/data", "trace"}
    finish(site, cluster)
    assert (site.read("made"), site.read("data"), site.read("in/data")) == ("early\nearly\n", "changed\n", "original\n")
    assert site.read("out") == ("changed\n" if erases else "original\nchanged\nchanged\n")


def test_streams_grow_in_place_while_the_job_runs(site):
    inode = site.write("logs/out", "left from an earlier and longer run\n").stat().st_ino
    script = f"echo one; echo warning >&2; {AWAIT_GO}; seq 100000; echo more >&2"
    cluster = start(site, script, "output = logs/out\nerror = err\nstream_output = true")
    await_text(site, "logs/out", "one\n")
    assert not site.path("err").exists()
    finish(site, cluster)
    assert site.read("logs/out").split() == ["one", *map(str, range(1, 100001))]
    assert site.read("err") == "warning\nmore\n" and site.path("logs/out").stat().st_ino == inode


def test_streaming_outlasts_the_daemons_and_brings_a_held_jobs_last_words(pool):
    script = f"trap 'echo last; exit 1' TERM; echo one; {AWAIT_GO}; echo two >&2; while :; do sleep 0.05; done"
    cluster = start(pool, script, "output = both\nerror = both\nstream_error = true")
    await_text(pool, "both", "one\n")
    pool.restart("execute")
    pool.restart("access")
    pool.write("go", "")
    await_text(pool, "both", "one\ntwo\n")
    pool.run("condor_hold", cluster)
    await_text(pool, "both", "one\ntwo\nlast\n")


def test_a_stream_that_cannot_be_written_holds_the_job_at_its_end(pool):
    pool.mkdir("out")
    assert hold_of(pool, start(pool, "echo one; touch made", "output = out\nstream_output = true"))[:2] == (12, 21)
    assert tree(pool) == {"made"}


def test_a_failed_job_whose_output_is_missing_tells_its_exit_code_first(pool):
    code, _, reason = hold_of(pool, start(pool, "exit 3", "transfer_output_files = result"))
    assert code == 12 and reason.startswith("The job exited with code 3. Transfer output files failure")


def test_output_directory_takes_everything(pool):
    ad = run(pool, "echo said; touch a b", 'output = out\noutput_directory = runs/$(Cluster)\n'
             'transfer_output_remaps = "b = c"')
    assert tree(pool) == {"runs/1/out", "runs/1/a", "runs/1/c"} and events(pool)[-1] == "005"
    assert ad["TransferOutputStats"]["CedarFilesCountTotal"] == 3
    assert ad["TransferInStarted"] <= ad["TransferOutFinished"] and "TransferringOutput" not in ad
