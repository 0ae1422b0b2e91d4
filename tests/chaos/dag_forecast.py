"""What must become of a DAG, worked out from its plan alone."""

import collections

from dags import JOB, POST, PRE
from evidence import Step


class Forecast:
    def __init__(self, dag, after=frozenset()):
        """`after` has the steps that the whole DAG waits for."""
        self.dag = dag
        self.needs = {}  # for each step, those that must have ended before it begins
        self.optional = set()  # the steps that are removed, if another job of their node fails first
        self.submitted = []  # the node, try and process of each job
        self.events = collections.Counter()  # by kind and node: those that no job writes
        self.states = {}  # by node: Done, Failed or Futile
        self.inner = {}  # forecasts, by node
        self.last_steps = set(after)
        ends = {}
        for node in dag.nodes:
            if all(self.states[parent] == "Done" for parent in node.parents):
                waits = self.last_steps if node.is_final else set(after).union(*map(ends.get, node.parents))
                ends[node.name] = self.run_node(node, set(waits))
                self.last_steps |= ends[node.name]
            else:
                self.states[node.name] = "Futile"
        deciding = [node for node in dag.nodes if node.is_final] or dag.nodes
        self.exit_code = int(any(self.states[node.name] != "Done" for node in deciding))

    def run_node(self, node, waits):
        """Returns its last steps, as do the next two."""
        for number in range(min(node.failures, node.retries) + 1):
            waits = self.run_try(node, number, waits)
        has_failed = self.inner[node.name].exit_code if node.inner else node.failures > node.retries
        self.states[node.name] = "Failed" if has_failed else "Done"
        return waits

    def run_try(self, node, number, waits):
        failing = node.failing if number < node.failures else None
        if PRE in node.scripts:
            waits = self.add_steps(node, number, [PRE], waits)
        if failing == PRE:
            return waits
        self.submitted += [(node.name, number, proc) for proc in range(node.jobs)]
        if node.inner:
            self.inner[node.name] = Forecast(node.inner, waits)
            waits = self.inner[node.name].last_steps
        elif node.jobs:
            waits = self.add_steps(node, number, range(node.jobs), waits)
            if failing == JOB:
                self.optional |= {step for step in waits if step.part != str(node.jobs - 1)}
        else:
            self.events["no-op", node.name] += 1
        if POST in node.scripts:
            self.events[POST, node.name] += 1
            waits = self.add_steps(node, number, [POST], waits)
        return waits

    def add_steps(self, node, number, parts, waits):
        steps = {Step(self.dag.name, node.name, number, str(part)) for part in parts}
        self.needs |= dict.fromkeys(steps, waits)
        return steps

    def family(self):
        yield self
        for inner in self.inner.values():
            yield from inner.family()

    def attributes(self):
        """Of its job, at the end."""
        counts = collections.Counter(self.states.values())
        return {"JobStatus": 4, "ExitCode": self.exit_code, "DAG_NodesTotal": len(self.states),
                "DAG_JobsSubmitted": len(self.submitted), "DAG_JobsCompleted": len(self.submitted),
                **{f"DAG_Nodes{state}": counts[state] for state in ("Done", "Failed", "Futile")}}

    def rescues(self):
        """By file: the nodes that it marks as done. A final node that succeeds does not make it needless."""
        done = [node.name for node in self.dag.nodes if self.states[node.name] == "Done" and not node.is_final]
        return {f"{self.dag.name}.dag.rescue001": sorted(done)} if "Failed" in self.states.values() else {}
