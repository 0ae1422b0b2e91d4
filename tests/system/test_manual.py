"""The manual: its examples work, its links lead somewhere, and its generated pages are current."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from manual import PAGES, ROOT, Example, Reader, anchors_of, examples_in, prose_of


def examples_to_run(page):
    return [example for example in examples_in(page) if not example.excuse]


def name_of(page):
    return str(page.relative_to(ROOT))


def links_in(page):
    """Each as the file that it leads to, and its anchor."""
    for link in re.findall(r"\]\(([^)\s]+)\)", prose_of(page)):
        path, _, anchor = link.partition("#")
        if "://" not in path:
            yield (page.parent / path).resolve() if path else page, anchor


@pytest.fixture
def reader(workspace):
    made = Reader(workspace)
    yield made
    made.leave()


@pytest.mark.parametrize("page", filter(examples_to_run, PAGES), ids=name_of)
def test_the_examples_work(request, reader, page):
    examples = examples_to_run(page)
    if any(example.language == "python" for example in examples):
        reader.clients = request.getfixturevalue("htcondor")
    sessions = [example.text for example in examples if example.language in ("console", "sh") and not example.file()]
    if sessions and not any("kuntur up" in session for session in sessions):
        reader.succeed("kuntur up")
    for example in examples:
        try:
            name = example.file()
            others = "".join(other.text for other in examples if other != example)
            assert not name or Path(name).name in others, "no example uses this file"
            reader.follow(example)
        except AssertionError as fault:
            pytest.fail(f"{example.place}: {fault}", pytrace=False)


@pytest.mark.parametrize("info, right, wrong", [
    ("console", "$ true", "true"),
    ("console", "$ echo one\none", "$ echo one\ntwo"),
    ("console", "$ echo one\none", "$ echo one two\none"),
    ("console", "$ echo 1 2\n1\n...", "$ echo 12\n1\n..."),
    ("console", "$ echo 1 2\n...\n2", "$ echo 12\n...\n2"),
    ("console", "$ false    # exits with 1", "$ false\n..."),
    ("console", "$ true", "$ true    # exits with 1"),
    ("console", "$ condor_config_val NUM_CPUS\n4", "$ condor_config_val NUM_CPUS\n5"),
    ("sh", "true\ntrue", "false | true\ntrue"),
    ("ini", "NUM_CPUS = 4", "NUM_CPU = 4"),
    ("submit", "request_memory = 1G", "request_memroy = 1G"),
    ("dag", "JOB a a.sub", "PARENT a CHILD b"),
    ("c src/cli/commands/version.c", '.name = "version",', '.name = "edition",'),
])
def test_a_wrong_example_is_noticed(reader, info, right, wrong):
    language, *words = info.split()
    reader.follow(Example("here", language, words, right + "\n", None))
    reader.patience = 0
    with pytest.raises(AssertionError):
        reader.follow(Example("here", language, words, wrong + "\n", None))


def test_no_block_escapes(reader):
    assert not [name_of(page) for page in PAGES if re.search("```|~~~", prose_of(page))]
    with pytest.raises(AssertionError, match="nothing runs"):
        reader.follow(Example("here", "", [], "condor_q\n", None))


def test_links_lead_somewhere():
    broken = [
        f"{name_of(page)}: {os.path.relpath(file, page.parent)}#{anchor}"
        for page in PAGES
        for file, anchor in links_in(page)
        if not file.exists() or anchor and anchor not in anchors_of(file)
    ]
    assert not broken, "\n".join(broken)


def test_the_index_lists_every_page():
    index = ROOT / "docs/README.md"
    assert not set(PAGES) - {file for file, _ in links_in(index)} - {index, ROOT / "README.md"}


def test_pages_that_the_code_names_exist():
    found = subprocess.run(["grep", "-rhoIE", r"docs/[a-z/-]+\.(md|json)", "--exclude-dir=node_modules",
                            "src", "scripts", "tests", "packaging", "cmake"], cwd=ROOT, capture_output=True, text=True)
    assert found.stdout and not [name for name in found.stdout.split() if not (ROOT / name).exists()]


def test_the_reference_pages_are_current(programs):
    result = subprocess.run([sys.executable, ROOT / "scripts/reference", "--check", programs.parent],
                            capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_no_option_is_both_offered_and_refused():
    helps = re.findall(r"(?s)Usage: ([^`]*)Not supported:([^`]*)", (ROOT / "docs/reference/commands.md").read_text())
    assert helps
    for offered, refused in helps:
        assert not set(re.findall(r"(?m)^  (-[\w-]+)", offered)) & set(refused.split()), offered
