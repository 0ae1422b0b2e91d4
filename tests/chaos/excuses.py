"""Which faults may cost a job an attempt, or repeat a script. The death of a daemon is never enough."""

import functools
import math

# A lease is renewed every 5 s, and its keeper hears of that up to 1 s late. The rest is for a busy machine.
LEASE_SLACK = 8
RECOVERY = 2  # seconds after a fault until the hosts have surely spoken again
WAKING = 10  # seconds that a thawed keeper gets to kill its stale job
TICK = 0.01  # seconds, of the clock that scripts read


def silences(fault, access, host, keeper):
    """Whether it may keep word from the access point from reaching the keeper."""
    if fault.kind == "partition":
        return fault.hosts[0] in (access, host) and {access, host} <= set(fault.hosts)
    if fault.kind == "freeze" and fault.what == "keeper":
        return keeper in fault.pids
    if fault.kind in ("kill", "freeze", "restart"):
        return fault.what not in ("keeper", "agent", "submit", "dagman") and bool({access, host} & set(fault.hosts))
    return access in fault.hosts and (fault.kind in ("sync errno", "sync delay") or fault.what == "spool")


def spoils_files(fault, submission, host):
    if fault.kind == "full disk" and fault.what == "execute":
        return host in fault.hosts
    is_bad = fault.kind == "sync errno" or (fault.kind, fault.what) == ("full disk", "output")
    return is_bad and submission.transfers and submission.access in fault.hosts


class Excuses:
    def __init__(self, faults):
        self.faults = faults
        self.silent_spans = functools.cache(self.find_silent_spans)

    def find_silent_spans(self, access, host, keeper):
        """Faults that follow closely make one silence. After a partition, TCP may wait as long again."""
        spans = []
        for fault in self.faults:
            if not silences(fault, access, host, keeper):
                continue
            end = fault.ended + (fault.ended - fault.began if fault.kind == "partition" else 0)
            if spans and fault.began <= spans[-1][1] + RECOVERY:
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([fault.began, end])
        return spans

    def for_loss(self, submission, run, until):
        """Why the run did not count, though it was the job's latest until then. None if nothing explains it."""
        meanwhile = [fault for fault in self.faults if fault.began <= until and run.began <= fault.ended + RECOVERY]
        if any(fault.kind == "kill" and run.keeper in fault.pids for fault in meanwhile):
            return "its keeper was killed"
        if any(spoils_files(fault, submission, run.host) for fault in meanwhile):
            return "its files met a bad disk"
        for began, ended in self.silent_spans(submission.access, run.host, run.keeper):
            if began + submission.lease - LEASE_SLACK <= min(ended, until) and run.began <= ended + RECOVERY:
                return "its lease ran out"
        return None

    def for_script(self, workflow, begin, again):
        """Why a script began again, under a new engine. None if nothing explains it.

        An engine may heed a hold or a signal however late, so only the order of things counts.
        """
        if begin.parent == again.parent:
            return None
        for fault in self.faults:
            if workflow.access not in fault.hosts or fault.ended < workflow.began or fault.began > again.moment + TICK:
                continue
            if fault.kind == "hold" and fault.dag in (begin.step.dag, workflow.dag.name):
                return "their DAG was held"
            if fault.kind in ("kill", "terminate") and fault.dag == begin.step.dag:
                return "their engine was killed"
            if fault.kind == "kill" and fault.what in ("keeper", "all"):
                return "their engine's keeper was killed"
        return None

    def stale_until(self, run, moment):
        """Until when the run may live on, if its keeper was frozen at about the moment that it was replaced."""
        until = -math.inf
        for fault in self.faults:
            if fault.kind == "freeze" and run.keeper in fault.pids and fault.began <= max(moment, until):
                until = max(until, fault.ended + WAKING)
        return until
