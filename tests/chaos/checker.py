"""Holds the evidence of a run against the promises. By itself: python3 checker.py FOLDER"""

import collections
import sys
from pathlib import Path

import evidence
import figures
import stories
from dag_checker import DagChecker
from excuses import Excuses

COMPLETED = 4
SHOWN = 5  # of each promise


class Checker:
    def __init__(self, found):
        self.found = found
        self.excuses = Excuses(found.faults)
        self.broken = collections.defaultdict(list)  # by promise
        self.tally = collections.Counter()  # of what was excused
        self.stories = {}
        self.unclaimed_outputs = dict(found.outputs)

    def require(self, holds, promise, *details):
        if not holds:
            self.broken[promise].append(" ".join(map(str, details)))
        return holds

    def check(self):
        for name, log in self.found.logs.items():
            self.stories[name], damaged = stories.read(log)
            self.require(not damaged, "events are whole", name, damaged[:SHOWN])
        ads = collections.defaultdict(list)
        for history in self.found.history.values():
            for ad in history:
                ads[ad.get("Submission")].append(ad)
        self.check_cluster_ids(ads)
        for submission in self.found.submissions:
            self.check_submission(submission, ads[submission.name])
        DagChecker(self).check()
        for name, left in self.stories.items():
            self.require(not left, "only queued jobs have events", name, list(left)[:SHOWN])
        for name in self.unclaimed_outputs:
            self.require(False, "no stray files", name)
        for complaint in self.found.complaints:
            self.require(False, "the pool ends clean", complaint)
        return self.broken

    def check_cluster_ids(self, ads):
        users = collections.defaultdict(list)
        for submission in self.found.submissions:
            for cluster in {submission.cluster, *(ad["ClusterId"] for ad in ads[submission.name])} - {0}:
                users[submission.access, cluster].append(submission.name)
        for cluster, names in users.items():
            self.require(len(names) == 1, "cluster ids never repeat", cluster, names)

    def check_submission(self, submission, ads):
        """One whose command was killed, or never heard the answer, may be queued whole or not at all."""
        if submission.answer == "refused" or (submission.answer == "unknown" and not ads):
            ran = [job for job in submission.jobs() if job in self.found.runs]
            self.require(not ads and not ran, "what is not queued never runs", submission, ran)
            return
        cluster = submission.cluster or ads[0]["ClusterId"]
        ids = sorted((ad["ClusterId"], ad["ProcId"]) for ad in ads)
        self.require(ids == [(cluster, proc) for proc in range(submission.count)],
                     "a submission is queued whole, once", submission, f"has {len(ids)} jobs in history")
        for ad in ads:
            job = f"{submission.name}.{ad['ProcId']}"
            runs = self.found.runs.get(job, [])
            label = f"{job} ({ad['ClusterId']}.{ad['ProcId']} at {submission.access})"
            self.check_events(submission, ad, label)
            has_stale_run = self.check_attempts(submission, runs, label)
            accepted = self.check_result(ad, runs, label)
            self.check_output(submission, job, accepted, has_stale_run, label)

    def check_events(self, submission, ad, label):
        story = self.stories.get(submission.log, {}).pop((ad["ClusterId"], ad["ProcId"]), "")
        counted = [ad.get(name, 0) for name in ("NumJobStarts", "NumHolds", "NumInputTransferStarts")]
        self.require(stories.ORDER.fullmatch(story) and list(map(story.count, "xhi")) == counted,
                     "each event once, in order", label, story, counted)

    def check_attempts(self, submission, runs, label):
        """Returns whether a frozen keeper let one run on beside a later one."""
        has_stale_run = False
        runs = sorted(runs, key=lambda run: run.attempt)
        for index, run in enumerate(runs[:-1]):
            later = min(runs[index + 1:], key=lambda run: run.began)
            self.require(run.attempt != runs[index + 1].attempt, "an attempt runs once", label, run, later)
            excuse = self.excuses.for_loss(submission, run, max(later.began, run.began))
            self.require(excuse, "a running job survives", label, run, later)
            self.tally[f"runs repeated because {excuse}"] += 1
            if run.last_seen > later.began:
                has_stale_run = True
                self.tally["stale runs under a frozen keeper"] += 1
                self.require(run.last_seen <= self.excuses.stale_until(run, later.began),
                             "attempts never overlap", label, run, later)
        return has_stale_run

    def check_result(self, ad, runs, label):
        last = max(runs, key=lambda run: run.attempt, default=None)
        is_right = (last and last.exit_code is not None and ad["JobStatus"] == COMPLETED
                    and (ad["NumShadowStarts"], ad.get("ExitCode")) == (last.attempt, last.exit_code))
        return last if self.require(is_right, "the last attempt's result is accepted", label, ad, runs) else None

    def check_output(self, submission, job, accepted, has_stale_run, label):
        """On a shared file system, nothing keeps a stale run from writing in place."""
        names = [f"{job}.out"] + [f"{job}.result"] * submission.transfers
        texts = [self.unclaimed_outputs.pop(name, None) for name in names]
        if not accepted or (has_stale_run and not submission.transfers):
            return
        signature = f"{job} {accepted.number} {evidence.INPUT_BYTES}\n"
        allowed = [signature, ""] if accepted.exit_code == evidence.EXIT_UNWRITTEN else [signature]
        self.require(all(text in allowed for text in texts), "the output is the accepted attempt's", label, texts,
                     accepted)


def judge(folder):
    """Prints the figures and the broken promises. Returns whether all were kept."""
    found = evidence.load(folder)
    checker = Checker(found)
    broken = checker.check()
    print(*figures.describe(found), *(f"{count} {what}" for what, count in sorted(checker.tally.items())), sep="\n")
    for promise, cases in broken.items():
        print(f"BROKEN {len(cases)} times: {promise}", *cases[:SHOWN], sep="\n    ")
    return not broken


if __name__ == "__main__":
    sys.exit(not judge(Path(sys.argv[1])))
