"""condor_config_val, and through it the order in which a configuration is read."""

import pytest

SITE = "Base = 2\nTwice = $(Base) * 2\nSCHEDD.Base = 5\nsecond.Base = 7\nText @=end\n one\n two\n@end\n"


def configure(workspace, text, files=None):
    for name, content in {"main.conf": text, **(files or {})}.items():
        if "/" in name:
            workspace.mkdir(name.rpartition("/")[0])
        workspace.write(name, content)
    workspace.env["CONDOR_CONFIG"] = "main.conf"


def values(workspace, *arguments, **options):
    return workspace.lines("condor_config_val", *arguments, **options)


def test_each_source_overrides_the_one_before(workspace):
    adding = {name: f"A = $(A) {name}\n" for name in ["d/20", "d/10", "d/10~", "d/.hidden", "local", "included"]}
    configure(workspace, "A = main\nLOCAL_CONFIG_FILE = local\nLOCAL_CONFIG_DIR = d\ninclude : included\n", adding)
    workspace.mkdir(workspace.root / "home/.condor")
    workspace.write(workspace.root / "home/.condor/user_config", "A = $(A) user\n")
    assert values(workspace, "A", env={"_condor_a": "$(A) env"}) == ["main included d/10 d/20 local user env"]
    assert values(workspace, "A", env={"CONDOR_CONFIG": "ONLY_ENV", "_CONDOR_A": "$(A)env"}) == ["env"]


def test_a_local_file_may_replace_the_rest_of_the_list(workspace):
    files = {"one": "A = 1\nLOCAL_CONFIG_FILE = one, three\n", "two": "A = $(A) 2\n", "three": "A = $(A) 3\n"}
    configure(workspace, "LOCAL_CONFIG_FILE = one, two\n", files)
    assert values(workspace, "A") == ["1 3"]
    assert [line.strip() for line in values(workspace, "-config")] == ["main.conf", "one", "three"]


def test_a_command_is_run_once_if_its_output_is_kept(workspace):
    configure(workspace, "include command into kept : echo A = $ENV(WORD)\ninclude ifexist : absent\n")
    assert values(workspace, "A", env={"WORD": "first"}) == values(workspace, "A", env={"WORD": "second"}) == ["first"]


@pytest.mark.parametrize(
    "arguments, wanted",
    [
        ("twice BASE", ["2 * 2", "2"]),
        ("-raw Twice", ["$(Base) * 2"]),
        ("-evaluate Twice", ["4"]),
        ("-subsystem schedd Twice", ["5 * 2"]),
        ("-subsystem schedd -local-name second Twice", ["7 * 2"]),
        ("-verbose Twice", ["Twice = 2 * 2", " # at: main.conf, line 2", " # raw: Twice = $(Base) * 2", ""]),
        ("-macro:path /a//$(Base)", ["/a/2"]),
        ("use ROLE:Execute", ["use ROLE:Execute is", "\tDAEMON_LIST = $(DAEMON_LIST) STARTD"]),
    ],
)
def test_views_of_a_setting(workspace, arguments, wanted):
    configure(workspace, SITE)
    assert values(workspace, *arguments.split()) == wanted


def test_dump_selects_by_pattern(workspace):
    configure(workspace, SITE)
    settings = [line for line in values(workspace, "-dump", "^(schedd.)?base$") if line and line[0] != "#"]
    assert settings == ["Base = 2", "SCHEDD.Base = 5"]


def test_a_written_configuration_reads_back(workspace):
    configure(workspace, SITE)
    values(workspace, "-writeconfig", "copy")
    assert values(workspace, "-root-config", "copy", "-subsystem", "SCHEDD", "Twice", "Text") == ["5 * 2", "one", "two"]


@pytest.mark.parametrize(
    "text, said",
    [
        ("B = 1\n", "Not defined: A"),
        ("A = 1\nwords alone\n", "main.conf, line 2"),
        ("LOCAL_CONFIG_FILE = absent\n", "REQUIRE_LOCAL_CONFIG_FILE"),
        ("include : main.conf\n", "the limit is 20"),
        ("include command : false\n", "exited with status 1"),
        ("A = $(B)\nB = $(A)\n", "A -> B -> A"),
    ],
)
def test_bad_configuration_is_explained(workspace, text, said):
    configure(workspace, text)
    assert said in workspace.refused("condor_config_val", "A")
