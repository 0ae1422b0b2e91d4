"""Seeded random DAGs, and their text. Each node fails a set number of times, so one outcome alone is right."""

from dataclasses import dataclass, field

PRE, POST, JOB = "PRE", "POST", "JOB"


@dataclass
class Node:
    name: str
    parents: list = field(default_factory=list)
    jobs: int = 1  # 0 for a no-op
    scripts: list = field(default_factory=list)
    retries: int = 0
    failures: int = 0  # of its first tries
    failing: str = JOB  # the part that fails in them; of several jobs, the last
    seconds: float = 0  # that each part takes
    is_throttled: bool = False
    is_final: bool = False
    inner: "Dag" = None


@dataclass
class Dag:
    name: str
    nodes: list  # parents first, and the final one last
    throttle: int = 1

    @staticmethod
    def of(fields):
        nodes = [Node(**node | {"inner": node["inner"] and Dag.of(node["inner"])}) for node in fields["nodes"]]
        return Dag(**fields | {"nodes": nodes})


def random_shape(chance, layers):
    """Yields names with their parents. Layers of one make chains; wider ones make fans and diamonds."""
    above = []
    for layer in range(layers):
        names = [f"n{layer}_{place}" for place in range(chance.choice([1, 1, 2, 3, 6]))]
        for name in names:
            yield name, chance.choice([above, chance.sample(above, min(len(above), 1))])
        above = names


def random_node(chance, name, parents, is_doomed):
    node = Node(name, parents, jobs=chance.choice([0, 1, 1, 1, 3]), seconds=chance.choice([0, 0, 0.05, 0.3]),
                scripts=[script for script in (PRE, POST) if chance.random() < 0.4],
                retries=chance.choice([0, 0, 1, 2]), is_throttled=chance.random() < 0.5)
    if parts := node.scripts + [JOB] * bool(node.jobs):
        node.failing = chance.choice(parts)
        node.failures = node.retries + 1 if is_doomed else chance.randint(0, node.retries)
    return node


def random_dag(chance, name, is_inner=False):
    doom = chance.choice([0, 0, 0.2])
    nodes = [random_node(chance, *place, chance.random() < doom)
             for place in random_shape(chance, chance.randint(1, 2) if is_inner else chance.randint(2, 5))]
    if not is_inner and chance.random() < 0.4:
        node = chance.choice(nodes)
        node.inner, node.jobs, node.retries, node.failures = random_dag(chance, f"{name}_inner", True), 1, 0, 0
    if chance.random() < 0.3:
        nodes.append(Node("last", scripts=chance.choice([[], [PRE, POST]]), failures=chance.choice([0, 0, 1]),
                          is_final=True))
    return Dag(name, nodes, chance.randint(1, 2))


def node_lines(dag, node, program, records):
    def arguments(number, part, failures):
        return f"{records} {dag.name} {node.name} {number} {part} {failures} {node.seconds}"

    def failures(part):
        return node.failures if node.failing == part else 0

    if node.inner:
        yield f"SUBDAG EXTERNAL {node.name} {node.inner.name}.dag"
    else:
        yield from [
            f"{'FINAL' if node.is_final else 'JOB'} {node.name} {{",
            f"executable = {program}",
            f"arguments = {arguments('$(RETRY)', '$(Process)', '$(failures)')}",
            "should_transfer_files = NO",
            "request_memory = 64",
            "request_disk = 1024",
            "periodic_release = true",
            "priority = 1",
            "+Try = $(RETRY)",
            f"queue failures in ({'0 ' * (node.jobs - 1)}{failures(JOB)})",
            "}" if node.jobs else "} NOOP",
        ]
    for script in node.scripts:
        yield (f"SCRIPT {script} {node.name} {program} {arguments('$RETRY', script, failures(script))}"
               + " $RETURN" * (script == POST))
    if node.parents:
        yield f"PARENT {' '.join(node.parents)} CHILD {node.name}"
    if node.retries:
        yield f"RETRY {node.name} {node.retries}"
    if node.is_throttled:
        yield f"CATEGORY {node.name} few"


def files(dag, program, records):
    """Yields the name and text of its file, and of its sub-DAGs'."""
    lines = [f'SET_JOB_ATTR Workflow = "{dag.name}"', f"MAXJOBS few {dag.throttle}"]
    for node in dag.nodes:
        lines += node_lines(dag, node, program, records)
        if node.inner:
            yield from files(node.inner, program, records)
    yield f"{dag.name}.dag", "\n".join(lines) + "\n"
