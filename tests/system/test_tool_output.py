"""The commands' output, read as the programs that drive them read it."""

import re


def nextflow_states(text):
    """Rows follow the line that starts " ID ", end at a blank line, and have the state as their sixth word."""
    lines = text.splitlines()
    first = next(number for number, line in enumerate(lines) if line.startswith(" ID ")) + 1
    return {line.split()[0]: line.split()[5] for line in lines[first:lines.index("", first)]}


def test_nextflow_submits_polls_and_removes(pool):
    def submit(*more):
        pool.write(".command.condor", "\n".join([
            "universe = vanilla", "executable = .command.run", "log = .command.log", "getenv = true",
            "request_memory = 1 GB", "request_disk = 10 MB",
            "periodic_remove = (RemoteWallClockTime - CumulativeSuspensionTime) > 3600", *more, "queue\n"]))
        said = pool.run("condor_submit", "--terse", ".command.condor").stdout
        assert re.fullmatch(r"(\d+\.0) - \1\n", said)
        return said.split()[0]

    def states():
        return nextflow_states(pool.run("condor_q", "-nobatch").stdout)

    pool.script(".command.run", "exec sleep 1000")
    assert states() == {}
    running = submit("request_cpus = 2", "machine_count = 1")
    idle, held = submit("requirements = false"), submit("hold = true")
    done = submit("executable = /bin/true", "leave_in_queue = true")
    pool.eventually(states, {running: "R", idle: "I", held: "H", done: "C"})
    pool.run("condor_rm", running, idle, held)
    pool.eventually(states, {done: "C"})
