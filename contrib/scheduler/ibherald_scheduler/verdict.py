"""Which of the servers' faults make a node bad, and when it is well."""
from typing import Dict, List, NamedTuple, Optional, Sequence

from .fabric import Fabric, Json, seconds

# The types of fault that count, the worst first, each with its word for Kubernetes. Any other
# type, such as congestion, plays no part.
COUNTED = {
    "host.down": "HostDown",
    "port.down": "PortDown",
    "link.flapping": "LinkFlapping",
    "check.no_kernel": "HostUnheard",
    "check.missing_rail": "RailMissing",
    "link.degraded": "LinkDegraded",
    "link.errors": "LinkErrors",
    "link.unreliable": "LinkUnreliable",
    "check.bit_errors": "LinkBitErrors",
    "check.worn": "LinkWorn",
    "check.slow_link": "LinkSlow",
    "switch.down": "SwitchDown",
}
# These take no node out, but fail `ibherald check NODE`, and so keep one out.
KEEPS_OUT = {"check.duplicate", "check.plan", "check.partition", "check.broadcast",
             "check.black_hole", "check.route_loop"}
LOSSES = {"host.down", "port.down", "switch.down"}
CAVEATS = ("not_activated", "recovering", "host_answers")


class Problem(NamedTuple):
    """An incident, as it bears on one node."""
    type: str
    subject: str  # the GUID of the node's port, or of the switch
    text: str
    since: float
    is_of_switch: bool
    is_departure: bool  # it is what a host that is turned off looks like
    may_mend: bool

    @property
    def key(self) -> str:
        return f"{self.type}, {self.subject}"

    @property
    def word(self) -> str:
        return "down" if self.type in LOSSES else "faulty"


class Verdict(NamedTuple):
    problems: List[Problem]  # the worst first
    unseen: str  # why there may be more, or ""
    lesser: str  # what else fails `ibherald check`, or ""
    changes: str  # this differs after each bounce of a port

    @property
    def is_well(self) -> bool:
        return not (self.problems or self.unseen or self.lesser)


def is_lost(port: Json) -> bool:
    return "down" in (port["state"], port["host_state"])


def bears_on(fault: Json, port: Json) -> bool:
    """The faults of a whole host go by its name, so they must also show on a port of the node."""
    if fault["type"] in LOSSES:
        return is_lost(port)
    return bool(fault["type"] != "check.no_kernel" or port["host_state"] != "up")


def problem_of(fault: Json, port: Json, first_guid: str) -> Problem:
    """A port that is still down just after its switch or its host has returned is part of that
    incident, for as long as the server says so."""
    since = seconds(fault["from"] or port["since"])
    blame = fault["blame"] if fault["type"] == "port.down" and fault["cause"] else None
    if "switch" in fault or blame == "switch":
        text = fault["title"] if "switch" in fault else \
            f"Switch {port['peer']['name']} was down, and its links are not all back yet"
        return Problem("switch.down", port["peer"]["node_guid"], text, since,
                       is_of_switch=True, is_departure=False, may_mend=True)
    if fault["port"]["num"] == 0:
        return Problem(fault["type"], port["peer"]["node_guid"], fault["text"], since,
                       is_of_switch=True, is_departure=False, may_mend=True)
    # OpenSM resets links for one lost datagram, and activates them again with its next sweep.
    may_mend = fault["type"] in LOSSES and (
        port["reason"] == "unreachable" or any(port.get(caveat) for caveat in CAVEATS))
    if "host" in fault or blame == "host":
        return Problem("host.down", first_guid, fault["text"], since,
                       is_of_switch=False, is_departure=True, may_mend=may_mend)
    is_only_port = fault["type"] == "port.down" and fault.get("host_ports", 1) == 1
    return Problem(fault["type"], port["guid"], fault["text"], since,
                   is_of_switch=False, is_departure=is_only_port, may_mend=may_mend)


def why_unseen(guid: str, port: Optional[Json], faults: List[Json]) -> str:
    if not port:
        return f"no server lists its port {guid}"
    if port["state"] == "unknown" or port["reason"] and not is_lost(port):
        return f"its port {guid} is out of view ({port['reason']})"
    # The faults and the ports are read one after the other, and one server may lag behind another.
    losses = [fault for fault in faults if fault["type"] in LOSSES and
              ("switch" in fault or fault["port"]["guid"] == guid or is_lost(port))]
    is_flapping = any(fault["type"] == "link.flapping" for fault in faults)
    if is_lost(port) != bool(losses) and not is_flapping:
        return f"its port {guid} has only just changed"
    # Where a kernel has never answered, as with probes off, the scheduler knows if it runs.
    if not is_lost(port) and port["host_state"] == "unknown" and port.get("unheard_until", True):
        return f"its kernel has not answered yet on its port {guid}"
    return ""


def judge(fabric: Fabric, guids: Sequence[str]) -> Verdict:
    problems: Dict[str, Problem] = {}
    unseen = "" if guids else "no port is known to be its own"
    lesser = changes = ""
    for guid in guids:
        port = fabric.ports.get(guid)
        faults = fabric.faults_at(port) if port else []
        unseen = unseen or why_unseen(guid, port, faults)
        if not port or port["state"] == "unknown":
            continue
        changes += port["since"]
        for fault in (fault for fault in faults if bears_on(fault, port)):
            if fault["severity"] != "note" and fault["type"] in COUNTED:
                problem = problem_of(fault, port, min(guids))
                # A crash on one port must not hide that of the whole host.
                if problem.key not in problems or "host" in fault:
                    problems[problem.key] = problem
            elif fault["severity"] != "note" and fault["type"] in KEEPS_OUT and \
                    fault["port"]["guid"] == guid:
                lesser = fault["text"]
        # A port that someone has disabled is only a note, and of no use to a job either.
        if is_lost(port):
            lesser = lesser or f"its port {guid} is out of service"
    if not fabric.has_all_faults:
        unseen = "the fabric has more faults than can be listed"
    return Verdict(sorted(problems.values(), key=lambda p: (
        p.is_of_switch, list(COUNTED).index(p.type), p.subject)), unseen, lesser, changes)
