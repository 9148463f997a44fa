"""Builds fabrics in the format of ibnetdiscover, which ibsim reads."""
from __future__ import annotations

import re
from dataclasses import dataclass, field

KINDS = {"Switch": ("switchguid", 0x0002c90200000001, 1),
         "Ca": ("caguid", 0x0002c90300000010, 4),
         "Rt": ("rtguid", 0x0002c90400000010, 4)}


GUID_LINE = re.compile(r"(?:switch|ca|rt)guid *= *(0x[0-9a-f]+)", re.I)
NODE_LINE = re.compile(r'(Switch|Ca|Hca|Rt)\s*(\d+)\s*"([^"]+)"(?:\s*#\s*"(.*)")?', re.I)
PORT_LINE = re.compile(r'\[(\d+)\](?:\[ext \d+\]|\(\w+\)|\s)*"([^"]+)"\s*\[(\d+)\](.*)', re.I)


def tidy_lines(data: bytes) -> list[str]:
    """Without the colours and the quoting that a terminal or a mail adds."""
    if b"\0" in data:
        raise ValueError("this is not a text file in UTF-8; save it as UTF-8")
    text = re.sub(r"\x1b\[[0-9;?]*.", "", data.decode("utf-8-sig", "surrogateescape"))
    text = re.sub("[\u201c\u201d]", '"', text)
    return [line.strip().lstrip("> ") for line in text.splitlines()]


@dataclass
class Node:
    kind: str
    ports: int
    guid: int
    description: str
    cables: dict[int, tuple[str, int, str]] = field(default_factory=dict)
    model: list[str] = field(default_factory=list)  # OpenSM knows FDR10 by these lines


class Topology:
    """Nodes by the name that the simulator's console knows them by."""

    def __init__(self) -> None:
        self.nodes: dict[str, Node] = {}
        self.origin: str | None = None  # the node from which it was discovered

    @classmethod
    def parse(cls, data: bytes) -> Topology:
        """Reads the output of ibnetdiscover. Raises ValueError if it is none, or is not whole."""
        t, guid, origin, node = cls(), 0, 0, None
        model: list[str] = []
        for line in tidy_lines(data):
            if found := re.search(r"Initiated from node ([0-9a-f]+)", line):
                origin = int(found[1], 16)
            elif re.fullmatch(r"(vendid|devid)=0x[0-9a-f]+", line):
                model.append(line)
            elif found := GUID_LINE.match(line):
                guid = int(found[1], 16)
            elif found := NODE_LINE.match(line):
                kind, name = found[1].capitalize().replace("Hca", "Ca"), found[3]
                if re.fullmatch(r"[SHR]-[0-9a-f]{16}", name, re.I):
                    guid = int(name[2:], 16)
                node = t.nodes[name] = Node(kind, int(found[2]), guid, found[4] or name)
                node.model, model = model, []
            elif (found := PORT_LINE.match(line)) and node:
                rate = re.search(r" (\d+x\w+)", found[4].rpartition('"')[2])
                node.cables[int(found[1])] = (found[2], int(found[3]), rate[1] if rate else "4xEDR")
        t.check()
        hosts = [name for name, node in t.nodes.items() if node.kind == "Ca" and node.cables]
        t.origin = next((name for name in t.nodes if t.nodes[name].guid == origin),
                        hosts[0] if hosts else None)
        return t

    def check(self) -> None:
        if not any(node.cables for node in self.nodes.values()):
            raise ValueError("that file is not the output of ibnetdiscover")
        for name, node in self.nodes.items():
            for num, (far, far_num, _) in node.cables.items():
                back = self.nodes[far].cables.get(far_num) if far in self.nodes else None
                if not back or back[:2] != (name, num):
                    raise ValueError(f"the cable in {node.description} port {num} has no other end "
                                     "in that file; is it cut short?")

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
            lines += [*node.model, f"{KINDS[node.kind][0]}=0x{node.guid:x}",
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


def rail_fabric(groups: int, hosts_per_group: int, rails: int = 8, storage: int = 2) -> Topology:
    """GPU nodes, whose adapter N is the node gpuNN-N and the device mlx5_N.

    Each group of them has a leaf for each rail, leafG-N, and all share the leaves storeN. The hosts
    sm0 and sm1 have the leaves edge0 and edge1. Each leaf's last two cables go to the two spines.
    """
    t = Topology()
    for n in range(2):
        t.switch(f"edge{n}", 8)
        t.host(f"sm{n}", f"edge{n}")
    for n in range(storage):
        t.switch(f"store{n}", groups * hosts_per_group + 4)
    for group in range(groups):
        leaves = [f"leaf{group}-{rail}" for rail in range(rails)]
        for leaf in leaves:
            t.switch(leaf, hosts_per_group + 4)
        for host in range(group * hosts_per_group, (group + 1) * hosts_per_group):
            for n, leaf in enumerate(leaves + [f"store{n}" for n in range(storage)]):
                t.host(f"gpu{host:02}-{n}", leaf, f"gpu{host:02} mlx5_{n}")
    leaves = [name for name, node in t.nodes.items() if node.kind == "Switch"]
    for spine in "spine0", "spine1":
        t.switch(spine, len(leaves))
        for leaf in leaves:
            t.cable(leaf, spine)
    return t
