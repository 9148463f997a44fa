"""What each output says is wrong, as a set of (kind, subject) like the truth's."""
import json
import re

from cluster import HOSTS
from harness import ibherald
from pagers import fetch

HOST = "host"
RAIL = "rail"
LEAF = "leaf"
UPLINK = "uplink"
WORN = "worn"
HOLE = "black_hole"
# A cable that the trial pulls again and again is rightly called unreliable, which is left out.
REPEATED = "unreliable"


def leaf_end(link):
    return min(link["port"]["name"], link["peer"]["name"], key=lambda name: "spine" in name)


def of_faults(engine):
    return summarise(engine.get("/v1/faults")["faults"])


def summarise(faults):
    found = set()
    ids = {fault["id"] for fault in faults}
    for fault in faults:
        if fault["cause"] in ids or fault["type"].endswith(REPEATED):
            continue
        if "host" in fault:
            found.add((HOST, fault["host"]))
        elif fault["type"] == "switch.down":
            found.add((LEAF, fault["switch"]["name"]))
        elif fault["type"] == "check.worn":
            found.add((WORN, fault["port"]["host"]))
        elif fault["type"].startswith("check."):
            found.add((fault["type"].removeprefix("check."), fault["place"]))
        elif fault["type"] == "link.down":
            found.add((UPLINK, leaf_end(fault)))
        else:
            found.add((RAIL, fault["port"]["host"]) if "port" in fault else (fault["type"], ""))
    return found


def of_check(servers):
    """The same from the command, which also has to give the exit status that goes with it."""
    done = ibherald("check", "--json", "-s", servers, status=None)
    faults = json.loads(done.stdout)["faults"]
    is_right = done.returncode == any(fault["severity"] != "note" for fault in faults)
    return summarise(faults) | (set() if is_right else {("status", done.returncode)})


def of_metrics(engine):
    text = engine.request("/metrics").read().decode()

    def series(name):
        return [dict(re.findall(r'(\w+)="([^"]*)"', labels))
                for labels in re.findall(rf"^ibherald_{name}\{{(.*)\}}", text, re.M)]

    partial = {s["host"] for s in series("rail_down")}
    return {*((RAIL, s["host"]) for s in series("rail_down") if s["reason"] != "unreachable"),
            *((HOST, s["host"]) for s in series("(?:port|host)_down") if s["host"] not in partial),
            *((s["type"].removeprefix("check."), s["name"]) for s in series("finding")),
            *((LEAF, s["switch"]) for s in series("switch_down")),
            *((UPLINK, leaf_end({"port": {"name": s["peer"]}, "peer": {"name": s["switch"]}}))
              for s in series("link_down"))}


def of_alerts(alertmanager):
    """A port on a dead switch has an alert of its own, also if its link fell a moment earlier."""
    found, alerts = set(), fetch(f"http://{alertmanager.address}/api/v2/alerts")
    dead = {alert["labels"]["switch"] for alert in alerts
            if alert["labels"]["alertname"] == "InfinibandSwitchDown"}
    for alert in alerts:
        labels, summary = alert["labels"], alert["annotations"]["summary"]
        name = labels["alertname"].removeprefix("Infiniband")
        if name.lower().endswith(REPEATED):
            continue
        if name in ("HostDown", "HostCrashed"):
            found.add((HOST, labels["host"]))
        elif name == "SwitchDown":
            found.add((LEAF, labels["switch"]))
        elif name == "BlackHole":
            found.add((HOLE, re.search(r"switch (\S+) sends", summary)[1]))
        elif name == "LinkWorn":
            found.add((WORN, labels["host"]))
        elif name == "LinkDown":
            found.add((UPLINK, re.search(r"leaf\S+|store0|edge\d", summary)[0]))
        elif name != "PortDown" or not dead & set(summary.split()):
            found.add((RAIL, labels["host"]) if name == "PortDown" else (name, ""))
    return found


def names_in(folded):
    """Gives gpu00, gpu01 and gpu04 for gpu[00-01,04]."""
    for before, numbers in re.findall(r"([^,\[]+)(?:\[([^]]*)\])?", folded):
        for first, _, last in (part.partition("-") for part in numbers.split(",")):
            yield from ([before] if not first else
                        (f"{before}{n:0{len(first)}}" for n in range(int(first),
                                                                     int(last or first) + 1)))


class LastWords:
    """What a reader of the chat takes to be wrong."""

    SENTENCES = [
        (HOST, r"(gpu\d+) is down:|\d+ hosts are down: (\S+)",
         r"(gpu\d+) is (?:up again|back with)|\d+ hosts are up: (\S+)"),
        (RAIL, r"(gpu\d+) has lost", r"(gpu\d+) mlx5_\d port 1 is up"),
        (WORN, r"the link from (gpu\d+) .* is worn",
         r"no longer found: the link from (gpu\d+)|what was found at (gpu\d+)"),
        (HOLE, r"switch (\S+) sends LID",
         r"no longer found: switch (\S+) sends LID|what was found at (leaf\S+)"),
        (LEAF, r"switch (\S+) is down", r"switch (\S+) is up"),
        (UPLINK, r"the link from (store0) .* is down", r"the link from (store0) .* is up")]

    def __init__(self, chat):
        self.chat, self.wrong = chat, set()

    def take(self, line):
        is_over = line.startswith("Ended after")
        line = re.sub(r"^(Still not mended|Ended after [^:]*): ", "", line)
        for kind, begins, ends in self.SENTENCES:
            for pattern in begins, ends:
                found = re.match(pattern, line)
                subjects = {(kind, name) for name in names_in(found[found.lastindex])
                            } if found else set()
                self.wrong -= subjects
                self.wrong |= subjects if pattern is begins and not is_over else set()

    def __call__(self):
        while not self.chat.queue.empty():
            for line in self.chat.message().splitlines():
                self.take(line)
        return self.wrong


def of_why(servers, *time):
    """The hosts that it finds a fault for. One of which it knows nothing is a finding too."""
    verdicts = {host: json.loads(ibherald("why", host, "--json", "-s", servers, *time).stdout)
                for host in HOSTS}
    return {(answer["verdict"], host) for host, answer in verdicts.items()
            if answer["verdict"] != "healthy"}


def of_report(servers):
    cables = json.loads(ibherald("report", "--json", "-s", servers).stdout)["cables"]
    return {(RAIL, c["port"]["name"]) if "host" in c["port"] and "mlx5" in c["port"]["name"]
            else (UPLINK, leaf_end(c)) for c in cables}
