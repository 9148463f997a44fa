"""Brings each Kubernetes node into line with the fabric. What must last is kept on the node."""
import argparse
import re
import time
from contextlib import contextmanager
from typing import Dict, Iterator, List, Optional, Set

from .binding import Binder, Bindings
from .fabric import Fabric, Json
from .kube_cluster import Cluster, Refusal
from .kube_status import (Condition, Places, condition_for, condition_of, condition_patch,
                          event_for, message_for)
from .policy import LOOK_SECONDS, Policy
from .service import Failure, Waker, say, warn
from .verdict import COUNTED, Verdict, judge

PORTS = "ibherald/ports"
TAINT = "ibherald/fault"
CONFLICT, NOT_FOUND = 409, 404
EARLIER = "what the condition said at our start"
# After this long the fabric is looked at again, and the nodes with news go first once more.
ROUND_SECONDS = 5


def bound_ports(node: Json) -> List[str]:
    return sorted(set(re.findall(r"0x[0-9a-f]{16}",
                                 node["metadata"]["annotations"].get(PORTS, "").lower())))


def host_name(node: Json) -> str:
    return str(next((each["address"] for each in node["addresses"] if each["type"] == "Hostname"),
                    node["metadata"]["name"]))


def is_ours(taint: Json) -> bool:
    return taint["key"] == TAINT and taint.get("value") in COUNTED.values()


