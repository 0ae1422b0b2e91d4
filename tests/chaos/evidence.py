"""What a run leaves in its folder: all that the checker knows. Times are seconds since boot."""

import collections
import dataclasses
import json
import threading
import time
from dataclasses import dataclass, field

from dags import Dag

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
class Workflow:
    dag: Dag
    access: str
    began: float  # its submission
    answer: str  # as of a submission
    said: str = ""


# A script or a job in one try of a node. The part is PRE, POST or the job's process number.
Step = collections.namedtuple("Step", "dag node number part")


@dataclass
class Mark:
    """The beginning or end of a step, by its own account."""

    place: int  # among all marks
    is_end: bool
    step: Step
    parent: int  # of a script, its engine
    moment: float


@dataclass
class Fault:
    kind: str
    hosts: list
    began: float
    ended: float = 0
    what: str = ""  # the program, the disk or the size of the fault
    pids: list = field(default_factory=list)
    dag: str = ""  # if it was aimed at one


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
    workflows: list = field(default_factory=list)
    marks: list = field(default_factory=list)
    dag_files: dict = field(default_factory=dict)  # by name: the text of the DAGs' logs and rescue files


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


def read_marks(lines):
    return [Mark(place, word == "end", Step(dag, node, int(number), part), int(parent), float(moment))
            for place, (word, dag, node, number, part, parent, moment) in enumerate(map(str.split, lines))]


def load(folder):
    def diary(name, kind):
        return [kind(**json.loads(line)) for line in (folder / name).read_text().splitlines()]

    final = json.loads((folder / "final.json").read_text())
    runs = read_runs((folder / "records").read_text().splitlines(), final.pop("hosts"))
    faults = sorted(diary("faults.jsonl", Fault), key=lambda fault: fault.began)
    workflows = diary("workflows.jsonl", lambda dag, **rest: Workflow(Dag.of(dag), **rest))
    marks = read_marks((folder / "steps").read_text().splitlines())
    return Evidence(diary("submissions.jsonl", Submission), faults, runs, workflows=workflows, marks=marks, **final)
