"""What the servers say now, as the ibherald command merges it."""
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone
from typing import Any, Dict, Iterator, List, Sequence, Tuple

from .service import Failure, given_servers, run

Json = Dict[str, Any]
# The command would wait 10 s for each server whose host is off.
STATUS_SECONDS = 3
INCIDENTS_MAX = 10000


def seconds(text: str) -> float:
    time = datetime.strptime(text, "%Y-%m-%dT%H:%M:%S.%fZ")
    return time.replace(tzinfo=timezone.utc).timestamp()


def ask(servers: Sequence[str], *words: str, timeout: float = 60) -> Json:
    answer: Json = json.loads(run("ibherald", "--json", "--server", ",".join(servers), *words,
                                  timeout=timeout, statuses=(0, 1)))
    return answer


def reach(servers: Sequence[str], timeout: float) -> Tuple[Dict[str, Json], List[str]]:
    """The status of each server that answers in time, and what is wrong with the others."""
    with ThreadPoolExecutor(len(servers)) as pool:
        asked = {server: pool.submit(ask, [server], "status", timeout=timeout)
                 for server in servers}
    return ({server: done.result() for server, done in asked.items() if not done.exception()},
            [str(done.exception()) for done in asked.values() if done.exception()])


class Fabric:
    """One look at the fabric. Raises Failure if no server has anything to say of it."""

    def __init__(self, servers: Sequence[str] = (), timeout: float = STATUS_SECONDS,
                 hosts: str = "") -> None:
        """With a hostlist, it has only the ports that bear those names."""
        servers = servers or given_servers()
        statuses, self.errors = reach(servers, timeout)
        # One that has not inspected the fabric yet would seem to say that all is well.
        ready = [server for server, status in statuses.items() if status["inspected"]]
        # The command leaves out the faults of a server whose view is lost, if another has its own.
        self.servers = [server for server in ready if not statuses[server]["view_lost"]] or ready
        if not self.servers:
            raise Failure("no server has inspected the fabric yet" if statuses else
                          "no server answers: " + "; ".join(self.errors))
        self.is_complete = len(self.servers) == len(servers)
        self.now = seconds(statuses[self.servers[0]]["time"])
        # In this order, a port that is listed was not missed for want of its server.
        incidents = ask(self.servers, "check")["faults"]
        ports = ask(self.servers, "ports", *(["--host", hosts] if hosts else []))["ports"]
        self.ports = {port["guid"]: port for port in ports}
        self.has_all_faults = len(incidents) < INCIDENTS_MAX
        self.faults: Dict[str, List[Json]] = {}
        for incident in incidents:
            for fault in [incident] + incident.get("also", []) + incident.get("switches", []):
                for subject in subjects(fault):
                    self.faults.setdefault(subject, []).append(fault)

    def faults_at(self, port: Json) -> List[Json]:
        """The incidents of that port, of its whole host and of its whole switch."""
        return [fault for subject in (port["guid"], "host " + port.get("host", "").lower(),
                                      "switch " + port["peer"]["node_guid"])
                for fault in self.faults.get(subject, [])]


def subjects(fault: Json) -> Iterator[str]:
    if "switch" in fault or fault.get("port", {}).get("num") == 0:
        yield "switch " + fault.get("switch", fault.get("port"))["node_guid"]
    elif "port" in fault:
        yield fault["port"]["guid"]
        if "host" in fault:
            yield "host " + fault["host"].lower()
