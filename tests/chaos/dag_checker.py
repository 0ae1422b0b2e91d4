"""Holds what became of each DAG against its forecast."""

import collections
import re

import stories
from dag_forecast import Forecast
from dags import POST, PRE

SUBMITTED, TERMINATED, ABORTED, POST_ENDED = 0, 5, 9, 16
HEADING = re.compile(r"(\d{3}) \((-?\d+)\.(-?\d+)\.\d+\) ")
NODE = re.compile(r'DAG Node: (\w+)|DAGNodeName = "(\w+)"')
Event = collections.namedtuple("Event", "kind cluster proc node")


def read_events(log):
    for text in log.split("\n...\n")[:-1]:
        if heading := HEADING.match(text):
            named = NODE.search(text)
            yield Event(*map(int, heading.groups()), named and named[named.lastindex])


def difference(found, wanted):
    """Empty if they have the same things, as often."""
    found, wanted = collections.Counter(found), collections.Counter(wanted)
    return {word: list(things) for word, things in [("extra", found - wanted), ("missing", wanted - found)] if things}


class DagChecker:
    def __init__(self, checker):
        self.found, self.excuses = checker.found, checker.excuses
        self.require, self.tally = checker.require, checker.tally
        self.ads_of_dag, self.ads_under = collections.defaultdict(list), collections.defaultdict(list)
        for access, history in self.found.history.items():
            for ad in history:
                self.ads_of_dag[ad.get("Workflow")].append(ad)
                self.ads_under[access, ad.get("DAGManJobId")].append(ad)
        self.begins, self.ends = collections.defaultdict(list), collections.defaultdict(list)
        for mark in self.found.marks:
            (self.ends if mark.is_end else self.begins)[mark.step].append(mark)

    def check(self):
        foreseen = set()
        for workflow in self.found.workflows:
            ads = self.ads_of_dag[workflow.dag.name]
            if workflow.answer == "refused" or (workflow.answer == "unknown" and not ads):
                self.require(not ads, "what is not queued never runs", workflow.dag.name)
                continue
            family = list(Forecast(workflow.dag).family())
            optional = set().union(*(forecast.optional for forecast in family))
            for forecast in family:
                self.check_dag(workflow, forecast)
                for step, needs in forecast.needs.items():
                    foreseen.add(step)
                    self.check_step(workflow, step, needs, optional)
        for step in self.begins.keys() - foreseen:
            self.require(False, "only what is due runs", step)

    def check_dag(self, workflow, forecast):
        name = forecast.dag.name
        ads = self.ads_of_dag[name]
        if not self.require(len(ads) == 1, "a DAG ends once", name, f"has {len(ads)} jobs in history"):
            return
        self.check_ending(forecast, ads[0])
        jobs = self.ads_under[workflow.access, ads[0]["ClusterId"]]
        wrong = difference([(ad["DAGNodeName"], ad.get("Try", 0), ad["ProcId"]) for ad in jobs], forecast.submitted)
        self.require(not wrong, "each try is submitted once", name, wrong)
        events = list(read_events(self.found.dag_files.get(f"{name}.dag.nodes.log", "")))
        self.check_nodes_log(forecast, jobs, events)
        self.check_throttle(forecast.dag, events)

    def check_ending(self, forecast, ad):
        name, files = forecast.dag.name, self.found.dag_files
        told, damaged = stories.read(files.get(f"{name}.dag.dagman.log", ""))
        story = told[ad["ClusterId"], 0]
        self.require(not damaged and re.fullmatch("S[^ST]*T", story), "a DAG ends once", name, story, damaged)
        wrong = difference([(key, ad.get(key)) for key in forecast.attributes()], list(forecast.attributes().items()))
        self.require(not wrong, "a DAG's exit code and counts are right", name, wrong)
        rescues = {file: sorted(re.findall(r"^DONE (\w+)$", text, re.MULTILINE))
                   for file, text in files.items() if file.startswith(f"{name}.dag.rescue")}
        self.require(rescues == forecast.rescues(), "a failed DAG leaves one right rescue file", name, rescues,
                     forecast.rescues())

    def check_nodes_log(self, forecast, jobs, events):
        found, wanted = [], list(forecast.events.elements())
        for ad in jobs:
            wanted += [("submit", ad["DAGNodeName"], ad["ClusterId"], ad["ProcId"]),
                       ("end", ad["ClusterId"], ad["ProcId"])]
        for kind, cluster, proc, node in events:
            if kind == SUBMITTED:
                found.append(("submit", node, cluster, proc) if cluster > 0 else ("no-op", node))
            elif kind == POST_ENDED:
                found.append((POST, node))
            elif kind in (TERMINATED, ABORTED) and cluster > 0:
                found.append(("end", cluster, proc))
        wrong = difference(found, wanted)
        self.require(not wrong, "the nodes' log tells of each try once", forecast.dag.name, wrong)

    def check_throttle(self, dag, events):
        throttled = {node.name for node in dag.nodes if node.is_throttled and node.jobs}
        queued, most = {}, 0
        for kind, cluster, proc, node in events:
            if kind == SUBMITTED and node in throttled:
                queued[cluster, proc] = node
                most = max(most, len(set(queued.values())))
            elif kind in (TERMINATED, ABORTED):
                queued.pop((cluster, proc), None)
        self.require(most <= dag.throttle, "a category keeps to its throttle", dag.name, most)

    def check_step(self, workflow, step, needs, optional):
        begins = self.begins.get(step, [])
        self.require(step in optional or self.ends[step], "no node or script is skipped", step)
        if not begins:
            return
        first = begins[0].place
        for needed in needs - optional:
            self.require(any(end.place < first for end in self.ends[needed]),
                         "nothing starts before what it waits for has ended", step, needed)
            self.require(all(begin.place < first for begin in self.begins.get(needed, [])),
                         "nothing runs again once what waits for it has begun", needed, step)
        if step.part not in (PRE, POST):
            return
        for begin, again in zip(begins, begins[1:]):
            excuse = self.excuses.for_script(workflow, begin, again)
            self.require(excuse, "a script runs once", begin, again)
            self.tally[f"scripts repeated because {excuse}"] += 1
