"""Which ports are a node's.

Any host can give itself another's name. So a node's ports are the ones that first bore its name,
remembered by GUID, and any other claim is reported and not acted on.
"""
import time
from collections import defaultdict
from typing import Dict, Iterable, List, Optional, Set, Tuple

from .fabric import Fabric, Json
from .service import warn

Bindings = Dict[str, List[str]]  # the GUIDs of each node's ports
Names = Dict[str, str]  # the host name of each node
# The adapters of a host that boots come up, and get their names, one after another.
ARRIVAL_SECONDS = 600


def short(name: str) -> str:
    return name.lower().split(".")[0]


def unique(pairs: Iterable[Tuple[str, str]]) -> Dict[str, Optional[str]]:
    """A name that two nodes have stands for neither."""
    found: Dict[str, Optional[str]] = {}
    for name, node in pairs:
        found[name] = node if found.get(name, node) == node else None
    return found


def claims(ports: Iterable[Json], names: Names) -> Dict[str, List[Json]]:
    """The ports that bear each node's name now."""
    nodes = {**unique((short(host), node) for node, host in names.items()),
             **unique((short(node), node) for node in names),
             **unique((host.lower(), node) for node, host in names.items()),
             **unique((node.lower(), node) for node in names)}
    found = defaultdict(list)
    for port in ports:
        host = port.get("host", "").lower()
        node = host and (nodes.get(host) or nodes.get(short(host)))
        if node:
            found[node].append(port)
    return dict(found)


def label(port: Json) -> Tuple[str, int]:
    """Two ports that have the same may be of two hosts."""
    return port["name"], port["num"]


class Binder:
    def __init__(self, how_to_accept: str) -> None:
        """That is a command for the log, in which {0} stands for the node."""
        self.how_to_accept = how_to_accept
        self.awaited: Set[str] = set()  # the nodes whose hosts have not appeared yet
        self.arriving_until: Dict[str, float] = {}
        self.partial_until: Dict[str, float] = {}  # for nodes learnt while a server was out
        self.servers: Set[str] = set()  # those that have been heard
        self.ignored: Set[str] = set()

    def learn(self, fabric: Fabric, names: Names, bindings: Bindings) -> None:
        owners = {guid: node for node, guids in bindings.items() for guid in guids}
        claimed = claims(fabric.ports.values(), names)
        has_new_server = not self.servers.issuperset(fabric.servers)
        for node, ports in claimed.items():
            new = [port for port in ports if port["guid"] not in owners]
            for guid in (port["guid"] for port in ports):
                if guid in owners and guid not in bindings.get(node, []):
                    warn(f"port {guid} of {owners[guid]} now calls itself {node}; ignoring that")
            if new and all(port["state"] != "unknown" for port in new):
                self.bind(fabric, node, new, bindings, has_new_server)
        self.servers.update(fabric.servers)
        self.awaited = {node for node in names if node not in bindings and
                        (node in self.awaited or node not in claimed)}

    def is_open(self, node: str, new: List[Json], has_new_server: bool) -> bool:
        """A server that was late may watch a further subnet, whose ports no other has listed."""
        now = time.monotonic()
        if now < self.arriving_until.get(node, 0):
            return True
        return has_new_server and now < self.partial_until.get(node, 0) and \
            not any(port["guid"] in self.ignored for port in new)

    def bind(self, fabric: Fabric, node: str, new: List[Json], bindings: Bindings,
             has_new_server: bool) -> None:
        own = [fabric.ports[guid] for guid in bindings.get(node, []) if guid in fabric.ports]
        up = [port for port in new if port["state"] == "up"]
        # A port that is down and has a twin that is up has been replaced by it.
        new = up + [port for port in new if label(port) not in map(label, up)]
        is_open = node not in bindings or self.is_open(node, new, has_new_server)
        if is_open and len(set(map(label, own + new))) == len(own + new):
            if node in self.awaited:
                self.arriving_until[node] = time.monotonic() + ARRIVAL_SECONDS
            elif node not in bindings and not fabric.is_complete:
                self.partial_until[node] = time.monotonic() + ARRIVAL_SECONDS
            bindings[node] = sorted(bindings.get(node, []) + [port["guid"] for port in new])
            return
        self.ignored.update(port["guid"] for port in new)
        for port in up:
            warn(f"port {port['guid']} on {port['peer']['name']} port {port['peer']['num']} also "
                 f"calls itself {node}, and is ignored. If it is {node}'s, run: "
                 + self.how_to_accept.format(node))
