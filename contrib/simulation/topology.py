"""Builds fabrics in the format of ibnetdiscover, which ibsim reads."""
from __future__ import annotations

from dataclasses import dataclass, field

KINDS = {"Switch": ("switchguid", 0x0002c90200000001, 1),
         "Ca": ("caguid", 0x0002c90300000010, 4),
         "Rt": ("rtguid", 0x0002c90400000010, 4)}


@dataclass
class Node:
    kind: str
    ports: int
    guid: int
    description: str
    cables: dict[int, tuple[str, int, str]] = field(default_factory=dict)


class Topology:
    """Nodes by the name that the simulator's console knows them by."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}

    def add(self, kind: str, name: str, ports: int, description: str) -> None:
        _, first, step = KINDS[kind]
        self.nodes[name] = Node(kind, ports, first + step * len(self.nodes), description)

    def switch(self, name: str, ports: int) -> None:
        self.add("Switch", name, ports, name)

    def host(self, name: str, on: str | None = None, description: str | None = None,
             ports: int = 1, rate: str = "4xEDR") -> None:
        self.add("Ca", name, ports, f"{name} mlx5_0" if description is None else description)
        if on:
            self.cable(name, on, rate)

    def cable(self, a: str, b: str, rate: str = "4xEDR") -> None:
        """Joins the first free port of each."""
        here, there = self.nodes[a], self.nodes[b]
        near, far = len(here.cables) + 1, len(there.cables) + 1
        if near > here.ports or far > there.ports:
            raise ValueError(f"no free port on {a} or {b}")
        here.cables[near] = (b, far, rate)
        there.cables[far] = (a, near, rate)

    def port_guid(self, name: str, num: int = 1) -> str:
        """ibsim gives a port its node's GUID plus its number."""
        node = self.nodes[name]
        return f"0x{node.guid + (0 if node.kind == 'Switch' else num):016x}"

    def text(self) -> str:
        lines = []
        for name, node in self.nodes.items():
            lines += [f"{KINDS[node.kind][0]}=0x{node.guid:x}",
                      f'{node.kind}\t{node.ports} "{name}"\t\t# "{node.description}"']
            lines += [f'[{num}]\t"{far}"[{far_num}]\t\t# "{far}" lid 0 {rate}'
                      if node.kind == "Switch" else
                      f'[{num}]\t"{far}"[{far_num}]\t\t# lid 0 lmc 0 "{far}" lid 0 {rate}'
                      for num, (far, far_num, rate) in node.cables.items()]
            lines.append("")
        return "\n".join(lines) + "\n"


def fat_tree(leaves: int, hosts_per_leaf: int, spines: int, spare: int = 0,
             digits: int = 2) -> Topology:
    """Hosts take a leaf's first ports, then comes a cable to each spine."""
    t = Topology()
    for leaf in range(leaves):
        t.switch(f"leaf{leaf}", hosts_per_leaf + spines + spare)
        for i in range(hosts_per_leaf):
            t.host(f"node{leaf * hosts_per_leaf + i:0{digits}}", f"leaf{leaf}")
    for spine in range(spines):
        t.switch(f"spine{spine}", leaves + spare)
        for leaf in range(leaves):
            t.cable(f"leaf{leaf}", f"spine{spine}")
    return t
