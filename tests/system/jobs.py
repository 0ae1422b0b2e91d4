"""What many tests say of jobs: their states, the plainest descriptions, and what became of them."""

import collections
import re

import pytest

IDLE, RUNNING, REMOVED, COMPLETED, HELD = 1, 2, 3, 4, 5
SLEEPER = "executable = /bin/sleep\narguments = 1000\n"
LIGHT_SLEEPER = SLEEPER + "transfer_executable = false\nrequest_disk = 1M\n"
HELD_JOB = "executable = /bin/true\nhold = true\n"
NO_MACHINE = pytest.mark.config("DAEMON_LIST = MASTER COLLECTOR NEGOTIATOR SCHEDD")


def hold_of(pool, cluster):
    (ad,) = pool.wait_status(cluster, HELD)
    return ad["HoldReasonCode"], ad["HoldReasonSubCode"], ad["HoldReason"]


def machines_of(pool, cluster):
    return collections.Counter(ad["RemoteHost"].split("@")[-1] for ad in pool.wait_status(cluster, RUNNING))


def stories(pool, log="log"):
    """Each job's event numbers, in order, without the size updates, which come at no fixed time."""
    story = collections.defaultdict(list)
    for number, cluster, proc in re.findall(r"(?m)^(\d{3}) \((\d+)\.(\d+)\.000\)", pool.read(log)):
        if number != "006":
            story[f"{int(cluster)}.{int(proc)}"].append(int(number))
    return dict(story)


def began(pool):
    return sorted(pool.lines_of("began"))
