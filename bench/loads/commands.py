"""Each command and output format, on a small pool and on a large one, and a thousand separate submissions."""

import statistics
import time

from fleet import machine_of
from harness import Pool
from meters import seconds_of
from stage import Stage

CORES = 10
FORMATS = ["-long", "-json", "-jsonl", "-xml", "-af MyType Name Owner Cpus", "-format %s\\n MyType"]
LISTERS = [("condor_q", "Job"), ("condor_status", "Machine"), ("condor_history", "Job")]
JOB = "executable = /bin/true\nlog = {log}\narguments = input.$(Process)\n{more}\nqueue {count}"
WAITING = 'requirements = TARGET.Site == "elsewhere"'
# Each with a word that it must print. The work of the first two lists should not grow with the pool.
FIXED = [
    ("condor_version", "Version"), ("condor_config_val SPOOL", "spool"), ("condor_config_val -dump", "SPOOL"),
    ("classad_eval 6*7", "42"), ("condor_submit -dry-run - one.sub", "Cmd"), ("condor_ping WRITE", "WRITE"),
    ("condor_dag_checker chain.dag", ""), ("condor_submit_dag -f -no_submit chain.dag", "chain.dag"),
    ("condor_token_create -identity a@b", "."), ("condor_token_fetch", "."), ("condor_token_list", ""),
    ("condor_gpu_discovery", "DetectedGPUs"), ("kuntur compatibility", "condor_q"),
]
SELECTIVE = [
    ("condor_status -schedd", "Name"), ("condor_userprio -all", "Priority"), ("condor_q {idle}.0", "1 idle"),
    ("condor_q -totals", "idle"), ("condor_history {done}.0", "{done}.0"), ("condor_history -limit 10", "{done}."),
]
GROWING = [
    *((f"condor_q {view}", "idle") for view in ("", "-nobatch", "-wide", "-dag", "-constraint ProcId%7==0")),
    *((f"condor_q {view}", "OWNER") for view in ("-run", "-idle", "-hold", "-io")), ("condor_q -autocluster", ""),
    ("condor_q -better-analyze {idle}.0", "Site"),
    *((f"condor_status {view}", "Total") for view in ("", "-compact", "-totals", "-avail", "-claimed", "-state",
                                                      "-server", "-sort Memory")),
    ("condor_history", "{done}.0"), ("condor_history -constraint ProcId==0", "{done}.0"),
    *((f"{tool} {form}", word) for tool, word in LISTERS for form in FORMATS),
    ("condor_wait done.log", "All jobs done"), ("condor_userlog done.log", "{done}.0"),
    ("condor_q -userlog idle.log", "idle"), ("condor_watch_q -files done.log -exit all,done", "DONE"),
]
# These act on all the jobs that wait, once each.
ACTIONS = [("condor_qedit {idle} Colour 7", "Colour"), ("condor_prio -p 5 {idle}", ""), ("condor_hold {idle}", "held"),
           ("condor_release {idle}", "released"), ("kuntur backup copy{idle}", ""),
           ("condor_rm {idle}", "removal")]
# These need a real machine. Each is followed by the JobStatus that its job then reaches, if that is certain.
STEPS = [("condor_tail {job}.0", 2), ("condor_ssh_to_job {job}.0 true", 2), ("condor_who", 2), ("condor_run true", 2),
         ("condor_suspend {job}", 7), ("condor_continue {job}", 2), ("condor_reconfig", 2), ("condor_drain real", 1),
         ("condor_drain -cancel real", 2), ("condor_vacate_job {job}", 0), ("condor_vacate real", 0)]


def milliseconds(pool: Pool, command: str, word: str) -> float:
    """The output goes to a file, since Python would take longer to read it than the command to print it."""
    with pool.path("output").open("w+b") as output:
        taken = seconds_of(lambda: pool.run(*command.split(), stdout=output, timeout=600))
        output.seek(0)
        assert any(word.encode() in line for line in output) or not word, f"{command} did not say {word}"
    return 1000 * taken


