"""Scores the engine's diagnosis of congestion against the model of traffic."""
import subprocess
from collections import Counter

from harness import NO_SWEEPS, ROOT, until
from simulation.topology import fat_tree, rail_fabric
from traffic import Network, make_case

INTERVAL = 10


def slow_down(topology, node, port, rate):
    far, far_port, _ = topology.nodes[node].cables[port]
    topology.nodes[node].cables[port] = (far, far_port, rate)
    topology.nodes[far].cables[far_port] = (node, port, rate)


def worn_tree():
    t = fat_tree(8, 8, 4)
    slow_down(t, "leaf1", 9, "1xEDR")
    slow_down(t, "leaf2", 3, "4xQDR")
    far, far_port, _ = t.nodes["leaf3"].cables.pop(10)
    del t.nodes[far].cables[far_port]
    return t


SHAPES = {"a fat tree": lambda: fat_tree(8, 8, 4), "a worn fat tree": worn_tree,
          "eight rails": lambda: rail_fabric(2, 4)}


def find_roots(sm, network, cases):
    """For each case, the roots that the engine names on the tables that it has read."""
    topology = sm.fabric.topology
    names = {topology.port_guid(name): name for name in topology.nodes}
    lines = "".join("".join(
        f"{topology.port_guid(node)} {number if node in network.tables else 0} {load.busy} "
        f"{load.waiting} {load.discards * INTERVAL} {network.links[node, number].rate}\n"
        for (node, number), load in case.loads.items()) + "\n" for case in cases)
    said = subprocess.check_output([ROOT / "build/plain/tests/tools/find-roots", sm.journal_dir],
                                   input=lines, text=True)
    return [[(reason, names[guid], int(number), certainty != "0")
             for guid, number, reason, certainty in (root.split(":") for root in line.split())]
            for line in said.splitlines()]


def score(fabric, seeds):
    """A root is right if its port and its kind are."""
    origin = "sm0" if "sm0" in fabric.topology.nodes else "node00"
    sm = fabric.manager(origin, opensm=NO_SWEEPS).start()
    until(lambda: sm.status()["routes"]["checked"])
    network = Network.read(fabric, origin)
    sm.stop()
    cases, counts = [make_case(network, seed) for seed in seeds], Counter()
    for case, named in zip(cases, find_roots(sm, network, cases), strict=True):
        right = [root[:3] in case.roots for root in named]
        counts.update({"cases": bool(case.roots), "first": right[:1] == [True],
                       "roots": len(case.roots), "found": sum(right), "named": len(named),
                       "sure": sum(root[3] for root in named),
                       "sure and right": sum(root[3] and ok for root, ok in zip(named, right)),
                       "calm": not case.roots, "false alarms": not case.roots and bool(named)})
    return counts
