"""What the fabric tests are written in: a subnet manager, its streams and some waiting."""
import contextlib
import functools
import http.client
import itertools
import json
import os
import queue
import re
import shutil
import signal
import socket
import subprocess
import threading
import time
from pathlib import Path

import jsonschema
from simulation.simulator import Simulator, launch, preload_library, stop

ROOT = Path(__file__).resolve().parents[2]
PREFIX = Path(os.environ.get("IBHERALD_PREFIX", ROOT / "build/plain/prefix"))
# Runtimes to load ahead of a sanitized plugin, as OpenSM itself has none.
SANITIZER = os.environ.get("IBHERALD_SANITIZER", "")
SCHEMA = jsonschema.Draft202012Validator(json.loads((ROOT / "conf/event.schema.json").read_text()))
PATIENCE = 30
FAST_PROBES = "[probe]\nhost_interval = 100ms\nhost_timeout = 300ms\n"
FAST_COUNTERS = "[counters]\ninterval = 100ms\n"
# The simulator counts each datagram that it loses as an error, which rightly raises an alarm.
NO_COUNTERS = "[counters]\ninterval = off\n"
# With these OpenSM does nothing about a change, so only probes can have seen it.
NO_SWEEPS = ["sweep_interval 0", "sweep_on_trap FALSE"]
# Preloaded into ibheraldd, this makes ibsim hand it the notices that the SM forwards.
TAKE_NOTICES = str(ROOT / "build/plain/tests/tools/.libs/libtake-notices.so")
# With this, each port wants the M_Key that key_lines() gives it, and has a virtual function.
GUARD_PORTS = str(ROOT / "build/plain/tests/tools/.libs/libguard-ports.so")
# With this, a request to another OpenSM that ibsim has lost times out, as it would with a kernel.
TIME_OUT_REQUESTS = str(ROOT / "build/plain/tests/tools/.libs/libtime-out-requests.so")
LOOK_UP_NOW = str(ROOT / "build/plain/tests/tools/.libs/liblook-up-now.so") * ("tsan" in SANITIZER)
# A sweep that asks another OpenSM while that one starts or stops waits for seconds, so these sweep
# only when told to.
QUICK_TAKEOVER = ["sminfo_polling_timeout 200", "polling_retry_number 2", *NO_SWEEPS]
MASTER = ["sm_priority 10", *NO_SWEEPS]
_addresses = itertools.count(1)


def claim_slot():
    """A number that no other process of the tests has, and the socket whose name reserves it."""
    claim = socket.socket(socket.AF_UNIX)
    for slot in range(1, 251):
        with contextlib.suppress(OSError):
            claim.bind(f"\0ibherald-tests-{slot}")
            return slot, claim
    raise AssertionError("250 processes are running tests already")


SLOT, _claim = claim_slot()


def loopback():
    """An address of its own for each use, so that tests never meet on a port."""
    n = next(_addresses)
    return f"127.{SLOT}.{n // 250}.{n % 250 + 1}"


def key_lines(topology):
    """OpenSM's guid2mkey for a fabric under GUARD_PORTS."""
    guids = map(topology.port_guid, topology.nodes)
    return "".join(f"{guid} 0x{int(guid, 16) * 3:016x}\n\n" for guid in guids)


def until(condition, what=None, patience=PATIENCE):
    deadline = time.monotonic() + patience
    while True:
        try:
            result, error = condition(), None
        except (OSError, http.client.HTTPException) as e:
            result, error = None, e
        if result:
            return result
        assert time.monotonic() < deadline, f"waited in vain for {what or condition}: {error}"
        time.sleep(0.02)


@functools.lru_cache(maxsize=8192)
def validate(line):
    """This is slow, and one event may come in several streams and in the journal."""
    SCHEMA.validate(json.loads(line))


def brief(event):
    """An event in a few words, such as "port.down node03 link_down"."""
    subject = event.get("port") or event.get("switch") or (event if "guid" in event else {})
    words = [event["type"], subject.get("host") or subject.get("name")]
    if event["type"].startswith("link."):
        words.append(event["peer"]["name"])
    elif event["type"] == "state":
        words.append(event["state"])
    elif event["type"] in ("port.down", "view.lost"):
        words.append(event["reason"])
    return " ".join(filter(None, words))


def sanitizer_reports(output):
    """All of ASan's and UBSan's, and the races in which one access was ours."""
    reports = re.findall(r"^.*(?:AddressSanitizer|runtime error)(?:.*\n){1,40}", output, re.M)
    for race in re.findall(r"ThreadSanitizer: data race .pid.*?(?=Location is|created|SUMMARY|\Z)",
                           output, re.S):
        accessors = re.findall(r"#0 .*libtsan.*\n.*#1 (.*)", race) + re.findall("#0 (.*)", race)
        reports += [race] * any("ibherald" in frame for frame in accessors)
    return "\n".join(reports)


