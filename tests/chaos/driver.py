"""Runs jobs and DAGs on a pool of several hosts while it breaks the pool, and then checks what happened.

The seed fixes the jobs, the DAGs and the plan of faults, but not how they interleave.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import checker
import faults
from dag_workload import FOLDER, DagWorkload
from evidence import SHORT_LEASE, now
from testbed import Testbed
from workload import OUTLASTS_LEASE_MS, Workload

STUCK_SECONDS = 120
ATTRIBUTES = ("Submission,ClusterId,ProcId,JobStatus,ExitCode,NumShadowStarts,NumJobStarts,NumHolds,"
              "NumInputTransferStarts,LastHoldReason,Workflow,DAGManJobId,DAGNodeName,Try,DAG_NodesTotal,"
              "DAG_NodesDone,DAG_NodesFailed,DAG_NodesFutile,DAG_JobsSubmitted,DAG_JobsCompleted")


def options():
    parser = argparse.ArgumentParser(prog="tests/chaos/run", description=__doc__,
                                     formatter_class=argparse.ArgumentDefaultsHelpFormatter)
    parser.add_argument("build", type=Path, help="a build folder, configured with -DKUNTUR_TESTS=ON")
    parser.add_argument("--seed", type=int, default=1, help="of the jobs and the faults")
    parser.add_argument("--faults", type=int, default=60, help="how many to plan")
    parser.add_argument("--seconds", type=float, default=28, help="over which they are spread")
    parser.add_argument("--kinds", nargs="+", choices=faults.KINDS, default=faults.KINDS, metavar="KIND",
                        help="of fault")
    parser.add_argument("--jobs", type=int, default=0, help="go on until so many have been accepted")
    parser.add_argument("--access-points", type=int, default=2, help="how many")
    parser.add_argument("--machines", type=int, default=3, help="how many")
    parser.add_argument("--slots", type=int, default=12, help="on each machine")
    parser.add_argument("--keep", action="store_true", help="keep the folder of a run that passes too")
    return parser.parse_args()


def wreak_havoc(bed, asked):
    workload = Workload(bed, asked.seed)
    workflows = DagWorkload(bed, asked.seed, workload.is_over)
    saboteur = faults.Saboteur(bed, workload)
    for host in bed.access_points:
        workload.submit(host, [OUTLASTS_LEASE_MS] * 2 * asked.machines, SHORT_LEASE)
    began = now()
    with ThreadPoolExecutor(max_workers=200) as threads:
        feeders = [threads.submit(work.feed, host) for work in (workload, workflows) for host in bed.access_points]
        try:
            strikes = []
            for blow in faults.plan(asked.seed, asked.faults, asked.seconds, asked.kinds):
                time.sleep(max(0, began + blow.at - now()))
                # A job that began later would only keep the run waiting.
                workload.allows_long_jobs = blow.at + OUTLASTS_LEASE_MS / 1000 < asked.seconds
                strikes.append(threads.submit(saboteur.strike, blow))
            for strike in strikes:
                strike.result()
            while sum(workload.accepted) < asked.jobs and not any(feeder.done() for feeder in feeders):
                time.sleep(0.5)
        finally:
            workload.is_over.set()
        for feeder in feeders:
            feeder.result()


def drain(host):
    """Returns complaints. A DAG's queue may grow as it goes on, so any job that leaves is progress."""
    before, deadline = set(), now() + STUCK_SECONDS
    while now() < deadline:
        host.release_dags()  # a fault may have swallowed the release after a hold
        queue = host.run("condor_q", "-af:j", "JobStatus", "RemoteHost", "HoldReason")
        left = queue.stdout.splitlines()
        if queue.returncode == 0 and not left:
            return []
        if queue.returncode == 0:
            jobs = {line.split()[0] for line in left}
            if before - jobs:
                deadline = now() + STUCK_SECONDS
            before = jobs
        time.sleep(0.3)
    return [f"{len(left)} jobs are stuck at {host.name}: {left[:5]} {queue.stderr}"]


def gather(bed):
    def texts(disk):
        return {file.name: file.read_text(errors="replace")
                for host in bed.access_points for file in host.disks[disk].path.iterdir()}

    stuck = [complaint for host in bed.access_points for complaint in drain(host)]
    history = {host.name: json.loads(host.run("condor_history", "-json", "-attributes", ATTRIBUTES).stdout or "[]")
               for host in bed.access_points}
    dag_files = {file.name: file.read_text() for pattern in ("*.log", "*.rescue???")
                 for file in bed.path(FOLDER).glob(pattern)}
    return {"hosts": {host.namespace: name for name, host in bed.hosts.items()}, "history": history,
            "complaints": stuck + bed.finish(), "logs": texts("events"), "outputs": texts("output"),
            "dag_files": dag_files}


def main():
    asked = options()
    os.umask(0o022)
    root = Path(tempfile.mkdtemp(prefix="kuntur-chaos-")).resolve()
    print(f"seed {asked.seed}, in {root}", flush=True)
    bed = Testbed(root, asked.build.resolve(), asked.access_points, asked.machines, asked.slots)
    bed.start()
    wreak_havoc(bed, asked)
    (root / "final.json").write_text(json.dumps(gather(bed)))
    if not checker.judge(root):
        sys.exit(f"FAILED: the evidence and the daemons' logs are in {root}")
    if not asked.keep:
        disks = [disk.path for host in bed.hosts.values() for disk in host.disks.values()]
        subprocess.run(["umount", "--no-mtab", *disks], check=True)
        shutil.rmtree(root)


if __name__ == "__main__":
    main()
