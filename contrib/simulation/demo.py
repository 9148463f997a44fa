"""Shows ibherald under a real OpenSM, on a simulated fabric. It touches no real adapter."""
from __future__ import annotations

import argparse
import json
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.error
import urllib.parse
import urllib.request
from contextlib import ExitStack
from operator import itemgetter
from pathlib import Path
from typing import Any, Callable

from .simulator import SimulationError, Simulator, launch, stop
from .topology import Topology, rail_fabric

Port = dict[str, Any]
ACTIONS = {"pull": 'Unlink "{}"[{}]', "plug": 'ReLink "{}"[{}]',
           "crash": 'Error "{}"[{}] 100 1', "revive": 'Error "{}"[{}] 0',
           "damage": 'PerformanceSet "{}"[{}] PortCounters.SymbolErrorCounter={errors}'}
HELP = """Commands: pull NAME, plug NAME, crash NAME, revive NAME, damage NAME, why NAME,
path A B, check, top, hosts, ports, links, switches, report, status, quit. A name is one that the
page shows: a host, one of its adapters, a cable or a switch's port. pull and plug also take a
switch."""
WAIT_TICKS_A_SECOND = 6e7
QUESTIONS = ("check", "why", "path", "top", "hosts", "ports", "links", "switches", "report",
             "status")


def demo_fabric() -> Topology:
    """Hosts with four rails, under switches that are named as their maker names them."""
    topology = rail_fabric(2, 4, 4, 0)
    for name, node in topology.nodes.items():
        if node.kind == "Switch":
            node.description = f"MF0;{name}:MQM9701/U1"
    return topology


# The demo's own fabric has lost a rail and worn a cable before ibherald starts.
NEGLECT = ('Unlink "gpu06-1"', 'PerformanceSet "leaf1-3"[5] PortCounters.SymbolErrorCounter=30000')


