"""STARTD_CRON: the site's programs whose output becomes part of slots' ads."""

import signal
from pathlib import Path

import pytest

from jobs import IDLE, RUNNING, SLEEPER


def probe(pool, name, body, **settings):
    settings = {"EXECUTABLE": pool.script(name, body), "CWD": pool.dir, "PERIOD": "0.1"} | settings
    pool.main.configure(f"STARTD_CRON_JOBLIST = $(STARTD_CRON_JOBLIST) {name}")
    for setting, value in settings.items():
        pool.main.configure(f"STARTD_CRON_{name}_{setting} = {value}")


def say(pool, text):
    pool.write("next", text).rename(pool.path("said"))


def shown(pool, *attributes):
    return pool.lines("condor_status", "-af", *attributes)


def shows(pool, attributes, *want):
    pool.eventually(lambda: shown(pool, *attributes.split()), list(want))


def numbers(pool, name):
    return [int(line) for line in pool.lines_of(name)]


def alive(pids):
    return [pid for pid in pids if Path(f"/proc/{pid}/cwd").exists()]


@pytest.mark.config("NUM_CPUS = 2\nColour = 1\nSTARTD_ATTRS = Colour")
def test_figures_override_the_machines_but_not_the_slots_and_go_when_no_longer_printed(stopped_pool):
    pool = stopped_pool
    say(pool, 'Colour = 2\nTotalLoadAvg = 77\nCpus = 9\nTotalCpus = 9\nState = "Owner"\nGone = 1\n')
    probe(pool, "p", "cat said")
    pool.start()
    shows(pool, "Colour TotalLoadAvg Cpus TotalCpus State Gone", "2 77 2 2.0 Unclaimed 1")
    assert "only the daemon sets it" in shown(pool, "ProbeProblems")[0]
    say(pool, "")
    shows(pool, "Colour TotalLoadAvg==77 Gone ProbeProblems", "1 false undefined undefined")


def test_a_probe_gets_its_arguments_and_environment_and_no_descriptor(stopped_pool):
    body = 'echo "Seen = \\"$1|$2|$SITE|$(pwd)\\""\nexec /usr/bin/find /proc/self/fd -lname "*:*" -printf "Fd%f = 1\\n"'
    probe(stopped_pool, "p", body, ARGS="\"one 'two words'\"", ENV="SITE=here;B=2", PREFIX="My", MODE="oneshot")
    stopped_pool.start()
    shows(stopped_pool, "MySeen MyLastUpdate>0", f"one|two words|here|{stopped_pool.dir} true")
    assert sorted(name for name in stopped_pool.slots()[0] if name.startswith("MyFd")) == ["MyFd1", "MyFd2"]


@pytest.mark.config("""
    NUM_CPUS = 4
    NUM_SLOTS_TYPE_1 = 2
    NUM_SLOTS_TYPE_2 = 2
    SLOT_TYPE_2_NAME_PREFIX = zed""")
def test_tagged_ads_choose_their_slots(stopped_pool):
    pool = stopped_pool
    say(pool, """
        V = 1
        SlotId = 1
        -a
        T = 2
        SlotTypeId = 2
        - b update:true
        V = 3
        SlotName = "zed3"
        -c
        V = 4
        SlotMergeConstraint = TARGET.SlotID == 4
        -d
        V = 10
        - update:true""")
    probe(pool, "p", "cat said")
    probe(pool, "q", "echo Only = 1", SLOTS="2, 3")
    pool.start()
    shows(pool, "SlotID V T?:0 Only?:0", "1 1 0 0", "2 10 0 1", "3 3 2 1", "4 4 2 0")
    say(pool, "V = 5")
    shows(pool, "V T?:0", *["5 0"] * 4)


def test_a_constraint_tells_a_dynamic_slot_from_its_parent(stopped_pool):
    pool = stopped_pool
    say(pool, "D = 1\nSlotMergeConstraint = DynamicSlot\n-d\nP = 1\nSlotMergeConstraint = PartitionableSlot\n-p")
    probe(pool, "p", "cat said")
    pool.start()
    shows(pool, "P", "1")
    pool.submit(SLEEPER + "queue")
    shows(pool, "D?:0 P?:0", "0 1", "1 0")
    say(pool, "D = 2")
    shows(pool, "D?:0 P?:0", "2 0", "2 0")


