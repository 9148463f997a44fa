"""A simulated fabric under OpenSM, with ibherald or with a baseline that only notes the time."""
import contextlib
import json
import os
import re
import signal
import socket
import subprocess
import tempfile
import time
import urllib.request
from collections import namedtuple
from pathlib import Path

from harness import until
from simulation.simulator import Simulator, launch, stop
from simulation.topology import fat_tree

BUILD = Path(__file__).resolve().parents[2] / "build/plain"
TOOLS = BUILD / "tests/tools"
IP = f"127.{os.getpid() % 250 + 1}.200.1"
# Leaves, hosts on each, spines, and free ports. All but 648 have 64-port leaves.
SHAPES = {16: (2, 8, 2, 54), 648: (36, 18, 18, 0), 2048: (64, 32, 32, 0), 4096: (128, 32, 32, 0)}
Note = namedtuple("Note", "time took cpu callbacks_cpu datagrams")


def now():
    return time.time_ns() // 1000


def memory(pid):
    """Its own resident bytes, without shared libraries."""
    fields = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    return int(fields["RssAnon"].split()[0]) * 1024


def timed(run):
    began = now()
    run()
    return now() - began


def hear(stream, text, count=1):
    """Returns when the subscriber has had this text so many times."""
    heard = b""
    while heard.count(text) < count:
        more = stream.recv(1 << 16)
        if not more:
            raise RuntimeError("the stream has ended")
        heard += more
    return now()


class Rig:
    def __init__(self, hosts):
        self.temporary = tempfile.TemporaryDirectory()
        self.folder = Path(self.temporary.name)
        self.leaves, self.per_leaf = SHAPES[hosts][:2]
        self.topology = fat_tree(*SHAPES[hosts], digits=4)
        self.sim = Simulator(self.folder, self.topology.text())
        self.notes = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.notes.bind(str(self.folder / "notes"))
        self.notes.settimeout(120)
        self.processes, self.stream, self.victims = [], None, []

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.stop()
        self.sim.close()
        self.temporary.cleanup()

    def stop(self):
        self.notes.settimeout(0.001)
        while self.processes:
            # OpenSM does not exit while it waits for room for a note.
            with contextlib.suppress(TimeoutError):
                self.note("none")
            stop(self.processes.pop())
        with contextlib.suppress(TimeoutError):
            self.note("none")
        self.notes.settimeout(120)
        self.stream = None

    def start(self, product, reader=False, conf="", opensm=(), **env):
        """Starts OpenSM anew. The baseline's plugin is always loaded, to time the sweeps."""
        self.stop()
        (self.folder / "reader").unlink(missing_ok=True)
        file = self.folder / "conf"
        file.write_text(f"[main]\nstate_dir = {self.folder}/{now()}\n"
                        f"[server]\nlisten = {IP}:7865\n{conf}")
        if reader:
            self.processes.append(launch(
                [str(TOOLS / "bare-reader"), self.topology.port_guid("node0000")],
                cwd=self.folder, env=self.sim.environment("node0000")))
        self.opensm = self.sim.opensm(
            self.folder, "node0000", BUILD / "prefix",
            [f"event_plugin_name {'ibherald ' * product}bare", "sweep_interval 0", *opensm,
             f"event_plugin_options ibherald --conf_file {file}"],
            {"LD_LIBRARY_PATH": f"{BUILD}/prefix/lib:{TOOLS}/.libs", **env})
        self.processes.append(self.opensm)
        self.note("sweep")
        while product and not self.ready():
            time.sleep(0.1)
        if product:
            self.stream = socket.create_connection((IP, 7865), 120)
            self.stream.sendall(b"GET /v1/events HTTP/1.0\r\n\r\n")
            self.hear(b'"synced"')

    def add_standby(self, product):
        """It is on node1024, and stops with the master."""
        folder = self.folder / f"standby{now()}"
        folder.mkdir()
        (folder / "conf").write_text(f"[main]\nstate_dir = {folder}/state\n"
                                     f"[server]\nlisten = {IP}:7866\n")
        plugin = ["event_plugin_name ibherald",
                  f"event_plugin_options ibherald --conf_file {folder}/conf"]
        self.processes.append(self.sim.opensm(folder, "node1024", BUILD / "prefix",
                                              ["force_log_flush TRUE", *plugin * product]))
        until(lambda: "Entering STANDBY" in (folder / "opensm.log").read_text())
        if product:
            until(lambda: self.status(7866)["hosts"]["up"] == self.leaves * self.per_leaf)

    def get(self, route, port=7865):
        with urllib.request.urlopen(f"http://{IP}:{port}{route}") as answer:
            return json.load(answer)

    def status(self, port=7865):
        return self.get("/v1/status", port)

    def packets_sent(self):
        return int(re.search(r"PortXmitPkts:\.*(\d+)", self.sim.tool("node0000", "perfquery"))[1])

    def ready(self):
        try:
            status = self.status()
        except OSError:
            return False
        answering = "hosts" if status["probes"]["host_interval_ms"] else "ports"
        return status[answering]["up"] == self.leaves * self.per_leaf

    def note(self, kind):
        """Waits for a note of the baseline's."""
        while (words := self.notes.recv(100).decode().split())[0] != kind:
            pass
        return Note(*map(int, words[1:]))

    def first(self, kind):
        """When the first note of that kind since the fault was made."""
        while kind not in self.noted:
            words = self.notes.recv(100).decode().split()
            self.noted.setdefault(words[0], int(words[1]))
        return self.noted[kind]

    def hear(self, text, count=1):
        return hear(self.stream, text, count)

    def sweep(self):
        """Returns the note of a heavy sweep, once OpenSM is idle again."""
        self.opensm.send_signal(signal.SIGHUP)
        return self.note("sweep")

    def settle(self):
        """Waits for a sweep, and then until no other follows it."""
        took = 0 if self.noted.pop("sweep", None) else self.note("sweep").took
        self.notes.settimeout(max(0.02, 1.5 * took / 1e6 * self.cascade))
        try:
            while True:
                self.note("sweep")
        except TimeoutError:
            self.notes.settimeout(120)

    def victim(self):
        """A host on another leaf and another port each time, so that none is seen to flap."""
        count = len(self.victims) + 1
        leaf = 1 + count % (self.leaves - 1)
        self.victims.append(f"node{leaf * self.per_leaf + count * 7 % self.per_leaf:04}")
        return self.victims[-1]

    def fault(self, node, *waits):
        """Unplugs a node and returns the microseconds until each wait was over."""
        self.cascade, self.noted = node.startswith("leaf"), {}
        began = now()
        self.sim.send(f'Unlink "{node}"')
        times = [wait() - began for wait in waits]
        self.sim.answers(1)
        self.settle()
        self.sim.do(f'ReLink "{node}"')
        self.settle()
        return times

    def tool(self, name, *args):
        self.processes.append(launch([str(TOOLS / name), *map(str, args)], bufsize=0,
                                     stdin=subprocess.PIPE, stdout=subprocess.PIPE))
        return self.processes[-1]