class Demo:
    def __init__(self, stack: ExitStack, prefix: Path, topology: Topology,
                 neglect: tuple[str, ...], is_beside: bool) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ibherald-demo-")))
        self.nodes = {f"0x{node.guid:016x}": name for name, node in topology.nodes.items()}
        self.errors = 0
        self.sim = Simulator(folder, topology.text())
        stack.callback(self.sim.close)
        self.sim.do(*neglect)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.server = f"127.0.0.1:{probe.getsockname()[1]}"
        (folder / "conf").write_text(f"[main]\nstate_dir = {folder}/state\n"
                                     f"[server]\nlisten = {self.server}\n"
                                     "[counters]\ninterval = 1s\n")
        self.log = folder / "opensm.log"
        plugin = ["event_plugin_name ibherald",
                  f"event_plugin_options ibherald --conf_file {folder}/conf"]
        self.opensm = self.sim.opensm(folder, topology.origin, prefix,
                                      ["force_log_flush TRUE"] if is_beside else plugin)
        stack.callback(stop, self.opensm)
        if is_beside:
            stack.callback(stop, self.start_daemon(prefix, topology, folder))
        self.command = [str(prefix / "bin/ibherald"), "--server", self.server]
        self.wait(lambda: self.get("status")["role"] in ("master", "observer"))
        print(f"OpenSM is up, with {len(self.ports())} ports. While this runs, its page is at "
              f"http://{self.server}/\n\n> ibherald check")
        self.run("check")
        print("\nFrom here on, 'ibherald watch' prints each event.")
        stack.callback(stop, launch([*self.command, "watch"], stdin=subprocess.DEVNULL))
        self.wait(lambda: self.get("status")["streams"]["open"])

    def start_daemon(self, prefix: Path, topology: Topology, folder: Path
                     ) -> subprocess.Popen[bytes]:
        hosts = [name for name, node in topology.nodes.items()
                 if node.kind != "Switch" and node.cables and name != topology.origin]
        if not hosts:
            raise SimulationError("the fabric has no host besides the subnet manager's own")
        self.wait(lambda: "SUBNET UP" in self.log.read_text(errors="replace"))
        print(f"OpenSM has no plugin. ibheraldd runs on {topology.nodes[hosts[-1]].description}.")
        with open(folder / "ibheraldd.log", "wb") as log:
            return launch([str(prefix / "sbin/ibheraldd"), "--conf_file", str(folder / "conf")],
                          env=self.sim.environment(hosts[-1]), cwd=folder,
                          stdin=subprocess.DEVNULL, stdout=log, stderr=log)

    def get(self, route: str) -> Any:
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"http://{self.server}/v1/{route}", timeout=30) as answer:
            return json.load(answer)

    def ports(self, guid: str = "") -> list[Port]:
        return list(self.get(f"ports?guid={guid}" if guid else "ports")["ports"])

    def wait(self, condition: Callable[[], object]) -> None:
        deadline = time.monotonic() + 120
        while self.opensm.poll() is None and time.monotonic() < deadline:
            try:
                if condition():
                    time.sleep(0.2)  # for the watcher's line to come out first
                    return
            except OSError:
                pass
            time.sleep(0.05)
        lines = self.log.read_text(errors="replace").splitlines() if self.log.exists() else []
        raise SimulationError("\n".join(["OpenSM did not get there. Its log ends:", *lines[-10:]]))

    def act(self, action: str, *ends: Port) -> None:
        """An end is a port of an adapter or a switch. One with no number is a whole switch."""
        if action == "damage":
            self.errors = (self.errors + 4000) % 64000
        for end in ends:
            command = ACTIONS[action] if "num" in end else ACTIONS[action].split("[")[0]
            self.sim.do(command.format(self.nodes[end["node_guid"]], end.get("num"),
                                       errors=self.errors))

    def show_bad_cable(self, port: Port) -> None:
        def link() -> Any:
            return self.get(f"links?guid={port['guid']}")["links"][0]

        self.wait(lambda: link()["counters"]["port"])
        print(f"\n> The cable of {port['name'].strip()} begins to go bad")
        self.act("damage", port)
        self.wait(lambda: link()["problems"])
        print("\n> ibherald links --problems")
        self.run("links", "--problems")
        print("\n> Nobody replaces it, and it fails")
        self.act("pull", port)
        self.wait(lambda: link()["state"] == "down")

    def show_slow_job(self, sender: Port, receiver: Port) -> None:
        """The simulator carries no traffic, so this sets the counters that such a job would."""
        paths = self.get(f"path?from={sender['guid']}&to={receiver['guid']}")["paths"]
        ends = [(sender["node_guid"], sender["num"]),
                *((hop["node_guid"], hop["out"]) for hop in paths[0]["hops"])]
        began = time.monotonic()

        def stall() -> object:
            ticks = min(int(WAIT_TICKS_A_SECOND * (time.monotonic() - began)), 2 ** 32 - 2)
            self.sim.do(*(f'PerformanceSet "{self.nodes[guid]}"[{num}] '
                          f"PortCounters.PortXmitWait={ticks}" for guid, num in ends))
            return self.get("congestion")["congestion"]

        print(f"\n> A job is slow, as {receiver['name'].strip()} takes little of what "
              f"{sender['name'].strip()} sends")
        self.wait(stall)
        question = f"why?q={sender['guid']},{receiver['guid']}"
        answer = self.get(question)
        print(f"\n> ibherald why {sender['guid']} {receiver['guid']}\n"
              f"{answer['verdict']}: {answer['text']}")

    def run(self, *words: str) -> None:
        subprocess.run([*self.command, *words], stdin=subprocess.DEVNULL, check=False)

    def tour(self) -> None:
        own = self.get("status")["sm"]
        others = sorted((p for p in self.ports() if p["guid"] != own), key=itemgetter("name"))
        if not others:
            raise SimulationError("the fabric has no host besides the subnet manager's own")
        named = [p for p in others if "host" in p] or others
        port = named[len(named) // 3]
        host = self.get(f"hosts?guid={port['guid']}")["hosts"][0]
        for words, name, action, ports, field, state in [
                ("Pulling the cable of", port["name"], "pull", [port], "state", "down"),
                ("Plugging in", port["name"], "plug", [port], "host_state", "up"),
                ("Crashing the kernel, but no link, of", host["name"], "crash", host["ports"],
                 "host_state", "down"),
                ("Reviving", host["name"], "revive", host["ports"], "host_state", "up")]:
            print(f"\n> {words} {name}")
            self.act(action, *ports)
            guids = ",".join(each["guid"] for each in ports)
            self.wait(lambda: all(each[field] == state for each in self.ports(guids)))
            if state == "down":
                print(f"\n> ibherald hosts {host['name']}")
                self.run("hosts", "--", host["name"])
        if len(named) > 1 and self.get("switches")["switches"]:
            self.show_slow_job(named[0], named[-1])
        self.show_bad_cable(named[2 * len(named) // 3])
        print("\nTo break things yourself and watch the page, run: contrib/demo --interactive")

    def find(self, name: str) -> list[Port]:
        """The ends that a name stands for. A cable goes by the second of its ends."""
        try:
            answer = self.get("why?q=" + urllib.parse.quote(name.rpartition(" – ")[2]))
        except urllib.error.HTTPError:
            return []
        return [] if answer["unknown"] else [*answer["ports"], *answer["switches"]]

    def obey(self, verb: str, name: str) -> None:
        if verb in QUESTIONS:
            self.run(verb, *["--once"] * (verb == "top"), "--",
                     *([name] if verb == "why" and name else name.split()))
            return
        if verb not in ACTIONS or not name:
            print(HELP)
            return
        ends = self.find(name)
        if not ends:
            print(f"There is no host or switch {name!r}; 'ports' and 'switches' list them.")
        elif verb in ("crash", "revive") and any("ports" in end for end in ends):
            print("Only a host has a kernel.")
        elif verb == "damage" and any("num" not in end for end in ends):
            print(f"Name one of its ports, as in '{name} port 1'.")
        else:
            self.act(verb, *ends)

    def converse(self) -> None:
        print(f"\nFrom another terminal: curl -N http://{self.server}/v1/events\n{HELP}")
        for line in sys.stdin:
            verb, _, name = line.strip().partition(" ")
            if verb in ("quit", "exit"):
                return
            try:
                self.obey(verb, name.strip())
            except SimulationError as error:
                print(f"The simulator says: {error}")
            time.sleep(0.2)  # as in wait(), where the commands come from a pipe


def main() -> None:
    parser = argparse.ArgumentParser(prog="contrib/demo", description=__doc__)
    parser.add_argument("prefix", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--interactive", action="store_true", help="stay up and take commands")
    parser.add_argument("--topology", type=Path, metavar="FILE", help="output of ibnetdiscover")
    parser.add_argument("--ibheraldd", action="store_true",
                        help="run ibheraldd beside an OpenSM that has no plugin")
    args = parser.parse_args()
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        topology = Topology.parse(args.topology.read_bytes() if args.topology
                                  else demo_fabric().text().encode())
        with ExitStack() as stack:
            demo = Demo(stack, args.prefix, topology, () if args.topology else NEGLECT,
                        args.ibheraldd)
            (demo.converse if args.interactive else demo.tour)()
    except (OSError, ValueError, SimulationError) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
