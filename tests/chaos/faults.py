"""The kinds of fault, and a seeded plan of them. They overlap freely."""

import contextlib
import errno
import random
import signal
import time
from dataclasses import dataclass

from evidence import SHORT_LEASE, Diary, Fault, now
from harness import send_signal

PAST_LEASE = SHORT_LEASE + 5
QUIET_START = 2  # seconds in which the first jobs start


@dataclass
class Blow:
    at: float
    kind: str
    seconds: float
    chance: random.Random


# The method of Saboteur, its longest duration, and how many there are in each round of faults.
DECK = [
    ("kill_daemon", 0, 11),
    ("kill_helper", 0, 6),
    ("kill_host", 0, 2),
    ("kill_pool", 0, 1),
    ("kill_submitter", 0.03, 2),
    ("kill_during_submission", 0.03, 2),
    ("kill_during_sync", 0.5, 2),
    ("kill_over_frozen_helper", 3, 2),
    ("kill_engine", 0, 5),
    ("terminate_engine", 0, 2),
    ("hold_dag", 2, 3),
    ("restart", 0, 1),
    ("freeze", 4, 5),
    ("freeze", PAST_LEASE, 1),
    ("partition", 4, 3),
    ("partition", PAST_LEASE, 1),
    ("fill_disk", 3, 5),
    ("fail_syncs", 1, 2),
    ("slow_syncs", 4, 2),
    ("step_clock", 10, 2),
]
KINDS = sorted({kind for kind, _, _ in DECK})


def plan(seed, count, seconds, kinds):
    """Deals shuffled rounds of the deck over so many seconds."""
    chance = random.Random(f"{seed} faults")
    deck = [(kind, longest) for kind, longest, copies in DECK if kind in kinds for _ in range(copies)]
    cards = []
    while len(cards) < count:
        cards += chance.sample(deck, len(deck))
    blows = []
    for kind, longest in cards[:count]:
        length = longest if longest == PAST_LEASE else longest * chance.uniform(0.1, 1)
        at = chance.uniform(QUIET_START, max(QUIET_START, seconds - length))
        blows.append(Blow(at, kind, length, random.Random(chance.random())))
    return sorted(blows, key=lambda blow: blow.at)


def send_all(pids, number):
    for pid in pids:
        send_signal(pid, number)


