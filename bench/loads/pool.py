"""Ten thousand varied machines and a thousand users: filled from empty, kept full, and given a new manager."""

import random
import time
from collections import Counter

from fleet import Traits, machine_of
from meters import cores_used, cpu_seconds, megabytes, percentile, seconds_of, timing_queries
from stage import Stage

SIZES = [16, 16, 32, 32, 32, 52, 64, 64, 64, 128]
SYSTEMS = [("AlmaLinux", 9), ("AlmaLinux", 9), ("AlmaLinux", 8), ("Rocky", 9), ("Ubuntu", 22), ("Debian", 12)]
SITES = [f"site{number}" for number in range(20)]
CORES = {1: 40, 2: 15, 4: 15, 8: 25, 16: 4, 32: 1}
DEMAND = 1.3
FULL = 0.99
RANKS = ["Memory", "KFlops", "has_avx512f ?: 0", 'Site == "site0"', 'Site == "site1"',
         "(OpSysMajorVer == 9) + KFlops / 1e7"]


def machine(number: int, chance: random.Random) -> Traits:
    system, version = SYSTEMS[number % len(SYSTEMS)]
    traits = machine_of(SIZES[number % len(SIZES)], chance.choice([4096, 4096, 8192]), 4 * (number % 21 == 5))
    traits |= {"OpSysName": f'"{system}"', "OpSysMajorVer": version, "OpSysAndVer": f'"{system}{version}"',
               "Site": f'"{chance.choice(SITES)}"', "KFlops": chance.randrange(1_000_000, 3_000_000, 100_000),
               "has_avx512f": chance.choice(["true", "false"]), "HasCvmfs": "true" if number % 11 else "undefined"}
    if number % 7 == 3:
        traits["Start"] = "(TARGET.MaxRuntime ?: 0) <= 86400"
    return traits


def requirements(chance: random.Random) -> str:
    clauses = {
        "HasCvmfs =?= true": 0.4,
        "OpSysMajorVer >= 9": 0.2,
        f'OpSysName == "{chance.choice(SYSTEMS)[0]}"': 0.1,
        'regexp("^(Alma|Rocky)", OpSysAndVer)': 0.1,
        f'stringListMember(Site, "{",".join(chance.sample(SITES, 8))}")': 0.2,
        f'Site != "{chance.choice(SITES)}"': 0.1,
        "has_avx512f": 0.05,
        "KFlops >= 1500000": 0.05,
    }
    return " && ".join(f"({clause})" for clause, share in clauses.items() if chance.random() < share) or "true"


def shape(user: int, cores_wanted: float, chance: random.Random) -> str:
    cores = chance.choices(list(CORES), list(CORES.values()))[0]
    return (f"accounting_group_user = user{user}\nrequest_cpus = {cores}\n"
            f"request_memory = {cores * chance.randrange(500, 4001, 250)}\n"
            f"request_disk = {chance.randint(1, 10)}GB\nrequest_gpus = {int(chance.random() < 0.03)}\n"
            f"requirements = {requirements(chance)}\nrank = {chance.choice(RANKS) if chance.random() < 0.25 else 0}\n"
            f"+MaxRuntime = {chance.choice([3600, 28800, 86400, 259200])}\n"
            f"executable = /bin/true\nqueue {round(cores_wanted / cores)}\n")


def submit(stage: Stage, cores: int, chance: random.Random) -> str:
    """Returns the id of a job that never starts."""
    users, shapes = max(stage.sized(1000), 10), max(stage.sized(2000), 40)
    stage.pool.submit("".join(shape(number % users, DEMAND * cores / shapes, chance) for number in range(shapes)),
                      timeout=600)
    cluster = stage.pool.submit("executable = /bin/true\nrequirements = false\nqueue")
    return f"{cluster}.0"


def settle(stage: Stage) -> Counter[str]:
    """Waits until no more jobs start."""
    before, now = None, stage.fleet.tally()
    while now != before:
        time.sleep(0.5)
        before, now = now, stage.fleet.tally()
    return now


def fill(stage: Stage, cores: int, job: str) -> None:
    pool, manager = stage.pool, stage.pool.pid("manager")
    began, cpu_before = time.monotonic(), cpu_seconds(manager)
    pool.run("condor_on", "-daemon", "SCHEDD")
    pool.eventually(lambda: pool.run("condor_q", job, check=False).returncode == 0)
    with timing_queries(stage, "while the pool fills", job):
        claimed = stage.fleet.wait(lambda tally: tally["claimed_cores"] >= FULL * cores)["claims"]
        stage.fleet.wait(lambda tally: tally["running"] >= claimed)
        stage.figure(f"filling {FULL:.0%} of {cores:,} cores", time.monotonic() - began, "s", at_most=60)
    cpu, tally = cpu_seconds(manager) - cpu_before, settle(stage)
    stage.figure(f"the manager's CPU time for {tally['running']:,} jobs", 1e6 * cpu / tally["running"], "µs a job")
    stage.figure("the manager's load when full", cores_used(manager, 2), "cores")


def refill(stage: Stage, job: str) -> None:
    """About 200 jobs a second end in the whole pool, as they would if each took 20 minutes."""
    fleet = stage.fleet
    with timing_queries(stage, "while slots are refilled", job):
        for _ in range(min(max(fleet.size // 4, 10), 250)):
            fleet.tally(end=1)
            time.sleep(0.02)
    tally = settle(stage)
    times = [*fleet.refill_ms, *[float("inf")] * (tally["freed"] - len(fleet.refill_ms))]
    if times:
        stage.figure(f"refilling {len(times):,} freed slots, median", percentile(times, 50), "ms")
        stage.figure("the same, 99th percentile", percentile(times, 99), "ms", at_most=100)
    apart = tally["freed_beside_recall"]
    stage.figure(f"of {apart:,} more beside a recall, empty after 100 ms", apart - tally["prompt_beside_recall"], "")


def restart(stage: Stage, job: str) -> None:
    pool, fleet = stage.pool, stage.fleet
    before = fleet.tally()

    def is_heard() -> bool:
        """A query is answered after all that machines have said before it."""
        slots = pool.run("condor_status", "-constraint", "PartitionableSlot", "-af", "Name", check=False).stdout
        return len(slots.split()) == fleet.size

    def match_again() -> None:
        pool.kill("manager")
        fleet.wait(lambda tally: tally["joins"] - before["joins"] >= fleet.size == tally["joined"])
        pool.eventually(is_heard)
        started = fleet.tally(end=5)["started"]
        fleet.wait(lambda tally: tally["started"] > started)

    with timing_queries(stage, "while the manager restarts", job):
        stage.figure(f"matching again on {fleet.size:,} machines", seconds_of(match_again), "s", at_most=30)
    stage.figure("jobs disturbed", fleet.tally()["disturbed"], "", at_most=0)


def run(stage: Stage) -> None:
    pool, chance = stage.pool, random.Random(1)
    machines = [machine(number, chance) for number in range(stage.sized(10_000))]
    cores = sum(int(traits["Cpus"]) for traits in machines)
    pool.start()
    stage.fleet.prepare()
    job = submit(stage, cores, chance)
    pool.run("condor_off", "-daemon", "SCHEDD")
    pool.eventually(lambda: not pool.pids("access"))
    stage.figure(f"{len(machines):,} empty machines join", seconds_of(lambda: stage.fleet.add(machines)), "s")
    fill(stage, cores, job)
    refill(stage, job)
    stage.figure("the manager's peak memory", megabytes(pool.pid("manager"), "VmHWM"), "MB", at_most=2000)
    restart(stage, job)
