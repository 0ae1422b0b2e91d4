"""kuntur check, and the same findings in the daemons' logs."""

import json
import re

import pytest

from harness import SOURCE

TEMPLATES = SOURCE / "src/config/templates.def"


def check(workspace, text):
    """The exit status, and each finding as (line, severity, kind, suggestion)."""
    result = workspace.run("kuntur", "check", "--json", workspace.write("site.conf", text), check=False)
    found = json.loads(result.stdout)["findings"]
    return result.returncode, [(f["line"], f["severity"], f["kind"], f["suggestion"]) for f in found]


def test_the_defaults_are_in_order(workspace):
    assert workspace.lines("kuntur", "check", workspace.write("empty.conf", "")) == ["The configuration is in order."]


def test_mistyped_knobs_get_the_nearest(workspace):
    meant = {
        "STRAT": "START",
        "num_cpu": "NUM_CPUS",
        "STARTD_ATRS": "STARTD_ATTRS",
        "SCHEDD.MAX_JOBS_RUNING": "MAX_JOBS_RUNNING",
        "NUM_SLOT_TYPE_1": "NUM_SLOTS_TYPE_1",
        "SLOT_TYPE_2_PARTITIONABEL": "SLOT_TYPE_2_PARTITIONABLE",
        "STARTD_CRON_disk_EXECUTEABLE": "STARTD_CRON_disk_EXECUTABLE",
    }
    expected = [(line, "warning", "mistyped", knob) for line, knob in enumerate(meant.values(), 1)]
    assert check(workspace, "".join(f"{typed} = 1\n" for typed in meant)) == (2, expected)


def test_knobs_that_do_nothing(workspace):
    harmless = "NEGOTIATOR_CYCLE_DELAY = 1\nSTARTER_LOG = x\nOUR_SITE = x\n"
    notes = [(1, "note", "not-needed", None), (2, "note", "not-needed", None), (3, "note", "unused", None)]
    assert check(workspace, harmless) == (0, notes)
    assert check(workspace, "FLOCK_TO = elsewhere\n") == (2, [(1, "warning", "not-supported", None)])


def test_every_error_is_found_at_once(workspace):
    text = "START = (Cpus >\nNUM_CPUS = many\nSCHEDD.SYSTEM_PERIODIC_HOLD = 1 +\nSLOT1_RANK = )\n"
    errors = [(line, "error", "invalid", None) for line in (1, 2, 3)]
    assert check(workspace, text) == (1, errors + [(4, "warning", "invalid", None)])
    assert check(workspace, "this is no statement\n") == (1, [(None, "error", "unreadable", None)])


def test_attributes_that_nothing_publishes(workspace):
    text = """\
        START = KeybordIdle > 60
        RANK = MY.Nonesuch =?= 1
        HasScratch = true
        PREEMPT = !HasScratch
        SUSPEND = TARGET.IsPolite
        STARTD_ATTRS = Colour
        Colour = crimson
        """
    assert check(workspace, text) == (
        2,
        [
            (1, "warning", "unpublished", "KeyboardIdle"),
            (2, "warning", "unpublished", None),
            (3, "note", "unused", None),
            (4, "warning", "unpublished", None),
            (5, "note", "unpublished", None),
            (7, "warning", "unpublished", None),
        ],
    )


def test_what_a_site_uses_or_publishes_draws_nothing(workspace):
    text = """\
        STARTS = 3
        MEMORY = 1024 * $(STARTS)
        RANKS = true
        if defined RANKS
        endif
        MATLAB_LIMIT = 4
        STARTD.STARTD_ATTRS = Rack
        SLOT1_Rack = 7
        SUBMIT_ATTRS = Campus
        Campus = "north"
        MACHINE_RESOURCE_Tapes = 2
        JOB_TRANSFORM_NAMES = Tag
        JOB_TRANSFORM_Tag @=end
            SET Tier 1
            COPY Owner Sponsor
        @end
        use FEATURE : StartdCronPeriodic(heat, 60, /bin/true)
        STARTD_CRON_heat_PREFIX = Heat_
        START = Rack > 1 && Campus == "north" && RequestTapes <= TotalTapes && Heat_Now < 80
        SYSTEM_PERIODIC_HOLD = Tier > 1 && Sponsor == Owner && NumJobStarts > 3 && CurrentTime > QDate
        """
    assert check(workspace, text) == (0, [])


def test_the_templates_draw_nothing(workspace):
    templates = re.findall(r"^TEMPLATE\((\w+), (\w+),(.*?)\)\n(?=\S|\n)", TEMPLATES.read_text(), re.M | re.S)
    plain = [(kind, name) for kind, name, text in templates if not re.search(r"too few|Hook", text)]
    plain.remove(("SECURITY", "Host_Based"))
    assert len(plain) > 25
    # Each of these replaces the policy, to which the others add.
    whole = [each for each in plain if re.search("Desktop|Always|Limit_Job", each[1])]
    for chosen in [[each] for each in whole] + [[each for each in plain if each not in whole]]:
        assert check(workspace, "".join(f"use {kind} : {name}\n" for kind, name in chosen)) == (0, []), chosen


def test_words_name_the_place_and_pass_no_escape(workspace):
    file = workspace.write("site.conf", "\nNUM_CPU = 1\nMEMORY = \x1b[2J\n")
    said = workspace.refused("kuntur", "check", file)
    assert f"warning: {file}, line 2: NUM_CPU is not a knob of Kuntur's: did you mean NUM_CPUS?\n" in said
    assert said.endswith("1 error, 1 warning, 0 notes.\n") and "\x1b" not in said


@pytest.mark.config("NUM_CPU = 1\nRANK = Memroy\nNEGOTIATOR_CYCLE_DELAY = 1")
def test_daemons_log_the_same(pool):
    found = json.loads(pool.run("kuntur", "check", "--json", check=False).stdout)["findings"]
    assert [finding["name"] for finding in found] == ["NUM_CPU", "RANK", "NEGOTIATOR_CYCLE_DELAY"]
    for finding in found:
        assert finding["message"] in pool.main.log("MasterLog")
        assert finding["message"] in pool.main.log("StartLog")