def time_commands(stage: Stage, commands: list[tuple[str, str]], clusters: dict[str, int], runs: int) -> None:
    """The median of that many runs, or of as many as start within a tenth of a second."""
    for command, word in commands:
        command, word = command.format(**clusters), word.format(**clusters)
        times: list[float] = []
        while len(times) < runs and sum(times) < 100:
            times.append(milliseconds(stage.pool, command, word))
        stage.figure(f"  {command}", statistics.median(times), "ms")


def survey(stage: Stage, machines: int, jobs: int, commands: list[tuple[str, str]]) -> None:
    """Adds machines, and fills half of their cores with jobs; as many jobs as "jobs" finish, and as many wait."""
    pool, fleet = stage.pool, stage.fleet
    fleet.add([machine_of(CORES)] * machines)
    for log in "done.log", "idle.log":
        pool.path(log).unlink(missing_ok=True)
    done = pool.submit(JOB.format(log="done.log", more="+SimulatedMs = 0", count=jobs))
    pool.run("condor_wait", "done.log", timeout=600)
    running = fleet.tally()["running"] + machines * CORES // 2
    pool.submit(JOB.format(log="running.log", more="", count=machines * CORES // 2))
    fleet.wait(lambda tally: tally["running"] == running)
    clusters = {"done": done, "idle": pool.submit(JOB.format(log="idle.log", more=WAITING, count=jobs))}
    print(f"  with {fleet.size:,} machines, and jobs: {running:,} running, {jobs:,} idle, {jobs:,} just done")
    time_commands(stage, commands, clusters, runs=9)
    time_commands(stage, ACTIONS, clusters, runs=1)
    pool.eventually(lambda: pool.lines("condor_q", clusters["idle"], "-limit", 1, "-af", "ProcId"), [])


def act_on_a_real_job(stage: Stage) -> None:
    pool = stage.pool
    machine = pool.add_machine("real")
    cluster = pool.submit("executable = /bin/sleep\narguments = 600\noutput = out\nqueue")
    pool.wait_status(cluster, 2)
    pool.eventually(lambda: pool.run("condor_tail", f"{cluster}.0", check=False).returncode == 0)
    print("  with one real machine")
    for command, status in STEPS:
        time_commands(stage, [(command, "")], {"job": cluster}, runs=1)
        if status:
            pool.wait_status(cluster, status)
    pool.run("condor_rm", cluster)
    pool.wait_done(cluster)
    machine.stop()


def submit_separately(stage: Stage, calls: int) -> None:
    pool = stage.pool
    loop = f"for call in $(seq {calls}); do condor_submit one.sub || exit; done"
    began = time.monotonic()
    said = pool.run("sh", "-c", loop, timeout=600).stdout
    stage.figure(f"{calls:,} separate calls of condor_submit", 1000 * (time.monotonic() - began) / calls, "ms each")
    assert said.count("submitted to cluster") == pool.read("one.log").count("Job submitted") == calls


def run(stage: Stage) -> None:
    pool = stage.pool
    pool.start()
    stage.fleet.prepare()
    pool.write("one.sub", JOB.format(log="one.log", more="", count=1))
    pool.write("unfit.sub", JOB.format(log="unfit.log", more=WAITING, count=1))
    pool.write("chain.dag", "".join(f"JOB n{node} one.sub\n" for node in range(100))
               + "".join(f"PARENT n{node} CHILD n{node + 1}\n" for node in range(99)))
    act_on_a_real_job(stage)
    survey(stage, 2, 10, FIXED + SELECTIVE + GROWING)
    survey(stage, stage.sized(2000), stage.sized(50_000), SELECTIVE + GROWING)
    submit_separately(stage, stage.sized(1000))
    # Before it warns that no machine fits, it must have seen them all.
    time_commands(stage, [("condor_submit unfit.sub", "submitted")], {}, runs=9)
