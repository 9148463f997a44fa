"""A cluster under three engines, and all that can be done to it."""
import os
import re
import shutil
import signal
import subprocess

from harness import FAST_PROBES, QUICK_TAKEOVER, Fabric, gone, ibherald, until
from judges import directed_route
from pagers import Alertmanager, Chat
from simulation.topology import rail_fabric

HOSTS = [f"gpu{n:02}" for n in range(6)]
RAILS = 3


def adapters(host):
    """The last is the port for storage."""
    return [f"{host}-{n}" for n in range(RAILS + 1)]


def leaf_of(adapter):
    host, rail = adapter.split("-")
    return "store0" if int(rail) == RAILS else f"leaf{HOSTS.index(host) // 3}-{rail}"


class Cluster:
    def __init__(self, folder):
        topology = rail_fabric(2, 3, RAILS, 1)
        topology.switch("edge2", 4)
        topology.host("watch", "edge2")
        topology.cable("edge2", "edge0")
        topology.cable("edge2", "edge1")
        self.fabric = Fabric(folder, topology)
        self.alerts, self.chat, self.priority = Alertmanager(self.fabric), Chat(), 15
        conf = FAST_PROBES + self.alerts.conf
        self.master, self.standby = (self.fabric.manager(node, conf=conf + self.chat.conf)
                                     for node in ("sm0", "sm1"))
        self.daemon = self.fabric.observer("watch", conf=conf)
        for engine in self.engines:
            engine.state_dir.mkdir()
            subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", engine.state_dir],
                           check=True)
        self.start(self.master, "master")
        self.start(self.standby, "standby")
        self.daemon.start("observer")
        for engine in self.engines:
            engine.await_hosts()
            # An engine that is killed before it has saved this takes a crashed host for unheard.
            until(lambda: (engine.journal_dir / "state").read_text().count('"host_state":"up"')
                  == engine.status()["ports"]["up"])

    @property
    def engines(self):
        return [self.master, self.standby, self.daemon]

    @property
    def servers(self):
        return ",".join(engine.address for engine in self.engines)

    def close(self):
        self.fabric.close()
        for engine in self.engines:
            subprocess.run(["umount", "--lazy", engine.state_dir], check=True)

    def start(self, sm, role):
        """Each has a lower priority than the one before, so none takes the fabric back."""
        self.priority = max(self.priority - 1, 0)
        sm.opensm_lines = [f"sm_priority {self.priority}", *QUICK_TAKEOVER]
        sm.start(role)

    def do(self, command, nodes):
        self.fabric.sim.do(*(f'{command} "{node}"' for node in nodes))

    def uplink(self, command, leaf):
        cables = self.fabric.topology.nodes[leaf].cables
        [num] = [num for num, (far, _, _) in cables.items() if far == "spine0"]
        self.fabric.sim.do(f'{command} "{leaf}"[{num}]')

    def wear(self, command, host):
        """The host's cable for storage retrains unseen, with many errors; or they are cleared."""
        is_worn = command == "Unlink"
        self.fabric.count("store0", HOSTS.index(host) + 1, LinkDownedCounter=int(is_worn),
                          SymbolErrorCounter=40000 * is_worn)

    def route(self, leaf, adapter, port):
        """Sets the leaf's entry for that adapter, and returns the port that it had."""
        lid, sm = self.master.entry(adapter)["lid"], self.master.node
        way = directed_route(self.fabric.topology, sm, leaf)
        shown = self.fabric.sim.tool(sm, "ibroute", "-D", "-n", way, str(lid), str(lid))
        self.fabric.misroute(sm, way, lid, port)
        return int(re.search(rf"0x{lid:04x} (\d+)", shown)[1])

    def takeover(self):
        if not self.priority:
            return
        self.master.kill()
        self.standby.await_status(lambda s: s["role"] == "master")
        self.master, self.standby = self.standby, self.master
        self.start(self.standby, "standby")

    def split(self):
        self.fabric.sim.do('Unlink "edge2"[2]', 'Unlink "edge2"[3]')
        self.daemon.await_status(lambda s: s["view_lost"])
        self.master.sweep()
        # A real link takes seconds to train, and the simulator does not count a fall unseen.
        until(lambda: all(sm.get("/v1/faults?peer=switch:edge2")["faults"]
                          for sm in (self.master, self.standby)))
        self.fabric.plug("edge2")
        self.master.sweep()

    def replace(self, engine, helper, how):
        pid = engine.helper(helper)
        os.kill(pid, how)
        until(lambda: gone(pid))
        # The server of an engine that has gone answers for a moment longer.
        engine.await_status(lambda s: s["helpers"][helper]["pid"] not in (0, pid)
                            and s["role"] != "starting")

    def kill(self):
        self.replace(self.master, "engine", signal.SIGKILL)
        self.replace(self.standby, "server", signal.SIGKILL)

    def freeze(self):
        self.replace(self.master, "engine", signal.SIGSTOP)

    def silence(self):
        """One that ends must leave nothing untold."""
        ibherald("silence", "spine1", *HOSTS, "--for", "1h", "-s", self.servers)
        ibherald("silence", "--end", "all", "-s", self.servers)

    def full_disk(self):
        filler = self.master.state_dir / "filler"
        with open("/dev/zero", "rb") as zeros:
            try:
                with filler.open("wb", buffering=0) as file:
                    shutil.copyfileobj(zeros, file)
            except OSError:
                pass
        self.kill()
        filler.unlink()

    def damaged_files(self):
        self.standby.stop()
        for name in "state", "cursors":
            (self.standby.journal_dir / name).write_text('{"v":1,"i')
        self.start(self.standby, "standby")
