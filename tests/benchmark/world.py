"""The engine and the server on a fabric too large for ibsim, with a stand-in for the prober."""
import json
import os
import shutil
import socket
import subprocess
import tempfile
import urllib.request
from pathlib import Path

from harness import until
from rig import BUILD, IP, TOOLS, hear, now
from simulation.simulator import launch, stop

POD_PORTS = 1024


class World:
    """Each pod has 32 leaves and 16 spines, under 128 cores. Each host has 8 rails."""

    def __init__(self, ports, conf="", port=7865):
        self.temporary = tempfile.TemporaryDirectory()
        self.folder, self.ports = Path(self.temporary.name), ports
        self.address = f"{IP}:{port}"
        for name in "ibherald-engine", "ibherald-server":
            shutil.copy(BUILD / "prefix/lib/ibherald" / name, self.folder)
        shutil.copy(TOOLS / "world-prober", self.folder / "ibherald-prober")
        (self.folder / "pods").write_text(str(ports // POD_PORTS))
        (self.folder / "conf").write_text(f"[main]\nstate_dir = {self.folder}/state\n"
                                          f"[server]\nlisten = {self.address}\n{conf}")
        os.mkfifo(self.folder / "orders")
        self.orders = os.open(self.folder / "orders", os.O_RDWR)
        with open(self.folder / "log", "w") as log:
            self.process = launch([TOOLS / "run-engine", self.folder, self.folder / "conf"],
                                  stderr=log)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        stop(self.process)
        os.close(self.orders)
        self.temporary.cleanup()

    def order(self, verb, number):
        os.write(self.orders, f"{verb} {number}\n".encode())

    def read(self, route):
        with urllib.request.urlopen(f"http://{self.address}{route}") as answer:
            return answer.read()

    def status(self):
        return json.loads(self.read("/v1/status"))

    def await_status(self, holds, patience=900):
        def look():
            try:
                status = self.status()
            except OSError:
                return None
            return holds(status) and status
        return until(look, patience=patience)

    def cli(self, *words):
        return subprocess.run([BUILD / "prefix/bin/ibherald", "--server", self.address, *words],
                              stdout=subprocess.PIPE, text=True).stdout

    def subscribe(self, query=""):
        stream = socket.create_connection(self.address.split(":"), 120)
        stream.sendall(f"GET /v1/events?{query} HTTP/1.0\r\n\r\n".encode())
        hear(stream, b'"synced"')
        return stream

    def time_pull(self, stream, port):
        began = now()
        self.order("pull", port)
        took = hear(stream, b'"port.down"') - began
        self.order("plug", port)
        hear(stream, b'"port.up"')
        return took
