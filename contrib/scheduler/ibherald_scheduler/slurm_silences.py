"""Makes what Slurm does to its nodes planned work, on the engines of this host.

Each silence is short and is replaced before it ends, so none outlasts this program for long.
"""
import argparse
import re
import time
from typing import Dict, List, Optional, Set

from .binding import claims
from .fabric import Fabric, Json, ask, seconds
from .service import Failure, given_servers, run, say, warn
from .slurm_nodes import MARK, Node, fold, names_of, read_nodes
from .verdict import Verdict, judge

MAINTENANCE = "maintenance"
LOOK_SECONDS = 5
# With names of up to 64 bytes and a label, this stays within the 32 KiB of one silence.
HOSTS_PER_SILENCE = 400
FAILED = re.compile(rf"^{MARK}|not responding|timed out|timeout|unexpectedly", re.I)


def work_on(node: Node) -> Optional[str]:
    """A reboot or a power-down that waits for a job has not begun."""
    if node.has("MAINT"):
        return MAINTENANCE
    if node.has("ALLOC|MIXED|COMPLETING") and not node.has("REBOOT_ISSUED|POWERING_UP"):
        return None
    return "reboot" if node.has("REBOOT") else "power saving" if node.has("POWER") else None


def has_failed(node: Node) -> bool:
    """Slurm itself calls a node DOWN while it reboots it."""
    return bool(FAILED.search(node.reason)) or node.has("DOWN") and not node.has("REBOOT")


class Engine:
    def __init__(self, server: str, cluster: str, args: argparse.Namespace) -> None:
        self.server, self.args = server, args
        self.prefix = f"ibherald-slurm on {cluster}: "
        self.work: Dict[str, str] = {}  # of each node that is silenced
        self.work_seen_at: Dict[str, float] = {}
        self.earlier_faults: Dict[str, Set[str]] = {}
        self.in_service_at: Dict[str, float] = {}

    def look(self, nodes: Dict[str, Node], read_at: float) -> None:
        own = [silence for silence in ask([self.server], "silence")["silences"]
               if silence["reason"].startswith(self.prefix)]
        hosts: Dict[str, Set[str]] = {}
        if own or self.work or any(map(work_on, nodes.values())):
            hosts = self.choose(nodes, own)
        self.in_service_at.update({name: read_at for name in nodes if not work_on(nodes[name])})
        self.apply(hosts, own)

    def choose(self, nodes: Dict[str, Node], own: List[Json]) -> Dict[str, Set[str]]:
        """The host names to silence for each kind of work."""
        fabric = Fabric([self.server])
        ours = {silence["id"] for silence in own}
        hosts: Dict[str, Set[str]] = {}
        work = {}
        for name, ports in claims(fabric.ports.values(), names_of(nodes)).items():
            is_silenced = name in self.work or any(port.get("silence") in ours for port in ports)
            kind = self.kind_for(name, nodes[name], is_silenced,
                                 judge(fabric, [port["guid"] for port in ports]))
            if kind:
                work[name] = kind
                hosts.setdefault(kind, set()).update(port["host"] for port in ports)
        self.work = work
        return hosts

    def kind_for(self, name: str, node: Node, is_silenced: bool, verdict: Verdict) -> Optional[str]:
        kind = work_on(node)
        if not kind:
            self.earlier_faults.pop(name, None)
            # A node's slurmd may be back before its links have trained.
            is_returning = name in self.work and not verdict.is_well and not has_failed(node) and \
                time.monotonic() < self.work_seen_at[name] + self.args.grace
            return self.work[name] if is_returning else None
        self.work_seen_at[name] = time.monotonic()
        # Slurm times out a node that was turned off during its maintenance.
        if has_failed(node) and not (is_silenced and kind == MAINTENANCE):
            return None
        return kind if is_silenced or not self.was_faulty(name, verdict) else None

    def was_faulty(self, name: str, verdict: Verdict) -> bool:
        """Whether it still has a fault from before the work began."""
        if name not in self.earlier_faults:
            # A host that left after Slurm last had it in service has left because of the work.
            self.earlier_faults[name] = {
                problem.key for problem in verdict.problems if not problem.is_of_switch and (
                    not problem.is_departure or problem.since < self.in_service_at.get(name, 0))}
        if not verdict.unseen:
            self.earlier_faults[name] &= {problem.key for problem in verdict.problems}
        return bool(self.earlier_faults[name])

    def apply(self, hosts: Dict[str, Set[str]], own: List[Json]) -> None:
        """The new silences begin before the old ones end, so that nothing is told in between."""
        stale = {silence["id"] for silence in own}
        for kind, names in sorted(hosts.items()):
            ordered = sorted(names)
            for first in range(0, len(ordered), HOSTS_PER_SILENCE):
                folded = fold(",".join(ordered[first:first + HOSTS_PER_SILENCE]))
                # The label keeps a node from standing for a switch that has its name.
                targets = ["host:" + item for item in re.findall(r"(?:[^,[]|\[.*?\])+", folded)]
                same = [silence for silence in own if silence["reason"] == self.prefix + kind
                        and silence["targets"] == " ".join(targets)]
                fresh = [silence["id"] for silence in same if
                         seconds(silence["until"]) - time.time() > self.args.silence_for / 2]
                stale -= set(fresh[:1])
                if self.args.dry_run:
                    warn(f"dry run: would have silenced {folded} on {self.server} for {kind}")
                elif not fresh:
                    self.change(*targets, "--for", f"{self.args.silence_for:.0f}s",
                                "--reason", self.prefix + kind)
                    if not same:
                        say(f"silenced {folded} on {self.server} for {kind}")
        if stale and not self.args.dry_run:
            self.change("--end", *map(str, sorted(stale)))
            if not hosts:
                say(f"no node is silenced on {self.server} any more")

    def change(self, *words: str) -> None:
        run("ibherald", "silence", "--server", self.server, *words)


class Silencer:
    def __init__(self, args: argparse.Namespace) -> None:
        self.args = args
        self.engines: List[Engine] = []

    def look(self) -> float:
        if not self.engines:
            cluster = re.findall(r"^ClusterName += (\S{1,40})", run("scontrol", "show", "config"),
                                 re.M)[0]
            self.engines = [Engine(server, cluster, self.args) for server in given_servers()]
        read_at, nodes = time.time(), read_nodes()
        for engine in self.engines:
            try:
                engine.look(nodes, read_at)
            except Failure as failure:
                warn(f"{engine.server}: {failure}")
        return float(min(LOOK_SECONDS, self.args.silence_for / 4))
