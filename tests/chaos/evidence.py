"""What a run leaves in its folder: all that the checker knows. Times are seconds since boot."""

import collections
import dataclasses
import json
import threading
import time
from dataclasses import dataclass, field

INPUT_BYTES = 40000  # enough for a machine to cache
SHORT_LEASE, LONG_LEASE = 20, 2400
EXIT_UNWRITTEN = 99  # the job could not write its output


def now():
    return time.clock_gettime(time.CLOCK_BOOTTIME)


@dataclass
class Submission:
    name: str
    access: str
    count: int
    lease: int
    transfers: bool
    log: str
    answer: str = "unknown"  # or "accepted" or "refused"
    cluster: int = 0
    said: str = ""

    def jobs(self):
        return [f"{self.name}.{proc}" for proc in range(self.count)]


@dataclass
class Fault:
    kind: str
    hosts: list
    began: float
    ended: float = 0
    what: str = ""  # the program, the disk or the size of the fault
    pids: list = field(default_factory=list)


@dataclass
class Run:
    """One process of one job, by its own account."""

    number: int
    job: str
    attempt: int
    host: str
    keeper: int
    began: float
    last_seen: float
    exit_code: int = None


@dataclass
class Evidence:
    submissions: list
    faults: list
    runs: dict  # by job, in order of starting
    history: dict  # by access point: the ads
    logs: dict  # by name: the text
    outputs: dict  # by file name: the text
    complaints: list  # crashes, sanitizers' reports and whatever was left at the end


class Diary:
    """A file of records, to which any thread may add."""

    def __init__(self, path):
        self.file = path.open("w", buffering=1)
        self.lock = threading.Lock()

    def add(self, record):
        with self.lock:
            print(json.dumps(dataclasses.asdict(record)), file=self.file)


def read_runs(lines, hosts):
    """`hosts` gives the name for each network namespace."""
    runs = {}
    for line in lines:
        word, number, milliseconds, *rest = line.split()
        moment = int(milliseconds) / 1000
        if word == "start":
            job, attempt, network, keeper = rest
            runs[number] = Run(int(number), job, int(attempt), hosts[network], int(keeper), moment, moment)
        runs[number].last_seen = moment
        if word == "end":
            runs[number].exit_code = int(rest[0])
    by_job = collections.defaultdict(list)
    for run in sorted(runs.values(), key=lambda run: run.began):
        by_job[run.job].append(run)
    return dict(by_job)


def load(folder):
    def diary(name, kind):
        return [kind(**json.loads(line)) for line in (folder / name).read_text().splitlines()]

    final = json.loads((folder / "final.json").read_text())
    runs = read_runs((folder / "records").read_text().splitlines(), final.pop("hosts"))
    faults = sorted(diary("faults.jsonl", Fault), key=lambda fault: fault.began)
    return Evidence(diary("submissions.jsonl", Submission), faults, runs, **final)
