"""A DAG whose nodes a test can hold back, and what became of it."""

NODE = "executable = node\narguments = $(JOB) $(codes:0) $(Process)\nshould_transfer_files = NO\nqueue $(jobs:1)\n"


def start(pool, dag, *options):
    """A node notes that it ran, waits while it has a gate, and exits with the digit of `codes` for its job."""
    pool.script("node", 'echo "$1" >>ran\nwhile [ -e "gate.$1" ]; do sleep 0.02; done\n'
                        'exit "$(echo "$2" | cut -c $(($3 + 1)))"\n')
    pool.script("note", 'code=$1\nshift\necho "$@" >>notes\nexit "$code"\n')
    pool.write("node.sub", NODE)
    pool.write("flow.dag", dag)
    pool.run("condor_submit_dag", *options, "flow.dag")
    events = [line for line in pool.read("flow.dag.dagman.log").splitlines() if line.startswith("000 (")]
    return int(events[-1][5:].split(".")[0])


def outcome(pool, dag):
    pool.eventually(lambda: pool.lines("condor_q", f"{dag}.0", "-af", "ClusterId"), [])
    return pool.history(f"{dag}.0")[0]


def queued(pool, *names):
    return sorted(pool.lines("condor_q", "-constraint", "DAGManJobId > 0", "-af", "DAGNodeName", *names))


def gate(pool, *nodes):
    for node in nodes:
        pool.write(f"gate.{node}", "")


def open_gate(pool, *nodes):
    for node in nodes:
        pool.path(f"gate.{node}").unlink()


def engine(pool):
    return pool.eventually(lambda: [each.pid for each in pool.processes() if each.program.endswith("/kuntur")])[0]
