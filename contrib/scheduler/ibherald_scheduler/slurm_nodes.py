"""Slurm's nodes, and what their states and reasons mean to us."""
import re
from typing import Dict, NamedTuple, Optional

from .binding import Names
from .service import run
from .verdict import Problem

MARK = "ibherald: "
TIMED_OUT = "Not responding"
# The second form is that of earlier releases. Slurm puts its own later reasons after ours.
OUR_REASON = re.compile(MARK + r"(?:.* \((\w+\.\w+, 0x\w+)\)|\w+, port 0x\w+ on .* port \d+)"
                        rf"((?: : (?:{TIMED_OUT}|reboot issued|reboot complete))*)")
TEXT_MAX = 200


class Node(NamedTuple):
    host: str
    state: str
    reason: str

    def has(self, pattern: str) -> bool:
        """The pattern is for the start of its state, or of one of its flags."""
        return bool(re.search(rf"(?:^|\+)(?:{pattern})", self.state))

    @property
    def is_ours(self) -> bool:
        return self.has("DRAIN") and bool(OUR_REASON.fullmatch(self.reason))

    @property
    def drained_for(self) -> Optional[str]:
        """The key of the problem that our reason names."""
        found = OUR_REASON.fullmatch(self.reason)
        return found[1] if found else None

    @property
    def is_left_alone(self) -> bool:
        return self.has("REBOOT|POWER|MAINT|FUTURE")


def read_nodes(*hostlist: str) -> Dict[str, Node]:
    def field(pattern: str, text: str) -> str:
        found = re.search(pattern, text, re.M)
        return found[1] if found else ""

    nodes = {}
    shown = run("scontrol", "--all", "show", "nodes", *hostlist)
    for text in re.split(r"^NodeName=", shown, flags=re.M)[1:]:
        name = text.split()[0]
        # After the reason comes who set it, and when.
        nodes[name] = Node(field(r"\bNodeHostName=(\S+)", text) or name,
                           field(r"^\s*State=(\S+)", text),
                           field(r"^\s*Reason=(.*?)(?: \[[^[\n]*@[^[\n]*\])?\s*$", text))
    return nodes


def names_of(nodes: Dict[str, Node]) -> Names:
    return {name: node.host for name, node in nodes.items()}


def plain(text: str, length: int = TEXT_MAX) -> str:
    """Text from the fabric, without what means something to Slurm or to a reader of its output."""
    return re.sub(r"[^\w .,:;/()\[\]%-]", "_", text, flags=re.A)[:length]


def reason_for(problem: Problem) -> str:
    return f"{MARK}{plain(problem.text)} ({problem.key})"


def fold(names: str) -> str:
    return run("scontrol", "show", "hostlistsorted", names).strip()