class Saboteur:
    def __init__(self, bed, workload):
        self.bed, self.workload = bed, workload
        self.hosts = list(bed.hosts.values())
        self.diary = Diary(bed.root / "faults.jsonl")

    def strike(self, blow):
        getattr(self, blow.kind)(blow.chance, blow.seconds)

    @contextlib.contextmanager
    def noted(self, kind, hosts, what="", pids=(), dag=""):
        fault = Fault(kind, [host.name for host in hosts], now(), what=str(what), pids=list(pids), dag=dag)
        yield
        fault.ended = now()
        self.diary.add(fault)

    def daemon_of(self, host, chance):
        own = "manager" if host is self.bed.manager else "execute" if host in self.bed.machines else "access"
        return chance.choice([own, own, own, "master", "master" if own == "execute" else "port"])

    def helper_of(self, host, chance):
        return chance.choice(["keeper", "keeper", "agent"]) if host in self.bed.machines else "agent"

    @staticmethod
    def victims(host, program, chance):
        """One process of the program, or all. An empty name stands for every program."""
        for _ in range(20):  # it may have just been killed
            if pids := host.pids(program):
                return pids if not program or chance.random() < 0.25 else [chance.choice(pids)]
            time.sleep(0.05)
        return []

    def kill(self, hosts, program, pids):
        if pids:
            with self.noted("kill", hosts, program or "all", pids):
                send_all(pids, signal.SIGKILL)

    def kill_daemon(self, chance, _):
        host = chance.choice(self.hosts + self.bed.access_points)
        program = self.daemon_of(host, chance)
        self.kill([host], program, self.victims(host, program, chance))

    def kill_helper(self, chance, _):
        host = chance.choice(self.bed.access_points + self.bed.machines)
        program = self.helper_of(host, chance)
        self.kill([host], program, self.victims(host, program, chance))

    def kill_host(self, chance, _):
        host = chance.choice(self.hosts)
        self.kill([host], "", host.pids())

    def kill_pool(self, chance, _):
        """Every daemon at once, and now and then the keepers with them."""
        pids = [pid for host in self.hosts for pid in host.pids()]  # first, so that no new keeper is among them
        spared = set() if chance.random() < 0.25 else {pid for host in self.hosts for pid in host.pids("keeper")}
        self.kill(self.hosts, "daemons" if spared else "", [pid for pid in pids if pid not in spared])

    def kill_submitting(self, host, program, chance, seconds):
        def kill_soon(command):
            time.sleep(seconds)
            self.kill([host], program, [command.pid] if program == "submit" else host.pids(program))

        self.workload.submit(host, [0] * chance.randrange(1, 100), meanwhile=kill_soon)

    def kill_submitter(self, chance, seconds):
        self.kill_submitting(chance.choice(self.bed.access_points), "submit", chance, seconds)

    def kill_during_submission(self, chance, seconds):
        self.kill_submitting(chance.choice(self.bed.access_points), "access", chance, seconds)

    def kill_during_sync(self, chance, seconds):
        """Submissions, launches and results all wait behind the sync."""
        host = chance.choice(self.bed.access_points)
        with self.dialled(host, "sync delay", 1000):
            time.sleep(seconds)
            self.kill_submitting(host, "access", chance, seconds)

    def signal_engine(self, chance, kind, number):
        host = chance.choice(self.bed.access_points)
        if engines := host.engines():
            pid = chance.choice(list(engines))
            with self.noted(kind, [host], "dagman", [pid], engines[pid]):
                send_signal(pid, number)

    def kill_engine(self, chance, _):
        self.signal_engine(chance, "kill", signal.SIGKILL)

    def terminate_engine(self, chance, _):
        self.signal_engine(chance, "terminate", signal.SIGTERM)

    def hold_dag(self, chance, seconds):
        host = chance.choice(self.bed.access_points)
        if not (queued := host.dags()):
            return
        name, cluster = chance.choice(queued)
        with self.noted("hold", [host], "dagman", dag=name):
            host.run("condor_hold", cluster)
            time.sleep(chance.choice([0, seconds]))
            host.release_dags()

    def restart(self, chance, _):
        host = chance.choice(self.hosts)
        with self.noted("restart", [host]):
            host.run("condor_restart")

    @contextlib.contextmanager
    def frozen(self, host, program, pids):
        with self.noted("freeze", [host], program or "all", pids):
            send_all(pids, signal.SIGSTOP)
            yield
            send_all(pids, signal.SIGCONT)

    def freeze(self, chance, seconds):
        host = chance.choice(self.hosts + self.bed.machines)
        helper = "" if host is self.bed.manager else self.helper_of(host, chance)
        program = chance.choice(["", self.daemon_of(host, chance), helper])
        if pids := self.victims(host, program, chance):
            with self.frozen(host, program, pids):
                time.sleep(seconds)

    def kill_over_frozen_helper(self, chance, seconds):
        """The helper wakes with the orders of a daemon that has been replaced."""
        host = chance.choice(chance.choice([self.bed.access_points, self.bed.machines]))
        helper, daemon = self.helper_of(host, chance), "execute" if host in self.bed.machines else "access"
        if pids := self.victims(host, helper, chance):
            with self.frozen(host, helper, pids):
                time.sleep(chance.uniform(0, 0.2))
                self.kill([host], daemon, host.pids(daemon))
                time.sleep(seconds)

    def partition(self, chance, seconds):
        """Cuts one host from one other or from all, in one direction or both."""
        host = chance.choice(self.hosts + self.bed.machines)
        others = [other for other in self.hosts if other is not host]
        partners = self.bed.access_points if host in self.bed.machines else self.bed.machines
        peers = chance.choice([others, [chance.choice(partners)]])
        cuts = chance.choice([[(host, peers)], [(host, peers)] + [(peer, [host]) for peer in peers]])
        with self.noted("partition", [host] + peers):
            for sender, receivers in cuts:
                sender.cut_from(receivers)
            time.sleep(seconds)
            for sender, receivers in cuts:
                sender.rejoin(receivers)

    def fill_disk(self, chance, seconds):
        name = chance.choice(["spool", "events", "output", "execute"])
        host = chance.choice([host for host in self.hosts if name in host.disks])
        with self.noted("full disk", [host], name):
            host.disks[name].fill()
            time.sleep(seconds)
            host.disks[name].free()

    @contextlib.contextmanager
    def dialled(self, host, dial, value):
        with self.noted(dial, [host], value):
            host.set_dial(dial, value)
            yield
            host.set_dial(dial, 0)

    def fail_syncs(self, chance, seconds):
        failure = chance.choice([errno.EIO, errno.ENOSPC])
        with self.dialled(chance.choice(self.bed.access_points), "sync errno", failure):
            time.sleep(seconds)

    def slow_syncs(self, chance, seconds):
        with self.dialled(chance.choice(self.bed.access_points), "sync delay", chance.choice([20, 200, 1500])):
            time.sleep(seconds)

    def step_clock(self, chance, seconds):
        step = chance.choice([-1, 1]) * chance.choice([30, 3600, 2 * 86400])
        with self.dialled(chance.choice(self.hosts), "clock step", step):
            time.sleep(seconds)
