"""A cluster of Debian's nats-server, set up by the manual's recipe or with no guard at all."""
import json
import re
import shutil
import socket
import ssl
import subprocess

from harness import PATIENCE, ROOT, freeze, loopback, until
from simulation.simulator import launch, program

_, SECRETS, NATS_CONF, SUBSCRIBER, PROFILE = re.findall(
    r"```\w*\n(.*?)```", (ROOT / "docs/nats.md").read_text(), re.S)


class Peer:
    """Just enough of a NATS client."""

    def __init__(self, ip, tls=None, login=None):
        plain = socket.create_connection((ip, 4222), PATIENCE)
        plain.recv(65536)
        self.socket = tls.wrap_socket(plain, server_hostname=ip) if tls else plain
        self.input = self.socket.makefile("rb")
        self.send("CONNECT " + json.dumps({"verbose": False, "headers": True, "no_responders": True,
                                           **(login or {})}))

    def send(self, *lines):
        self.socket.sendall("".join(f"{line}\r\n" for line in lines).encode())

    def publish(self, subject, text="", reply=""):
        self.send(f"PUB {subject} {reply} {len(text)}", text)

    def read(self):
        """The next message's subject and body, or an error's text and None."""
        while True:
            words = self.input.readline().decode().split()
            if not words:
                raise ConnectionError("closed")
            if words[0] == "-ERR":
                return " ".join(words[1:]), None
            if words[0] in ("MSG", "HMSG"):
                content = self.input.read(int(words[-1]) + 2)[:-2]
                return words[1], content[int(words[-2]) if words[0] == "HMSG" else 0:].decode()

    def ask(self, request, **fields):
        self.send("SUB _INBOX.test 99", "UNSUB 99 1")
        self.publish("$JS.API." + request, json.dumps(fields) if fields else "", "_INBOX.test")
        return json.loads(self.read()[1] or "{}")


class Bus:
    def __init__(self, folder, processes, nodes=1, options=()):
        self.folder, self.processes, self.options = folder / "nats", processes, options
        self.folder.mkdir()
        self.ips, self.running = [loopback() for _ in range(nodes)], {}
        self.url = "nats://" + ",".join(self.ips)
        self.subscriber, self.env = f"[subscriber bus]\nurl = {self.url}\n", {}

    def arguments(self, ip):
        routes = ",".join(f"nats://{other}:6222" for other in self.ips if other != ip)
        cluster = ["--cluster_name", "test", "--cluster", f"nats://{ip}:6222", "--routes", routes]
        return ["-js", "-sd", self.folder / ip, "-a", ip, "-n", ip, *cluster * bool(routes),
                *self.options]

    def start(self, *ips):
        for ip in ips or self.ips:
            with open(self.folder / f"{ip}.log", "ab") as log:
                self.running[ip] = launch([program("nats-server"), *map(str, self.arguments(ip))],
                                          stdout=log, stderr=log)
            self.processes.append(self.running[ip])
            until(lambda: socket.create_connection((ip, 4222)).close() is None, "NATS")
        return self

    def kill(self, ip, wipe=False):
        self.running[ip].kill()
        self.running.pop(ip).wait()
        if wipe:
            shutil.rmtree(self.folder / ip)

    def freeze(self, ip):
        freeze(self.running[ip])

    def peer(self, user=None):
        return Peer(next(iter(self.running)))

    def await_engines(self, count, kind="hello"):
        peer, heard = self.peer(), set()
        peer.send(f"SUB ibherald-live.*.*.{kind} 1")
        while len(heard) < count:
            heard.add(peer.read()[0])
        peer.input.close()
        peer.socket.close()

    def nodes_of(self, pid):
        """The node at the far end of each connection that the process has to the bus."""
        listing = subprocess.check_output([program("ss"), "-Htnp", "state", "established",
                                           "dport", "=", "4222"], text=True)
        return [line.split()[3].split(":")[0] for line in listing.splitlines()
                if f"pid={pid}," in line]


class RecipeBus(Bus):
    """The manual's text, with this test's addresses and folders."""

    def __init__(self, folder, processes):
        super().__init__(folder, processes, nodes=3)
        subprocess.run(["sh", "-ec", self.adapt(SECRETS)], cwd=self.folder, check=True,
                       capture_output=True)
        self.subscriber = self.adapt(SUBSCRIBER)
        self.env = dict(re.findall(r"export (\w+)=(.*)", self.adapt(PROFILE)))

    def adapt(self, text):
        for number, ip in enumerate(self.ips, 1):
            text = text.replace(f"nats{number}", ip)
        return re.sub("/etc/(nats|ibherald)/", f"{self.folder}/", text.replace("DNS:", "IP:"))

    def arguments(self, ip):
        text = NATS_CONF.replace("server_name: nats1", f'server_name: "{ip}"')
        text = text.replace("0.0.0.0", ip).replace("/var/lib/nats", str(self.folder / ip))
        (self.folder / f"{ip}.conf").write_text(self.adapt(text))
        return ["-c", self.folder / f"{ip}.conf"]

    def peer(self, user="sm"):
        password = (self.folder / f"{user}.login").read_text().strip().split(":")[1]
        return Peer(next(iter(self.running)),
                    ssl.create_default_context(cafile=self.folder / "nats.pem"),
                    {"user": user, "pass": password})
