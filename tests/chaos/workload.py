"""Seeded submissions, enough to keep jobs waiting at every access point."""

import itertools
import random
import re
import threading
import time

from evidence import INPUT_BYTES, LONG_LEASE, SHORT_LEASE, Diary, Submission
from testbed import JOB_PROGRAM

BACKLOG = 60  # idle jobs at each access point
LOGS = 3
OUTLASTS_LEASE_MS = 32000

SHARED = "should_transfer_files = NO"
TRANSFERRED = """\
should_transfer_files = YES
transfer_output_files = result
transfer_output_remaps = "result = $(outputs)/$(name).result"
result = result"""


def answer_of(command, said):
    """With the cluster, or 0."""
    if found := re.search(r"submitted to cluster (\d+)\.", said):
        return "accepted", int(found[1])
    return "refused" if command.returncode > 0 and "may or may not be queued" not in said else "unknown", 0


class Workload:
    def __init__(self, bed, seed):
        self.bed, self.seed = bed, seed
        self.records = bed.write(bed.root / "records", "")
        bed.write("input", bytes(INPUT_BYTES))
        self.diary = Diary(bed.root / "submissions.jsonl")
        self.numbers = itertools.count(1)
        self.accepted = []  # the size of each submission
        self.allows_long_jobs = False
        self.is_over = threading.Event()

    def length_ms(self, chance):
        longest = OUTLASTS_LEASE_MS if self.allows_long_jobs else 0
        return chance.choices([0, chance.randrange(400), chance.randrange(1000, 5000), longest], [500, 480, 18, 2])[0]

    def describe(self, host, submission, lengths):
        return "\n".join([
            f"name = {submission.name}.$(Process)",
            f"outputs = {host.disks['output'].path}",
            f"executable = {self.bed.bin / JOB_PROGRAM}",
            f"arguments = {self.records} $(name) $(length) $(result)",
            "input = input",
            "output = $(outputs)/$(name).out",
            f"log = {host.disks['events'].path / submission.log}",
            f"job_lease_duration = {submission.lease}",
            "request_memory = 64",
            "request_disk = 1024",
            "periodic_release = true",
            f'+Submission = "{submission.name}"',
            TRANSFERRED if submission.transfers else SHARED,
            f"queue length in ({' '.join(map(str, lengths))})\n",
        ])

    def submit(self, host, lengths=None, lease=None, meanwhile=lambda command: None):
        number = next(self.numbers)
        chance = random.Random(f"{self.seed} submission {number}")
        lengths = lengths or [self.length_ms(chance) for _ in range(chance.choice([1, 5, 20, 40, 80]))]
        submission = Submission(f"s{number}", host.name, len(lengths),
                                lease or chance.choice([SHORT_LEASE, LONG_LEASE]), transfers=chance.random() < 0.4,
                                log=f"{host.name}.{chance.randrange(LOGS)}.log")
        file = self.bed.write(f"{submission.name}.sub", self.describe(host, submission, lengths))
        with host.spawn("condor_submit", file) as command:
            meanwhile(command)
            submission.said = "".join(command.communicate())
        file.unlink()

        submission.answer, submission.cluster = answer_of(command, submission.said)
        if submission.answer == "accepted":
            self.accepted.append(submission.count)
        self.diary.add(submission)

    def feed(self, host):
        """An access point that does not answer is offered jobs too."""
        while not self.is_over.is_set():
            idle = host.run("condor_q", "-constraint", "JobStatus == 1", "-af", "ProcId").stdout.split()
            if len(idle) < BACKLOG:
                self.submit(host)
            if not 0 < len(idle) < BACKLOG:
                time.sleep(0.1)
