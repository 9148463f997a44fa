"""Drains Slurm's nodes and hands them back. Its reason on a node says that the node is its own."""
import argparse
import time
from typing import Dict

from .binding import Binder, claims
from .fabric import Fabric
from .policy import Policy
from .service import Failure, run, say, warn
from .slurm_nodes import MARK, TIMED_OUT, Node, names_of, read_nodes, reason_for
from .slurm_state import State, changing
from .verdict import Verdict, judge

ACCEPT = "ibherald-slurm --accept {0}"


class Handler:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.policy = Policy(args, "drains")
        self.binder = Binder(ACCEPT)
        self.booting_at: Dict[str, float] = {}
        # A dry run keeps to itself what it learns, and what it would have done to each node.
        self.own_state = State(args.state_file)
        self.pretended: Dict[str, Node] = {}

    def look(self) -> float:
        try:
            fabric = Fabric()
            # Slurm marks a node before it turns it off, so Slurm is asked last.
            nodes = read_nodes()
        except Failure:
            self.policy.note({}, 0)
            raise
        for error in fabric.errors:
            warn(error)
        if self.args.dry_run:
            self.own_state.bindings.update(State(self.args.state_file).bindings)
            self.reconcile(fabric, {**nodes, **self.pretended}, self.own_state)
        else:
            with changing(self.args.state_file) as state:
                self.reconcile(fabric, nodes, state)
        return self.policy.pause

    def reconcile(self, fabric: Fabric, nodes: Dict[str, Node], state: State) -> None:
        self.binder.learn(fabric, names_of(nodes), state.bindings)
        verdicts = {name: judge(fabric, state.bindings.get(name, [])) for name in nodes}
        self.policy.note(verdicts, fabric.now)
        out = {name for name, node in nodes.items() if node.is_ours}
        for name in sorted(set(state.failed) & set(nodes) - out):
            if verdicts[name].is_well:
                say(f"{name} is up, but its reason is no longer ours")
                del state.failed[name]
        for name in self.policy.to_hand_back(out):
            if not nodes[name].is_left_alone and self.resume(name, nodes[name]):
                out.remove(name)
                state.failed.pop(name, None)
        for name in sorted(out):
            self.explain(name, nodes[name], verdicts[name])
            own = state.bindings.get(name)
            if not own or not all(guid in fabric.ports for guid in own):
                warn(f"{name} stays drained, as not all its ports are listed. " + (
                    "If an adapter was replaced, run: " + ACCEPT.format(name)
                    if fabric.is_complete else "A server is out, or has lost its view."))
        # A node whose reason someone has added to still counts towards the limit.
        out |= {name for name, node in nodes.items() if MARK in node.reason and not node.is_ours}
        free = {name for name in nodes if name not in out and self.is_free(name, nodes[name])}
        for name, problem in self.policy.to_take_out(free, out, len(nodes)):
            why = reason_for(problem)
            if self.update(name, nodes[name], why, f"drained {name} ({why})",
                           "State=DRAIN", f"Reason={why}"):
                out.add(name)
                state.failed[name] = state.bindings[name]

    def is_free(self, name: str, node: Node) -> bool:
        """A node's slurmd may be back before its links have trained."""
        if node.has("REBOOT|POWER"):
            self.booting_at[name] = time.monotonic()
        if name not in self.policy.due:
            return False
        if node.reason or node.is_left_alone:
            # Nodes sleep every day, which is no news.
            if not node.has("POWER"):
                warn(f"{name} is {self.policy.due[name].word}, and is left alone: "
                     f"{node.state} {node.reason}")
            return False
        return name not in self.booting_at or self.policy.is_over(
            self.booting_at[name] + self.args.grace - time.monotonic())

    def explain(self, name: str, node: Node, verdict: Verdict) -> None:
        """Keeps the reason true, as when a link that was down has returned at 1x."""
        problem = self.policy.due.get(name)
        if problem and problem.key != node.drained_for and not node.is_left_alone:
            why = reason_for(problem)
            self.update(name, node, why, f"kept {name} drained ({why})", f"Reason={why}")
        elif verdict.lesser and not verdict.problems and not verdict.unseen:
            warn(f"{name} stays drained, as {verdict.lesser}")

    def resume(self, name: str, node: Node) -> bool:
        # Whether a node that is DOWN comes back is for ReturnToService, which goes by the reason.
        # An administrator would have replaced ours, so it was the timeout.
        is_down = node.has("DOWN")
        return self.update(name, node, "", f"undrained {name}"
                           + (", which Slurm still has as DOWN" if is_down else ""),
                           "State=UNDRAIN", *[f"Reason={TIMED_OUT}"] * is_down)

    def update(self, name: str, node: Node, reason: str, text: str, *changes: str) -> bool:
        """Returns whether the node now has that reason of ours, or none."""
        if self.args.dry_run:
            self.pretended[name] = node._replace(state="DRAIN" if reason else "IDLE", reason=reason)
            say(f"dry run: would have {text}")
            return True
        try:
            # A long round gives an administrator time to take the node over.
            now = read_nodes(name).get(name)
            if not now or now.reason != node.reason or now.is_left_alone:
                return False
            run("scontrol", "update", f"NodeName={name}", *changes)
        except Failure as failure:
            warn(f"cannot change {name}: {failure}")
            return False
        say(text)
        return True


def accept(args: argparse.Namespace) -> None:
    name, fabric, nodes = args.accept, Fabric(), read_nodes()
    if name not in nodes:
        raise Failure(f"Slurm has no node {name}")
    for error in fabric.errors:
        warn(f"what only this server sees is left out: {error}")
    ports = claims(fabric.ports.values(), names_of(nodes)).get(name, [])
    guids = sorted(port["guid"] for port in ports if port["state"] == "up")
    if not guids:
        raise Failure(f"no port that is up calls itself {name}")
    for port in ports:
        if port["guid"] not in guids:
            warn(f"{port['name']} ({port['guid']}) is not up, and is left out")
    if not args.dry_run:
        with changing(args.state_file) as state:
            state.bindings = {node: [guid for guid in own if guid not in guids]
                              for node, own in state.bindings.items()}
            state.bindings[name] = guids
    say(f"{name} {'would have' if args.dry_run else 'has'} the ports {' '.join(guids)}")
