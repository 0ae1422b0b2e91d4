"""kuntur top: one frame for a program or a file, and the live view through a pty."""

import contextlib
import json
import os
import pty
import re
import signal
import termios

import pyte
import pytest

from harness import eventually

SLEEPERS = "executable = /bin/sleep\narguments = 600\nrequest_memory = 1024\n"


class Terminal:
    """Runs kuntur top on a pty, and keeps what a terminal would show."""

    def __init__(self, pool, **env):
        self.fd, self.tty = pty.openpty()
        os.set_blocking(self.fd, False)
        termios.tcsetwinsize(self.fd, (24, 100))
        self.screen = pyte.Screen(100, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.received = b""
        env = {"TERM": "linux", "LC_ALL": "C.UTF-8", "LINES": None, "COLUMNS": None, "NO_COLOR": None, **env}
        self.process = pool.spawn("kuntur", "top", "--interval", 1, stdin=self.tty, stdout=self.tty, env=env)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.communicate()
        os.close(self.fd)
        os.close(self.tty)

    def text(self):
        with contextlib.suppress(BlockingIOError):
            while data := os.read(self.fd, 65536):
                self.received += data
                self.stream.feed(data)
        return "\n".join("".join(row[x].data for x in range(self.screen.columns)).rstrip() for row in self.rows())

    def rows(self):
        return [self.screen.buffer[y] for y in range(self.screen.lines)]

    def shows(self, pattern):
        with contextlib.suppress(AssertionError):
            eventually(lambda: bool(re.search(pattern, self.text(), re.M)))
        assert re.search(pattern, self.text(), re.M), self.text()

    def press(self, keys):
        os.write(self.fd, keys.encode())

    def resize(self, rows, columns):
        self.text()
        self.screen.resize(rows, columns)
        termios.tcsetwinsize(self.fd, (rows, columns))
        self.process.send_signal(signal.SIGWINCH)

    def quit(self):
        self.press("q")
        eventually(lambda: self.text() is not None and self.process.poll() is not None)
        assert self.process.returncode == 0, self.process.stderr.read()
        assert termios.tcgetattr(self.tty)[3] & termios.ECHO


def survey(pool):
    return json.loads(pool.run("kuntur", "top", "--json").stdout)


def fill(pool):
    pool.submit(SLEEPERS + "queue 304")
    pool.submit("executable = /bin/echo\narguments = 日本語\x1b[31m\nhold = true\nqueue")
    wanted = {"jobs": 305, "running": 4, "idle": 300, "held": 1, "cpus_used": 4, "memory_mb_used": 4096}
    eventually(lambda: {key: value for key, value in survey(pool)["totals"].items() if key in wanted}, wanted)


def test_one_frame(pool):
    assert pool.lines("kuntur", "top")[-2:] == ["JOB", "No jobs"]
    fill(pool)
    found = survey(pool)
    machines = [(m["name"], m["state"], m["cpus"], m["memory_mb"]) for m in found["machines"]]
    assert machines == [("main", "busy", 4, 8192)]
    assert [job["state"] for job in found["jobs"]] == ["running"] * 4 + ["held"] + ["idle"] * 200
    assert found["jobs"][0]["machine"] == "main" and found["jobs"][0]["command"] == "sleep 600"
    text = pool.run("kuntur", "top").stdout
    assert text.startswith("Machines 1  CPUs 4/4  Memory 4.0G/8.0G\nRunning 4  Idle 300  Held 1  Users 1\n")
    assert text.endswith("\nand 100 more\n")
    assert "echo 日本語?[31m (submitted on hold" in text and "\x1b" not in text


@pytest.mark.config("use FEATURE : StaticSlots")
def test_static_slots_add_up_to_their_machine(pool):
    pool.submit(SLEEPERS + "queue")
    eventually(lambda: [(m["cpus_used"], m["cpus"], m["state"]) for m in survey(pool)["machines"]], [(1, 4, "busy")])


def test_it_follows_the_pool_the_keys_and_the_size(pool):
    with Terminal(pool) as terminal:
        terminal.shows(r"^main +idle")
        fill(pool)
        terminal.shows(r"^main +busy +\[\|{10}\] +4/4")
        terminal.shows(r"^2\.0 .* held .* echo 日本語\?\[31m")
        assert any(cell.fg == "red" for row in terminal.rows() for cell in row.values())
        terminal.press("4")
        terminal.shows(r"^Running.*\nJOB .* MEMORY")
        terminal.press("\x1b[4~")
        terminal.shows(r"^1\.203 .*\nand 100 more")
        terminal.press("1")
        for rows, columns in (1, 1), (3, 7), (60, 200):
            terminal.resize(rows, columns)
        terminal.shows(r"^1\.40 ")
        terminal.resize(12, 30)
        terminal.shows(r"^JOB +STATE +FOR +COMMAND$")
        terminal.quit()


def test_it_outlasts_a_restart_and_can_do_without_colour(pool):
    with Terminal(pool, NO_COLOR=1) as terminal:
        terminal.shows("No jobs")
        pool.restart("access")
        pool.submit(SLEEPERS + "queue")
        terminal.shows(r"^1\.0 .* running")
        assert not re.search(rb"\x1b\[[0-9;]*3[1-3]m", terminal.received)
        terminal.quit()


def test_refusals(stopped_pool):
    assert "interval" in stopped_pool.refused("kuntur", "top", "--interval", "0")
    result = stopped_pool.run("kuntur", "top", check=False)
    assert result.returncode == 1 and not result.stdout and "ERROR" in result.stderr
