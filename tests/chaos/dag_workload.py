"""Seeded DAGs, enough to keep a few under way at every access point."""

import itertools
import random
import time
from pathlib import Path

import dags
from evidence import Diary, Workflow, now
from workload import answer_of

UNDER_WAY = 3  # at each access point, with sub-DAGs
FOLDER = "dags"


class DagWorkload:
    def __init__(self, bed, seed, is_over):
        self.bed, self.seed, self.is_over = bed, seed, is_over
        self.records = bed.write(bed.root / "steps", "")
        self.program = bed.write(bed.root / "step", Path(__file__).with_name("step").read_bytes(), executable=True)
        self.diary = Diary(bed.root / "workflows.jsonl")
        self.numbers = itertools.count(1)

    def submit(self, host):
        number = next(self.numbers)
        dag = dags.random_dag(random.Random(f"{self.seed} DAG {number}"), f"d{number}")
        for name, text in dags.files(dag, self.program, self.records):
            self.bed.write(f"{FOLDER}/{name}", text)
        began = now()
        with host.spawn("condor_submit_dag", f"{dag.name}.dag", cwd=FOLDER) as command:
            said = "".join(command.communicate())
        answer, _ = answer_of(command, said)
        self.diary.add(Workflow(dag, host.name, began, answer, said))
        return answer == "accepted"

    def feed(self, host):
        while not self.is_over.is_set():
            if len(host.dags()) >= UNDER_WAY or not self.submit(host):
                time.sleep(0.3)