def status_of(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return dict(line.split(":\t", 1) for line in lines if ":\t" in line)


def gone(pid):
    try:
        return status_of(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


def freeze(process):
    """Returns once every thread of that child has stopped, which is later than the signal."""
    process.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, process.pid, os.WSTOPPED)


def child_of(parent, name):
    for task in Path(f"/proc/{parent}/task").iterdir():
        for pid in (task / "children").read_text().split():
            if Path(f"/proc/{pid}/cmdline").read_bytes().endswith(f"-{name}\0".encode()):
                return int(pid)
    return None


def environment(**more):
    return {"PATH": os.environ["PATH"], "LD_LIBRARY_PATH": str(PREFIX / "lib"), "TZ": "UTC",
            **({"LD_PRELOAD": LOOK_UP_NOW} if LOOK_UP_NOW else {}), **more}


def sanitized(more=""):
    """The environment for a program on the simulator that may be a sanitized build."""
    preload = f"{SANITIZER} {more} {preload_library()}".strip()
    return {"LD_PRELOAD": preload, "PRELOAD": preload,
            "ASAN_OPTIONS": f"suppressions={ROOT}/tests/fabric/asan.supp:detect_leaks=0",
            # OpenSM itself prints in signal handlers and unlocks what it has not locked.
            # Looking up symbols would deadlock in the simulator's open(); use addr2line.
            "TSAN_OPTIONS": "report_signal_unsafe=0:report_mutex_bugs=0:exitcode=0:symbolize=0:"
                            "atexit_sleep_ms=0"}


def on_host(name):
    """The words before a command that make it run on the host of that name."""
    return ["unshare", "--uts", "sh", "-c", f'hostname {name} && exec "$@"', "sh"] if name else []


def ibherald(*args, status=0, **env):
    done = subprocess.run([PREFIX / "bin/ibherald", *map(str, args)], env=environment(**env),
                          capture_output=True, text=True, timeout=PATIENCE)
    assert status in (None, done.returncode), done.stdout + done.stderr
    assert not sanitizer_reports(done.stderr)
    return done


class Lines:
    """JSON lines that arrive in the background."""

    def __init__(self, source=None):
        self.queue, self.raw = queue.Queue(), []
        if source:
            threading.Thread(target=self.read, args=(source,), daemon=True).start()

    def read(self, source):
        try:
            for line in source:
                self.queue.put(line)
        except (OSError, ValueError, AttributeError, http.client.HTTPException):
            pass
        self.queue.put(None)

    def frame(self, heartbeats=False):
        """The next line, or None at the end."""
        deadline = time.monotonic() + PATIENCE
        while True:
            try:
                line = self.queue.get(timeout=max(deadline - time.monotonic(), 0))
            except queue.Empty:
                raise AssertionError(f"nothing came after {self.raw[-3:]}") from None
            if line is None:
                return None
            validate(line)
            frame = json.loads(line.decode())
            if heartbeats or frame["type"] != "heartbeat":
                self.raw.append(line)
                return frame

    def take(self, count):
        return [self.frame() or {"type": "the end"} for _ in range(count)]

    def expect(self, *briefs):
        """These come next, in this order."""
        frames = []
        for wanted in briefs:
            frames += self.take(1)
            assert brief(frames[-1]) == wanted, frames
        return frames

    def expect_any_order(self, *briefs):
        frames = self.take(len(briefs))
        assert sorted(map(brief, frames)) == sorted(briefs), frames
        return frames

    def expect_types(self, *types):
        """Events of these types come next, in this order."""
        frames = self.take(len(types))
        assert [frame["type"] for frame in frames] == list(types), frames
        return frames

    def through(self, wanted):
        """Everything up to and including this one."""
        frames = self.take(1)
        while brief(frames[-1]) != wanted:
            assert frames[-1]["type"] != "the end", frames
            frames += self.take(1)
        return frames

    def rest(self):
        return list(iter(self.frame, None))


class Program(Lines):
    """A program that prints JSON lines."""

    def __init__(self, *argv, **env):
        self.process = launch(list(map(str, argv)), env=environment(**env), bufsize=0,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        super().__init__(self.process.stdout)

    def tell(self, line):
        self.process.stdin.write(line.encode() + b"\n")


class Manager:
    """One OpenSM with the plugin."""

    def __init__(self, fabric, node, conf="", opensm=(), server="", main="", name=None):
        self.fabric, self.node, self.opensm_lines = fabric, node, list(opensm)
        self.folder = fabric.folder / (name or node)
        self.folder.mkdir()
        self.ip, self.port = loopback(), 7865
        self.address = f"{self.ip}:{self.port}"
        self.conf_file, self.state_dir = self.folder / "ibherald.conf", self.folder / "state"
        self.guid = fabric.topology.port_guid(node)
        self.journal_dir = self.state_dir / self.guid
        self.prefix, self.tls, self.headers, self.before = PREFIX, None, {}, ()
        self.process = self.events = None
        self.configure(conf, server, main)

    def configure(self, conf="", server="", main=""):
        listen = "" if "listen" in server else f"listen = {self.address}\n"
        draft = self.conf_file.with_suffix(".new")
        draft.write_text(f"[main]\nstate_dir = {self.state_dir}\n{main}\n"
                         f"[server]\n{listen}{server}\n{conf}")
        draft.rename(self.conf_file)

    def launch(self):
        self.process = self.fabric.sim.opensm(self.folder, self.node, self.prefix, [
            "event_plugin_name ibherald",
            f"event_plugin_options ibherald --conf_file {self.conf_file}",
            "force_log_flush TRUE", *self.opensm_lines],
            sanitized(TIME_OUT_REQUESTS), self.before)
        return self

    def mount(self, arguments):
        """Makes a mount that only this OpenSM and its helpers will see."""
        self.before = ("env", "-u", "LD_PRELOAD", "unshare", "--mount", "sh", "-c",
                       f'mount {arguments} && LD_PRELOAD="$PRELOAD" exec "$@"', "sh")

    def relocate(self):
        """Has it run from a copy of the programs, and returns the folder of the helpers."""
        self.prefix = self.folder / "prefix"
        shutil.copytree(PREFIX / "lib", self.prefix / "lib")
        return self.prefix / "lib/ibherald"

    def start(self, role="master", **options):
        """Waits for the role, and opens self.events just past its synced frame."""
        self.launch(**options)
        self.await_status(lambda s: s["role"] == role and s["helpers"]["prober"]["running"])
        self.events = self.stream()
        self.events.through("synced")
        return self

    def request(self, target, headers=None, source=None):
        options = {"timeout": 2 * PATIENCE, "source_address": source and (source, 0)}
        connection = (http.client.HTTPSConnection(self.ip, self.port, context=self.tls, **options)
                      if self.tls else http.client.HTTPConnection(self.ip, self.port, **options))
        connection.request("GET", target, headers=self.headers if headers is None else headers)
        return connection.getresponse()

    def get(self, target):
        with self.request(target) as answer:
            assert answer.status == 200, answer.read()
            return json.load(answer)

    def connect(self, source=None):
        return socket.create_connection((self.ip, self.port), PATIENCE, source and (source, 0))

    def stream(self, query=""):
        answer = until(lambda: self.request("/v1/events?" + query))
        assert answer.status == 200, answer.read()
        return Lines(answer)

    def status(self):
        return self.get("/v1/status")

    def await_status(self, condition):
        return until(lambda: condition(status := self.status()) and status, "a status")

    def await_hosts(self, count=None):
        self.await_status(lambda s: s["hosts"]["up"] == (count or s["ports"]["up"]))

    def await_time(self, seconds):
        """Lets a time pass in which something is not to happen."""
        end = time.monotonic() + seconds
        self.await_status(lambda _: time.monotonic() > end)

    def await_probes(self, count):
        """Lets time pass by the prober's own clock."""
        goal = self.status()["probes"]["host"] + count
        self.await_status(lambda s: s["probes"]["host"] >= goal)

    def entry(self, name):
        """The entry of the adapter that the simulator knows by that name."""
        [port] = self.get(f"/v1/ports?guid={self.fabric.topology.port_guid(name)}")["ports"]
        return port

    def ports(self):
        return {p.get("host", p["name"]): p for p in self.get("/v1/ports")["ports"]}

    def link(self, cable):
        [link] = self.get(f"/v1/links?peer={cable}")["links"]
        return link

    def problems(self):
        return {(link["port"]["name"], link["peer"]["name"]): link["problems"]
                for link in self.get("/v1/links")["links"] if link["problems"]}

    def await_counters(self):
        """Returns once both ends of every cable have been read."""
        until(lambda: all(all(link["counters"].values())
                          for link in self.get("/v1/links")["links"]), "the counters")

    def states(self, field="state"):
        return {name: p[field] for name, p in self.ports().items()}

    def log(self):
        return (self.folder / "opensm.log").read_text(errors="replace")

    def await_log(self, text, count=1):
        until(lambda: self.log().count(text) >= count, f"{text} in the log")

    def journal(self):
        return [line for file in sorted(self.journal_dir.glob("*.jsonl"))
                for line in file.read_bytes().splitlines(True)]

    def sweeps(self):
        return len(re.findall("-> SUBNET UP|Errors during initialization", self.log()))

    def sweep(self):
        """Returns once a heavy sweep that began after this call has ended."""
        for _ in range(2):
            before = self.sweeps()
            self.process.send_signal(signal.SIGHUP)
            until(lambda: self.sweeps() > before, "a sweep")

    def helper(self, name):
        """Its process id, or None."""
        engine = child_of(self.process.pid, "engine")
        return child_of(engine, name) if engine and name != "engine" else engine

    def cli(self, *args, **options):
        return ibherald(*args, "--server", self.address, **options)

    def why(self, *args):
        """The command's answer, whatever its status."""
        return json.loads(self.cli("why", "--json", *args, status=None).stdout)

    def stop(self):
        self.process.terminate()
        assert self.process.wait(PATIENCE) == 0

    def kill(self):
        """Returns once its server no longer answers for it."""
        server = self.helper("server")
        self.process.kill()
        self.process.wait()
        until(lambda: gone(server), "the server to end")

    def finish(self, sweep=True):
        """Asserts that there is no other event, even after one more sweep."""
        if sweep:
            self.sweep()
        self.stop()
        assert list(map(brief, self.events.rest())) == ["sm.stopped"]


class Daemon(Manager):
    """ibheraldd, with no OpenSM."""

    def launch(self, preload="", **more):
        env = {**self.fabric.sim.environment(self.node), **sanitized(preload), **more}
        with open(self.folder / "opensm.out", "ab") as out:
            self.process = launch([f"{PREFIX}/sbin/ibheraldd", "--conf_file", str(self.conf_file)],
                                  env=env, cwd=self.folder, stdout=out, stderr=out)
        return self

    def log(self):
        return (self.folder / "opensm.out").read_text(errors="replace")


class Fabric:
    def __init__(self, folder, topology):
        self.folder, self.topology = folder, topology
        self.sim = Simulator(folder, topology.text())
        self.managers, self.processes = [], []

    def manager(self, node="node00", **options):
        self.managers.append(Manager(self, node, **options))
        return self.managers[-1]

    def observer(self, node, **options):
        self.managers.append(Daemon(self, node, **options))
        return self.managers[-1]

    def stock_opensm(self, node, lines=(), logged="SUBNET UP"):
        """Returns once it has logged that. It has no plugin, and its log is NODE/opensm.log."""
        folder = self.folder / node
        folder.mkdir()
        lines = ["force_log_flush TRUE", *lines]
        self.processes.append(self.sim.opensm(folder, node, PREFIX, lines))
        until(lambda: logged in (folder / "opensm.log").read_text())
        return self.processes[-1]

    def run(self, *argv, **env):
        program = Program(*argv, **env)
        self.processes.append(program.process)
        return program

    def daemon(self, *argv, **options):
        with open(self.folder / f"{Path(argv[0]).name}.out", "ab") as out:
            self.processes.append(launch(list(map(str, argv)), stdout=out, stderr=out, **options))
        return self.processes[-1]

    def pull(self, node, port=None):
        self.sim.do(f'Unlink "{node}"' + (f"[{port}]" if port else ""))

    def plug(self, node, port=None):
        self.sim.do(f'ReLink "{node}"' + (f"[{port}]" if port else ""))

    def lose(self, node, percent):
        self.sim.do(f'Error "{node}" {percent}')

    def count(self, node, port, **counters):
        self.sim.do(*(f'PerformanceSet "{node}"[{port}] PortCounters.{name}={value}'
                      for name, value in counters.items()))

    def saturate(self, node, port):
        """Raises an error alarm that lasts. With FAST_COUNTERS any other ends within a second."""
        self.count(node, port, SymbolErrorCounter=65535)

    def crash(self, *nodes):
        """Silences the host probe, and nothing else."""
        self.sim.do(*(f'Error "{node}" 100 1' for node in nodes))

    def revive(self, *nodes):
        self.sim.do(*(f'Error "{node}" 0' for node in nodes))

    def misroute(self, node, path, lid, port):
        """Sets an entry in the switch at the end of a directed route from that node."""
        self.sim.tool(node, str(ROOT / "build/plain/tests/tools/set-route"), path, str(lid),
                      str(port))

    def send_traps(self, node, manager, number, details=b"", count=1):
        lid = next(p["lid"] for p in manager.get("/v1/ports")["ports"] if p["guid"] == manager.guid)
        self.sim.tool(node, str(ROOT / "build/plain/tests/tools/send-traps"), str(lid),
                      str(number), details.hex(), str(count))

    def close(self):
        for process in self.processes + [m.process for m in self.managers if m.process]:
            stop(process)
        self.sim.close()
        for m in self.managers:
            output = (m.folder / "opensm.out").read_text(errors="replace") + m.log()
            assert not sanitizer_reports(output), sanitizer_reports(output)
            if m.journal_dir.is_dir():
                for line in m.journal():
                    validate(line)
