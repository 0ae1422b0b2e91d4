"""Simulated machines, spread over processes of kuntur-simulator so that none runs out of descriptors."""

import json
import subprocess
from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from harness import Pool, eventually

MACHINES_PER_PROCESS = 2500
# How a machine differs from a real one, as attributes and their expressions.
Traits = Mapping[str, str | int]


def machine_of(cores: int, megabytes_a_core: int = 4096, gpus: int = 0) -> dict[str, str | int]:
    amounts = {"Cpus": cores, "Memory": cores * megabytes_a_core, "Disk": cores * 20_000_000, "GPUs": gpus}
    return {prefix + name: amount for name, amount in amounts.items() for prefix in ("", "Total", "TotalSlot")}


class Fleet:
    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self.processes: list[subprocess.Popen[str]] = []
        self.size = 0
        self.refill_ms: list[int] = []

    def _real_ads(self) -> tuple[str, str, str]:
        """What a real machine advertises: when empty, and then its two slots while it runs a job."""
        def ad(constraint: str) -> str:
            return str(eventually(lambda: self.pool.run("condor_status", "-long", "-constraint", constraint).stdout))

        model = self.pool.add_machine("model")
        empty = ad("PartitionableSlot")
        cluster = self.pool.submit('executable = /bin/sleep\narguments = 600\npriority = 1000\n'
                                   'requirements = Machine == "model"\nqueue')
        busy = ad("DynamicSlot && ResidentSetSize > 0")
        parent = ad("size(ChildName) > 0")
        self.pool.run("condor_rm", cluster)
        self.pool.wait_done(cluster)
        model.stop()
        return empty, parent, busy

    def prepare(self) -> None:
        """Call it while no job waits that a real machine could take."""
        self.empty, self.parent, self.busy = self._real_ads()

    def add(self, machines: Sequence[Traits]) -> None:
        """Returns once all have joined the manager."""
        for first in range(0, len(machines), MACHINES_PER_PROCESS):
            self._start(machines[first:first + MACHINES_PER_PROCESS])
        self.wait(lambda tally: tally["joined"] == self.size)

    def _start(self, machines: Sequence[Traits]) -> None:
        pool = self.pool
        home = pool.root / f"fleet{len(self.processes)}"
        ads = [self.parent.strip(), self.busy.strip()]
        for traits in machines:
            self.size += 1
            own = {"Name": f'"slot1@node{self.size}"', "Machine": f'"node{self.size}"', "LoadAvg": 0,
                   "TotalLoadAvg": 0, **traits}
            ads.append("\n".join([self.empty.strip(), *(f"{name} = {value}" for name, value in own.items())]))
        for folder in ("log", "run"):
            pool.mkdir(home / folder)
        config = pool.write(home / "config", f"{pool.settings}LOCAL_DIR = {home}\nRUN = {home}/run\n"
                                             f"DAEMON_LIST = MASTER STARTD\nCOLLECTOR_HOST = {pool.address()}\n")
        file = pool.write(home / "ads", "\n\n".join(ads).encode())
        # They stand for other hosts, so they must not take this one's cores from the commands that are timed.
        command = ["nice", "-n", "19", "kuntur-simulator", file]
        self.processes.append(pool.spawn(*command, env={"CONDOR_CONFIG": config}, stderr=None))

    def tally(self, end: int = 0) -> Counter[str]:
        """Ends that many jobs in each process, whose slots must then be granted anew, and adds up the tallies."""
        total: Counter[str] = Counter()
        for process in self.processes:
            assert process.stdin and process.stdout
            print(end, file=process.stdin, flush=True)
            answer = json.loads(process.stdout.readline())
            self.refill_ms += answer.pop("refill_ms")
            total.update(answer)
        return total

    def wait(self, holds: Callable[[Counter[str]], bool], seconds: int = 300) -> Counter[str]:
        eventually(lambda: holds(self.tally()), timeout=seconds)
        return self.tally()

    def stop(self) -> None:
        for process in self.processes:
            process.communicate()
        self.processes.clear()
