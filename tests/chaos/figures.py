"""What a run amounted to. Nothing here passes or fails."""

import bisect
import collections
import statistics

SETTLING = 1  # second: jobs that were on their way may still start after a kill
HARMLESS = ("clock step", "submit", "dagman", "events", "output")


def pause_after(starts, moment):
    """The longest time without a start that begins just after the moment."""
    first, last = bisect.bisect(starts, moment), bisect.bisect(starts, moment + SETTLING)
    times = [moment] + starts[first:last + 1]
    return max(later - earlier for earlier, later in zip(times, times[1:])) if last < len(starts) else None


def is_alone(kill, pause, faults):
    """No other fault on its host explains a part of the pause."""
    return not any(fault is not kill and kill.hosts[0] in fault.hosts and fault.began < kill.began + pause
                   and kill.began < fault.ended + SETTLING and fault.kind not in HARMLESS
                   and fault.what not in HARMLESS for fault in faults)


def pauses(found):
    """By program: how long after its death its host, or for the manager the pool, started no job."""
    access_of = {submission.name: submission.access for submission in found.submissions}
    starts = collections.defaultdict(list)
    for run in sorted((run for runs in found.runs.values() for run in runs), key=lambda run: run.began):
        for host in "manager", run.host, access_of[run.job.partition(".")[0]]:
            starts[host].append(run.began)
    by_program = collections.defaultdict(list)
    for kill in found.faults:
        if kill.kind == "kill" and kill.what in ("access", "execute", "manager", "master", "port"):
            pause = pause_after(starts[kill.hosts[0]], kill.began)
            if pause is not None and is_alone(kill, pause, found.faults):
                by_program[kill.what].append(pause)
    return by_program


def counted(things):
    counts = collections.Counter(things)
    return f"{sum(counts.values())} (" + ", ".join(f"{count} {name}" for name, count in counts.most_common()) + ")"


def describe(found):
    runs = [run for runs in found.runs.values() for run in runs]
    seconds = max((run.last_seen for run in runs), default=0) - min((run.began for run in runs), default=0)
    yield f"{sum(map(len, found.history.values()))} jobs finished, in {len(runs)} runs and {seconds:.0f} s"
    yield f"submissions: {counted(submission.answer for submission in found.submissions)}"
    endings = [ad.get("ExitCode") for history in found.history.values() for ad in history if "Workflow" in ad]
    yield (f"DAGs: {counted(f'with exit code {code}' for code in endings)}, "
           f"which ran {sum(mark.is_end for mark in found.marks)} jobs and scripts")
    yield f"faults: {counted(fault.kind for fault in found.faults)}"
    yield f"killed: {counted(fault.what for fault in found.faults if fault.kind == 'kill')}"
    for program, times in sorted(pauses(found).items()):
        yield (f"starts resumed after {len(times)} lone kills of {program}: median {statistics.median(times):.2f} s, "
               f"longest {max(times):.2f} s, {sum(time > 2 for time in times)} over 2 s")
