"""When a node is taken out of service and handed back, and how many may be."""
import argparse
import math
import time
from typing import Callable, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from .service import warn
from .verdict import Problem, Verdict

LOOK_SECONDS = 10


def number(low: float, high: float) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            if low <= float(text) <= high:
                return float(text)
        except ValueError:
            pass
        raise argparse.ArgumentTypeError(f"'{text}' is not a number from {low:g} to {high:,.0f}")
    return parse


def add_options(parser: argparse.ArgumentParser, actions: str) -> None:
    """Those are "drains" or "taints"."""
    seconds = number(0, 366 * 86400)
    parser.add_argument("--resume-after", type=seconds, default=300, metavar="SECONDS",
                        help="how long a node must have been well (default: 300)")
    parser.add_argument("--grace", type=seconds, default=60, metavar="SECONDS",
                        help="the wait for a fault that often mends by itself (default: 60)")
    parser.add_argument("--max-percent", type=number(0, 100), default=25, metavar="N",
                        help="the share of all nodes that may be out at once (default: 25)")
    parser.add_argument(f"--{actions}-per-minute", type=number(0, 1000000), default=10,
                        metavar="N", dest="per_minute",
                        help="the rest wait their turn (default: 10)")
    parser.add_argument("--dry-run", action="store_true",
                        help="change nothing, and say what would have been done")


class Well(NamedTuple):
    since: float
    changes: str


class Policy:
    """Each round calls note(), and then to_hand_back() and to_take_out()."""

    def __init__(self, args: argparse.Namespace, actions: str) -> None:
        self.args, self.actions = args, actions
        self.due: Dict[str, Problem] = {}
        self.well: Dict[str, Well] = {}
        self.out_for_switch: Set[str] = set()
        self.taken_at: List[float] = []
        self.pause: float = LOOK_SECONDS  # until the next time at which something is due

    def is_over(self, seconds_left: float) -> bool:
        if seconds_left > 0:
            self.pause = min(self.pause, seconds_left)
        return seconds_left <= 0

    def note(self, verdicts: Dict[str, Verdict], fabric_time: float) -> None:
        """A node that is left out, as all are while no server answers, begins its wait anew."""
        self.due, self.pause = {}, LOOK_SECONDS
        self.well = {node: well for node, well in self.well.items() if node in verdicts and
                     verdicts[node].is_well and verdicts[node].changes == well.changes}
        for node, verdict in verdicts.items():
            if verdict.is_well:
                self.well.setdefault(node, Well(time.monotonic(), verdict.changes))
            elif not all(problem.is_of_switch for problem in verdict.problems):
                self.out_for_switch.discard(node)
            for problem in reversed(verdict.problems):
                if not problem.may_mend or self.is_over(
                        min(problem.since - fabric_time, 0) + self.args.grace):
                    self.due[node] = problem

    def to_hand_back(self, out: Set[str]) -> List[str]:
        """A node that was out only for its switch has nothing to prove."""
        hold = {False: self.args.resume_after, True: min(self.args.resume_after, self.args.grace)}
        return [node for node in sorted(out & set(self.well)) if self.is_over(
            self.well[node].since + hold[node in self.out_for_switch] - time.monotonic())]

    def limit(self, total: int) -> int:
        """However small the cluster, one node may be out, unless the share is none."""
        share: float = self.args.max_percent
        return max(math.floor(total * share / 100), 1) if share else 0

    def refusal(self, out: Set[str], total: int) -> Optional[str]:
        self.taken_at = [at for at in self.taken_at if at > time.monotonic() - 60]
        if len(out) >= self.limit(total):
            return f"{self.limit(total)} of {total} nodes ({self.args.max_percent:g}%)"
        if len(self.taken_at) >= self.args.per_minute:
            return f"{len(self.taken_at)} {self.actions} a minute"
        return None

    def to_take_out(self, free: Set[str], out: Set[str], total: int
                    ) -> Iterator[Tuple[str, Problem]]:
        """Gives nodes of `free` while there is room. The caller adds each that it took to `out`."""
        for node in sorted(free & set(self.due), key=lambda node: (
                self.due[node].is_of_switch, self.due[node].since, node)):
            refusal = self.refusal(out, total)
            if refusal:
                warn(f"{node} is {self.due[node].word} and stays in service, as {refusal} is the "
                     "limit: " + self.due[node].text)
                continue
            yield node, self.due[node]
            if node in out:
                self.taken_at.append(time.monotonic())
                if self.due[node].is_of_switch:
                    self.out_for_switch.add(node)
