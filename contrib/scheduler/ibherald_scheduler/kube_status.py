"""What the controller tells of a node: its condition, its Events and its labels."""
import hashlib
import time
from collections import Counter
from typing import Dict, List, NamedTuple, Optional

from .binding import Bindings
from .fabric import Fabric, Json, ask, seconds
from .verdict import COUNTED, Problem, Verdict

CONDITION = "InfinibandFault"
HEARTBEAT_SECONDS = 300
TOPOLOGY_SECONDS = 300
MESSAGE_MAX = 1000


class Condition(NamedTuple):
    status: str
    reason: str
    message: str


def stamp() -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime())


def message_for(problems: List[Problem]) -> str:
    return "; ".join(problem.text for problem in problems)[:MESSAGE_MAX]


def condition_for(verdict: Verdict) -> Condition:
    if verdict.problems:
        return Condition("True", COUNTED[verdict.problems[0].type], message_for(verdict.problems))
    if verdict.unseen:
        return Condition("Unknown", "CannotSee", verdict.unseen[:MESSAGE_MAX])
    return Condition("False", "NoFault", verdict.lesser or "its ports are up and have no fault")


def condition_of(node: Json) -> Json:
    return next((each for each in node["conditions"] if each["type"] == CONDITION), {})


def condition_patch(node: Json, wanted: Condition) -> Optional[Json]:
    """None if the node's is right, and has been confirmed of late."""
    old = condition_of(node)
    heartbeat = seconds((old.get("lastHeartbeatTime") or "1970-01-01T00:00:00Z")[:-1] + ".0Z")
    if wanted == tuple(map(old.get, Condition._fields)) and \
            abs(time.time() - heartbeat) < HEARTBEAT_SECONDS:
        return None
    began = old.get("lastTransitionTime") if old.get("status") == wanted.status else None
    return {"type": CONDITION, **wanted._asdict(), "lastHeartbeatTime": stamp(),
            "lastTransitionTime": began or stamp()}


def event_for(node: Json, kind: str, reason: str, message: str, occasion: str) -> Json:
    """One occasion always gets the same name, so that a restart cannot post it twice."""
    name = node["metadata"]["name"]
    digest = hashlib.sha256(f"{node['metadata']['uid']} {reason} {occasion}".encode()).hexdigest()
    return {"metadata": {"name": f"{name[:200].rstrip('.-')}.{digest[:16]}"}, "type": kind,
            "reason": reason, "message": message[:MESSAGE_MAX], "count": 1,
            "involvedObject": {"apiVersion": "v1", "kind": "Node", "name": name,
                               "uid": node["metadata"]["uid"]},
            "source": {"component": "ibherald"}, "firstTimestamp": stamp(),
            "lastTimestamp": stamp()}


class Places:
    """The branches of `ibherald topology` above each port, the lowest first."""

    def __init__(self, keys: List[str]) -> None:
        self.keys = keys
        self.paths: Dict[str, List[str]] = {}
        self.is_complete = False
        self.read_for: object = None
        self.read_at = 0.0

    def refresh(self, fabric: Fabric) -> None:
        cabling = fabric.is_complete, {
            guid: (port["peer"]["node_guid"], port.get("host"), port["state"] == "unknown")
            for guid, port in fabric.ports.items()}
        if not any(self.keys) or \
                cabling == self.read_for and time.monotonic() < self.read_at + TOPOLOGY_SECONDS:
            return
        self.read_for, self.read_at, self.paths = cabling, time.monotonic(), {}
        topology = ask(fabric.servers, "topology")
        self.is_complete = fabric.is_complete and topology["complete"]
        parents = {branch["name"]: branch.get("parent") for branch in topology["branches"]}
        for branch in topology["branches"]:
            path = [branch["name"]]
            while len(path) < len(self.keys):
                path.append(parents[path[-1]] or path[-1])
            for host in branch.get("hosts", []):
                self.paths.update(dict.fromkeys(host["ports"], path))

    def labels_patch(self, node: Json, bindings: Bindings) -> Dict[str, str]:
        """A part of the fabric may give other names than the whole, and so changes no label."""
        labels = node["metadata"]["labels"]
        paths = Counter(tuple(self.paths[guid]) for guid in
                        bindings.get(node["metadata"]["name"], []) if guid in self.paths)
        return {key: value for path, _ in paths.most_common(1) for key, value in
                zip(self.keys, path) if key and labels.get(key) != value and
                (self.is_complete or key not in labels)}
