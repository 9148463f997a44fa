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
import urllib.request
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Callable

from .simulator import SimulationError, Simulator, launch, stop
from .topology import Topology, fat_tree

Port = dict[str, Any]
ACTIONS = {"pull": 'Unlink "{}"[{}]', "plug": 'ReLink "{}"[{}]',
           "crash": 'Error "{}"[{}] 100 1', "revive": 'Error "{}"[{}] 0',
           "damage": 'PerformanceSet "{}"[{}] PortCounters.SymbolErrorCounter={errors}'}
HELP = """Commands: pull HOST, plug HOST, crash HOST, revive HOST, damage HOST, why HOST,
ports, links, switches, report, status, quit. pull and plug also take a switch."""


class Demo:
    def __init__(self, stack: ExitStack, prefix: Path, topology: Topology) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ibherald-demo-")))
        self.nodes = {f"0x{node.guid:016x}": name for name, node in topology.nodes.items()}
        self.errors = 0
        self.sim = Simulator(folder, topology.text())
        stack.callback(self.sim.close)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.server = f"127.0.0.1:{probe.getsockname()[1]}"
        (folder / "conf").write_text(f"[main]\nstate_dir = {folder}/state\n"
                                     f"[server]\nlisten = {self.server}\n"
                                     "[counters]\ninterval = 1s\n")
        self.log = folder / "opensm.log"
        self.opensm = self.sim.opensm(folder, topology.origin, prefix, [
            "event_plugin_name ibherald",
            f"event_plugin_options ibherald --conf_file {folder}/conf"])
        stack.callback(stop, self.opensm)
        self.command = [str(prefix / "bin/ibherald"), "--server", self.server]
        self.wait(lambda: self.get("status")["role"] == "master")
        print(f"OpenSM is up, with {len(self.ports())} ports. While this runs, its page is at "
              f"http://{self.server}/\nThis is 'ibherald watch':\n")
        stack.callback(stop, launch([*self.command, "watch"], stdin=subprocess.DEVNULL))
        self.wait(lambda: self.get("status")["streams"]["open"])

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

    def act(self, action: str, port: Port) -> None:
        if action == "damage":
            self.errors = (self.errors + 4000) % 64000
        self.sim.do(ACTIONS[action].format(self.nodes[port["node_guid"]], port["num"],
                                           errors=self.errors))

    def show_bad_cable(self, port: Port) -> None:
        def link() -> Any:
            return self.get(f"links?guid={port['guid']}")["links"][0]

        self.wait(lambda: link()["counters"]["port"])
        print(f"\n> The cable of {port.get('host', port['guid'])} begins to go bad")
        self.act("damage", port)
        self.wait(lambda: link()["problems"])
        print("\n> ibherald links --problems")
        self.run("links", "--problems")
        print("\n> Nobody replaces it, and it fails")
        self.act("pull", port)
        self.wait(lambda: link()["state"] == "down")

    def run(self, *words: str) -> None:
        subprocess.run([*self.command, *words], stdin=subprocess.DEVNULL, check=False)

    def tour(self) -> None:
        own = self.get("status")["sm"]
        others = [p for p in self.ports() if p["guid"] != own]
        if not others:
            raise SimulationError("the fabric has no host besides the subnet manager's own")
        named = [p for p in others if "host" in p] or others
        port = named[len(named) // 3]
        name = port.get("host", port["guid"])
        for words, action, field, state in [
                ("Pulling the cable of", "pull", "state", "down"),
                ("Plugging in", "plug", "host_state", "up"),
                ("Crashing the kernel, but not the link, of", "crash", "host_state", "down"),
                ("Reviving", "revive", "host_state", "up")]:
            print(f"\n> {words} {name}")
            self.act(action, port)
            self.wait(lambda: self.ports(port["guid"])[0][field] == state)
        self.show_bad_cable(named[2 * len(named) // 3])
        print("\nTo break things yourself and watch the page, run: contrib/demo --interactive")

    def obey(self, verb: str, name: str) -> None:
        if verb in ("why", "ports", "links", "switches", "report", "status"):
            self.run(verb, "--", *name.split())
            return
        if verb not in ACTIONS or not name:
            print(HELP)
            return
        ports = self.ports()
        own = [p for p in ports if name.lower() in (
            p.get("host", "").lower(), p.get("host", "").lower().split(".")[0], p["guid"])]
        switches = {p["peer"]["node_guid"] for p in ports if p["peer"]["name"].strip() == name}
        for port in own:
            self.act(verb, port)
        if not own and len(switches) == 1 and verb in ("pull", "plug"):
            self.sim.do(ACTIONS[verb].split("[")[0].format(self.nodes[switches.pop()]))
        elif not own:
            print(f"There is no host {name!r}; 'ports' lists them.")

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
    args = parser.parse_args()
    sys.stdout = open(sys.stdout.fileno(), "w", buffering=1, closefd=False)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        topology = Topology.parse(args.topology.read_bytes() if args.topology
                                  else fat_tree(4, 4, 2).text().encode())
        with ExitStack() as stack:
            demo = Demo(stack, args.prefix, topology)
            (demo.converse if args.interactive else demo.tour)()
    except (OSError, ValueError, SimulationError) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
