"""classad_eval: its arguments, its files and its errors."""

import pytest


def test_assignments_build_the_ad_from_left_to_right(workspace):
    lines = workspace.lines("classad_eval", "a = b * 2", "a", "[b = 3]", "a", "-quiet", "b = 4; c = 1", "a + c")
    assert lines == ["[ a = b * 2 ]", "undefined", "[ a = b * 2; b = 3 ]", "6", "9"]


def test_both_names_run_it(workspace):
    assert workspace.lines("kuntur", "eval", "-quiet", 'strcat("a", 1)') == ['"a1"']


@pytest.mark.parametrize(
    "text",
    [
        "Free = Size * 2\nSize = 2\n\nSize = 9\n",
        "\ufeffFree = Size * 2\r\nSIZE = 2\r\n",
        "\ufeff[Free = Size * 2;\r\n Size = 2]",
        '[{"Free": "\\/Expr(Size * 2)\\/", "Size": 2}]',
        '<c><a n="Free"><e>Size * 2</e></a><a n="Size"><i>2</i></a></c>',
    ],
)
def test_the_target_is_the_first_ad_of_a_file_in_any_form(workspace, text):
    workspace.write("slot", text)
    workspace.write("job", "Size = 1\n")
    command = "classad_eval", "-quiet", "-my-file", "job", "-target-file", "slot", "Size", "TARGET.Size", "Free"
    assert workspace.lines(*command) == ["1", "2", "4"]


def test_debug_shows_what_an_expression_reads(workspace):
    said = workspace.run("classad_eval", "a = TARGET.b", "-debug", "a").stderr
    assert "MY.a = TARGET.b" in said and "TARGET.b is not defined" in said


@pytest.mark.parametrize(
    "arguments, said",
    [
        (["1", "2 +* 3"], "argument 2: expected a value at column 4"),
        (["-file"], "needs the name of a file"),
        (["-file", "absent"], "absent"),
        (["-file", "bad"], "bad, line 2"),
        (["(" * 600], "the limit is 500 levels"),
    ],
)
def test_bad_input_is_explained(workspace, arguments, said):
    workspace.write("bad", "a = 1\nb = (\n")
    assert said in workspace.refused("classad_eval", *arguments)
