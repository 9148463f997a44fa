"""Shows ibherald under a real OpenSM, on a simulated fabric. It touches no real adapter."""
from __future__ import annotations

import argparse
import json
import re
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
from .topology import fat_tree

Port = dict[str, Any]
ACTIONS = {"pull": 'Unlink "{}"[{}]', "plug": 'ReLink "{}"[{}]',
           "crash": 'Error "{}"[{}] 100 1', "revive": 'Error "{}"[{}] 0'}
HELP = """Commands: pull HOST, plug HOST, crash HOST, revive HOST, why HOST, ports, status, quit.
pull and plug also take a switch."""


class Demo:
    def __init__(self, stack: ExitStack, prefix: Path, topology: str) -> None:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ibherald-demo-")))
        # The console knows a node by the first name on its line.
        self.nodes = {f"0x{int(guid, 16):016x}": name for guid, name in re.findall(
            r'^(?:switch|ca|rt)guid=(0x\w+).*\n\w+\s+\d+\s+"([^"]+)"', topology, re.M)}
        if not self.nodes:
            raise SimulationError("that file is not the output of ibnetdiscover")
        origin = re.search(r"Initiated from node (\w+)", topology) or \
            re.search(r"^caguid=0x(\w+)", topology, re.M)
        node = self.nodes.get(f"0x{int(origin[1], 16):016x}") if origin else None
        self.sim = Simulator(folder, topology)
        stack.callback(self.sim.close)
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.server = f"127.0.0.1:{probe.getsockname()[1]}"
        (folder / "conf").write_text(f"[main]\nstate_dir = {folder}/state\n"
                                     f"[server]\nlisten = {self.server}\n")
        self.log = folder / "opensm.log"
        self.opensm = self.sim.opensm(folder, node, prefix, [
            "event_plugin_name ibherald",
            f"event_plugin_options ibherald --conf_file {folder}/conf"])
        stack.callback(stop, self.opensm)
        self.command = [str(prefix / "bin/ibherald"), "--server", self.server]
        self.wait(lambda: self.get("status")["role"] == "master")
        print(f"OpenSM is up, with {len(self.ports())} ports. This is 'ibherald watch':\n")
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
        self.sim.do(ACTIONS[action].format(self.nodes[port["node_guid"]], port["num"]))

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
        print("\nTo break things yourself, run: contrib/demo --interactive")

    def obey(self, verb: str, name: str) -> None:
        if verb in ("why", "ports", "status"):
            subprocess.run([*self.command, verb, "--", *name.split()], check=False)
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
        topology = fat_tree(4, 4, 2).text()
        if args.topology:
            raw = args.topology.read_bytes()
            encoding = "utf-16" if raw[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig"
            topology = "".join(line.strip() + "\n" for line in
                               raw.decode(encoding, "surrogateescape").splitlines())
        with ExitStack() as stack:
            demo = Demo(stack, args.prefix, topology)
            (demo.converse if args.interactive else demo.tour)()
    except (OSError, SimulationError) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
