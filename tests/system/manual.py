"""Reads the manual's pages, and follows their examples as a reader would. docs/contributing.md has the rules."""

import re
import select
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from harness import PATIENCE, eventually

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(
    r"^(?: *<!-- not run: (?P<excuse>[^\n]+) -->\n)?(?P<indent> *)```(?P<info>[^\n]*)\n(?P<text>.*?)^ *```$",
    re.M | re.S,
)
# The host of every example. A personal pool reads this file, and `ini apply` adds to it.
SETTINGS = """\
NETWORK_HOSTNAME = node1
UID_DOMAIN = example.org
NUM_CPUS = 4
MEMORY = 8192
SINGULARITY =
DOCKER =
"""
# These change nothing, so they are repeated until the pool has come as far as the page shows.
LOOKS = re.compile(
    r"(cat|condor_(config_val|history|q|status|tail)|kuntur (dag status|report|top|why)|curl.*/metrics)\b"
)
TIMES = re.compile(r"(\d+[-/]\d+([-/]\d+)?[ T]|\d+\+)?\d\d:\d\d(:\d\d)?")


class Example(NamedTuple):
    place: str
    language: str
    words: list  # what follows the language
    text: str
    excuse: str

    def file(self):
        return next((word.removeprefix("file=") for word in self.words if word.startswith("file=")), None)


def examples_in(page):
    text = page.read_text()
    for fence in FENCE.finditer(text):
        language, *words = fence["info"].split() or [""]
        line = text.count("\n", 0, fence.start("info")) + 1
        body = re.sub(f"(?m)^{fence['indent']}", "", fence["text"])
        if language != "text":
            yield Example(f"{page.relative_to(ROOT)}:{line}", language, words, body, fence["excuse"])


def prose_of(page):
    return FENCE.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them."""
    headings = re.findall(r"(?m)^#+ (.*)", prose_of(page))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def commands_in(session):
    """Each command after a prompt, with its continued lines, and the output that is shown for it."""
    before, *parts = re.split(r"(?m)^\$ ((?:.*\\\n)*.*)\n", session)
    assert not before and parts, "a console example begins with '$ '"
    return zip(parts[::2], parts[1::2])


def settled(output):
    return TIMES.sub("TIME", " ".join(output.split()))


class Reader:
    """Somebody at one shell, in an empty home, with a personal pool."""

    def __init__(self, workspace):
        self.workspace, self.clients, self.patience = workspace, None, PATIENCE
        self.home = Path(workspace.env["HOME"])
        self.settings = workspace.write(self.home / ".condor/user_config", SETTINGS)
        self.output = workspace.root / "output"
        workspace.env["KUNTUR_PERSONAL_DIR"] = str(self.home / ".local/state/kuntur/node1")
        self.shell = workspace.spawn("bash", "-o", "pipefail", cwd=self.home, stderr=subprocess.DEVNULL)

    def leave(self):
        try:
            self.shell.communicate("kill $(jobs -p); wait\n", PATIENCE)
        finally:
            self.shell.kill()
            self.workspace.run("kuntur", "down", "-fast", check=False)

    def enter(self, command):
        """Returns the exit status, and all that was printed."""
        print(f"eval {shlex.quote(command)} </dev/null >{self.output} 2>&1; echo $?", file=self.shell.stdin, flush=True)
        if not select.select([self.shell.stdout], [], [], PATIENCE)[0]:
            raise TimeoutError(f"{command} has not ended:\n{self.output.read_text()}")
        return int(self.shell.stdout.readline()), self.output.read_text()

    def succeed(self, command):
        status, printed = self.enter(command)
        assert status == 0, f"{command} gave {status}:\n{printed}"
        return printed

    def matches(self, shown, printed):
        pattern = re.escape(settled(shown)).replace("/home/ada", re.escape(str(self.home)))
        # Dots that stand apart leave out whole words, or none.
        pattern = re.sub(r"^(\\\.){3}\\ ", "(.* )?", pattern)
        pattern = pattern.replace(r"\ \.\.\.", "( .*)?").replace(r"\.\.\.", ".*")
        return re.fullmatch(re.sub(r"\bada\b", f"(ada|{self.workspace.user})", pattern), settled(printed))

    def follow(self, example):
        if name := example.file():
            self.workspace.write(self.home / name, example.text.encode(), executable=example.text.startswith("#!"))
        else:
            follow = getattr(self, f"follow_{example.language}", None)
            assert follow, "nothing runs this example: give it a language that is run, or mark it as not run"
            follow(example)

    def follow_console(self, example):
        for command, shown in commands_in(example.text):
            expected = re.search(r"# exits with (\d+)", command)

            def difference():
                status, printed = self.enter(command)
                is_right = status == (int(expected[1]) if expected else 0) and self.matches(shown, printed)
                return "" if is_right else f"$ {command}\ngave {status}, and printed:\n{printed}"

            try:
                fault = eventually(difference, "", self.patience) if LOOKS.match(command) else difference()
            except AssertionError:
                fault = difference()
            assert not fault, fault

    def follow_sh(self, example):
        for command in re.findall(r"(?:.*\\\n)*.+", example.text):
            self.succeed(command)

    def follow_ini(self, example):
        self.succeed(f"kuntur check {self.workspace.write('example.conf', example.text.encode())}")
        if "apply" in example.words:
            self.settings.write_text(self.settings.read_text() + example.text)

    def follow_submit(self, example):
        queue = "" if re.search(r"(?m)^queue\b", example.text) else "queue\n"
        file = self.workspace.write("example.sub", f"executable = /bin/true\n{example.text}{queue}".encode())
        printed = self.succeed(f"condor_submit -disable -dry-run /dev/null {file}")
        assert "WARNING" not in printed, printed

    def follow_dag(self, example):
        self.succeed(f"condor_dag_checker {self.workspace.write('example.dag', example.text.encode())}")

    def follow_python(self, example):
        file = self.workspace.write("example.py", example.text.encode())
        self.succeed(f"{self.clients}/current/bin/python {file}")

    def follow_c(self, example):
        """It is quoted from the file that follows the language."""
        assert " ".join(example.text.split()) in " ".join((ROOT / example.words[0]).read_text().split())