@pytest.mark.config("START = Broken =!= true")
def test_a_start_that_reads_a_probe_is_closed_before_its_figures_and_after_they_go_stale(stopped_pool):
    pool = stopped_pool
    probe(pool, "p", "until [ -e said ]; do sleep 0.05; done\n. ./said", MAX_AGE="1s")
    pool.start()
    job = pool.submit(SLEEPER + "queue")
    shows(pool, "AwaitedProbes Requirements", "p false")
    assert pool.jobs(job)[0]["JobStatus"] == IDLE
    say(pool, "echo Broken = false; exit 1")
    pool.wait_status(job, RUNNING)
    say(pool, "echo no disk >&2; exit 3")
    problem = "p: it exited with status 3 (no disk), so its figures are withdrawn"
    shows(pool, "Broken AwaitedProbes ProbeProblems", *[f"undefined p {problem}"] * 2)
    assert "its figures are withdrawn" in pool.main.log("StartLog")
    second = pool.submit(SLEEPER + "queue")
    assert [ad["JobStatus"] for ad in pool.jobs()] == [RUNNING, IDLE]
    say(pool, "echo Broken = false")
    pool.wait_status(second, RUNNING)


@pytest.mark.parametrize("body, settings, problem", [
    ("echo Half = 1; sleep 1000", {"TIMEOUT": "0.3"}, "it ran for too long"),
    ("echo Half = 1; sleep 1000", {"KILL": "True"}, "still running when it was due again"),
    ("yes Half = 1", {"PERIOD": "1h"}, "it printed more than 1 MiB"),
    ("echo Half = 1; kill -9 $$", {}, "killed by signal 9"),
    ("echo Half = two words", {}, "line 1 of its output, 'Half = two words', was skipped"),
    ("", {"EXECUTABLE": "/no/such"}, "cannot run '/no/such': No such file"),
    ("", {"CWD": "/no/such"}, "cannot enter '/no/such'"),
    ("", {"PERIOD": "soon"}, "STARTD_CRON_p_PERIOD: 'soon' is not a time"),
    ("", {"MODE": "OnDemand"}, "it never runs"),
])
def test_a_probe_that_goes_wrong_says_why_and_gives_no_figures(stopped_pool, body, settings, problem):
    probe(stopped_pool, "p", body, **settings)
    stopped_pool.start()
    stopped_pool.eventually(lambda: problem in shown(stopped_pool, "ProbeProblems")[0])
    assert shown(stopped_pool, "Half", "AwaitedProbes") == ["undefined undefined"]
    assert problem in stopped_pool.main.log("StartLog")


def test_no_process_outlives_its_run_or_a_killed_daemon(stopped_pool):
    pool = stopped_pool
    stray = "setsid sh -c 'echo $$ >>NAME; exec sleep 1000' &\nuntil [ -s NAME ]; do sleep 0.05; done\n"
    probe(pool, "once", stray.replace("NAME", "left") + "echo Done = 1", MODE="OneShot")
    probe(pool, "ever", "trap '' TERM; echo $$ >>held\n" + stray.replace("NAME", "kept") + "wait", MODE="WaitForExit")
    pool.start()
    shows(pool, "Done", "1")
    assert not alive(numbers(pool, "left"))
    pids = pool.eventually(lambda: numbers(pool, "kept")) + numbers(pool, "held")
    assert len(alive(pids)) == 2
    pool.main.kill("execute", signal.SIGKILL)
    pool.eventually(lambda: alive(pids), [])


def test_reconfiguration_signals_reruns_changes_and_removes(stopped_pool):
    pool = stopped_pool
    body = "trap 'echo Hup = $$; echo -' HUP\necho Pid = $$; echo - first\nwhile sleep 0.05; do :; done"
    probe(pool, "ever", body, MODE="WaitForExit", RECONFIG="true")
    probe(pool, "again", "echo 1 >>runs; echo Again = $(wc -l <runs)", MODE="OneShot", RECONFIG_RERUN="true")
    probe(pool, "once", "echo 1 >>once.runs; echo Once = $(wc -l <once.runs)", MODE="OneShot")
    probe(pool, "word", "echo Word = $1", ARGS="1", PERIOD="5*60")
    probe(pool, "never", "echo Never = 1", CONDITION="TotalCpus < 0")
    probe(pool, "gone", "echo Gone = 1")
    pool.start()
    shows(pool, "Pid>0 Again Once Word Gone", "true 1 1 1 1")
    pool.reconfigure("STARTD_CRON_JOBLIST = ever again once word never\nSTARTD_CRON_word_ARGS = 2")
    shows(pool, "Hup==Pid Again Once Word Never Gone", "true 2 1 2 undefined undefined")


def test_probes_take_turns_when_their_load_is_too_much_together(stopped_pool):
    for name in "abc":
        body = f"mkdir lock || touch clash\nsleep 0.1; rmdir lock; echo {name} = 1"
        probe(stopped_pool, name, body, JOB_LOAD="0.06", PERIOD="0.01")
    stopped_pool.start()
    shows(stopped_pool, "a b c", "1 1 1")
    assert not stopped_pool.path("clash").exists()