class Controller:
    def __init__(self, args: argparse.Namespace, waker: Waker) -> None:
        self.args, self.waker = args, waker
        self.policy = Policy(args, "taints")
        self.binder = Binder(f"kubectl annotate node {{0}} {PORTS}-")
        self.places = Places([args.leaf_label, args.spine_label, args.core_label])
        self.bindings: Bindings = {}
        self.told: Dict[str, Set[str]] = {}  # the problems of each node that have had their Event
        self.pretended: Dict[str, List[Json]] = {}  # the taints of a dry run
        self.pause: float = LOOK_SECONDS
        self.cluster = Cluster(args.kubeconfig, self.note_change)

    def note_change(self, node: Optional[Json]) -> None:
        """Kubelets change their nodes all the time, which can wait for the next round."""
        if not node or not self.args.dry_run and (not condition_of(node) or bound_ports(node) !=
                                                  self.bindings.get(node["metadata"]["name"], [])):
            self.waker.wake()

    def look(self) -> float:
        fabric, blind = None, ""
        try:
            fabric = Fabric()
        except Failure as failure:
            blind = str(failure)
        for error in fabric.errors if fabric else [blind]:
            warn(error)
        nodes = self.cluster.nodes()
        if nodes is None:
            self.policy.note({}, 0)
            return LOOK_SECONDS
        bindings = {name: bound_ports(node) for name, node in nodes.items() if bound_ports(node)}
        if fabric:
            self.binder.learn(fabric, {name: host_name(nodes[name]) for name in nodes}, bindings)
            try:
                self.places.refresh(fabric)
            except Failure as failure:
                warn(f"the labels stay as they are: {failure}")
        self.bindings = bindings
        # The servers' addresses are for the log, and not for all who may read a node.
        verdicts = {name: judge(fabric, bindings.get(name, [])) if fabric else
                    Verdict([], blind.partition(":")[0], "", "") for name in nodes}
        self.policy.note(verdicts, fabric.now if fabric else 0)
        self.pause = LOOK_SECONDS if fabric else 2
        self.taint(nodes)
        self.tell(nodes, verdicts)
        return min(self.pause, self.policy.pause)

    @contextmanager
    def attempt(self, name: str) -> Iterator[None]:
        """What is refused for one node does not hold up the others."""
        try:
            yield
        except Refusal as refusal:
            if refusal.status == CONFLICT:
                self.pause = 0
            elif refusal.status != NOT_FOUND:
                warn(f"{name}: {refusal}")

    def tell(self, nodes: Dict[str, Json], verdicts: Dict[str, Verdict]) -> None:
        wanted = {name: condition_for(verdicts[name]) for name in nodes}
        self.told = {name: told for name, told in self.told.items() if name in nodes}
        deadline = time.monotonic() + ROUND_SECONDS
        for name in sorted(nodes, key=lambda name: (
                wanted[name].status == condition_of(nodes[name]).get("status"),
                wanted[name].status != "True")):
            if time.monotonic() > deadline:
                self.pause = 0
                break
            with self.attempt(name):
                self.post_events(nodes[name], verdicts[name])
                self.patch(nodes[name], wanted[name])

    def post_events(self, node: Json, verdict: Verdict) -> None:
        """They go before the condition, so that a crash in between loses none."""
        name, old = node["metadata"]["name"], condition_of(node)
        if name not in self.told:
            self.told[name] = {EARLIER} if old.get("status") == "True" else set()
        told = self.told[name]
        new = [problem for problem in verdict.problems if problem.key not in told and
               not (EARLIER in told and problem.text in old.get("message", ""))]
        keys = {problem.key for problem in verdict.problems}
        if new:
            self.post(node, "Warning", COUNTED[new[0].type], message_for(new),
                      f"{new[0].key} {new[0].since}")
        elif told and not keys and not verdict.unseen:
            self.post(node, "Normal", "FaultEnded", f"{name} has no InfiniBand fault any more",
                      node["metadata"]["resourceVersion"])
        self.told[name] = keys | told if verdict.unseen else keys

    def post(self, node: Json, kind: str, reason: str, message: str, occasion: str) -> None:
        name = node["metadata"]["name"]
        if self.args.dry_run:
            say(f"dry run: would have posted {reason} for {name}: {message}")
            return
        try:
            self.cluster.post(event_for(node, kind, reason, message, occasion))
        except Refusal as refusal:
            # An Event that can never be posted must not keep the condition from changing.
            if refusal.may_pass:
                raise
            if refusal.status != CONFLICT:
                warn(f"cannot post Events: {refusal}")
        say(f"{name}: {reason}: {message}")

    def patch(self, node: Json, wanted: Condition) -> None:
        name = node["metadata"]["name"]
        condition = condition_patch(node, wanted)
        labels = self.places.labels_patch(node, self.bindings)
        ports = self.bindings.get(name, [])
        annotations = {PORTS: ",".join(ports)} if ports != bound_ports(node) else {}
        if self.args.dry_run:
            warn(f"dry run: would have given {name} the condition {wanted.status} ({wanted.reason})"
                 + "".join(f", {key}={value}" for key, value in labels.items()))
        elif condition or labels or annotations:
            self.cluster.patch_status(name, {
                "metadata": {"uid": node["metadata"]["uid"], "labels": labels,
                             "annotations": annotations},
                "status": {"conditions": [condition]} if condition else {}})

    def taint(self, nodes: Dict[str, Json]) -> None:
        """With taints turned off, those from before are still removed when their time comes."""
        taints = {name: self.pretended.get(name, node["taints"]) for name, node in nodes.items()}
        others = {name: [each for each in taints[name] if not is_ours(each)] for name in nodes}
        out = {name for name in nodes if others[name] != taints[name]}
        for name in self.policy.to_hand_back(out):
            with self.attempt(name):
                self.set_taints(nodes[name], others[name], "Untainted", "it is well again")
                out.remove(name)
        free = {name for name in nodes if self.args.taint and name not in out and
                not any(each["key"] == TAINT for each in others[name])}
        for name, problem in self.policy.to_take_out(free, out, len(nodes)):
            own = {"key": TAINT, "value": COUNTED[problem.type], "effect": self.args.taint}
            # It counts towards the limits also if it fails, as it may have been carried out.
            out.add(name)
            with self.attempt(name):
                self.set_taints(nodes[name], others[name] + [own], "Tainted", problem.text)

    def set_taints(self, node: Json, taints: List[Json], reason: str, why: str) -> None:
        if self.args.dry_run:
            self.pretended[node["metadata"]["name"]] = taints
        else:
            self.cluster.set_taints(node, taints)
        self.post(node, "Warning" if reason == "Tainted" else "Normal", reason, why,
                  node["metadata"]["resourceVersion"])
