"""10,000 clients of the library on a NATS cluster of three, beside as many bare subscribers."""
import select
import time
from datetime import datetime

from bus import Bus, Peer
from harness import child_of, until
from rig import Rig, now
from simulation.simulator import stop

WATCHERS = 10000
# A client has five descriptors, so one process may not be allowed them all.
PROCESSES = 4
SAMPLES = 3
EVENT_BYTES = 500
CHANGES_AS_A_NODE_DIES = 4
PATIENCE = 300


class Crowd:
    def __init__(self, rig, *arguments):
        self.processes = [rig.tool("nats-crowd", WATCHERS // PROCESSES, *arguments)
                          for _ in range(PROCESSES)]
        self.upsets = 0

    def __enter__(self):
        assert self.lines() == [[b"ready"]] * PROCESSES
        time.sleep(3)
        return self

    def __exit__(self, *error):
        for process in self.processes:
            stop(process)

    def lines(self):
        for process in self.processes:
            assert select.select([process.stdout], [], [], PATIENCE)[0], "a watcher was not told"
        return [process.stdout.readline().split() for process in self.processes]

    def last_told(self):
        times, upsets = zip(*(map(int, line) for line in self.lines()))
        self.upsets = sum(upsets)
        return max(times)

    def send_line(self):
        for process in self.processes:
            process.stdin.write(b"\n")

    def together(self, change):
        """The time until the last is told, with all sharing this machine's processors."""
        began = change()
        return self.last_told() - began

    def apart(self, change):
        """The same with a processor each: until the last has input, and then the slowest's time."""
        self.send_line()
        self.lines()
        began = change()
        arrived = max(int(line[0]) for line in self.lines())
        self.send_line()
        self.last_told()
        return arrived - began + max(int(line[0]) for line in self.lines())


def pull(rig, node):
    """Returns when the engine made the event."""
    rig.sim.do(f'Unlink "{node}"')
    [port] = until(lambda: [p for p in rig.get(f"/v1/ports?host={node}")["ports"]
                            if p["state"] == "down"])
    return round(datetime.fromisoformat(port["since"]).timestamp() * 1e6)


def publish(peer):
    began = now()
    peer.publish("bare", "x" * EVENT_BYTES)
    return began


def samples(bus, measure, change):
    """Each falls between two heartbeats, which 10,000 clients on one machine take long to read."""
    times = []
    for _ in range(SAMPLES):
        bus.await_engines(1, "heartbeat")
        time.sleep(0.9)
        times.append(measure(change))
    return times


def lose_a_node(rig, bus, crowd, nodes):
    """Kills the node that leads the state's stream, amid changes. Returns the slowest's time."""
    leader = bus.peer().ask("STREAM.INFO.ibherald-state")["cluster"]["leader"]
    made = [pull(rig, nodes[0])]
    bus.kill(leader)
    for node in nodes[1:]:
        made.append(pull(rig, node))
        time.sleep(1)
    return max(crowd.last_told() - began for began in made)


def report_speed(report, ours, theirs, connections):
    report.ratio("The last of 10,000 clients on NATS, a processor each; against a bare publish",
                 ours[0], theirs[0], 2)
    report.ratio("The same, with all of them on this machine's processors", ours[1], theirs[1])
    report.fact("Connections of the SM's host for them", connections)
    report.missed += connections != 1


def nats(report):
    ours, theirs, daemons = ([], []), ([], []), []
    with Rig(2048) as rig:
        bus = Bus(rig.folder, daemons, nodes=3).start()
        # A sweep would take one of the processors from the crowd.
        rig.start(product=True, conf=bus.subscriber, opensm=["sweep_on_trap FALSE"])
        bus.await_engines(1)
        server = child_of(child_of(rig.opensm.pid, "engine"), "server")
        for rounds_left in reversed(range(report.rounds)):
            with Crowd(rig, ",".join(bus.ips)) as crowd:
                peer = Peer(bus.nodes_of(server)[0])
                for rounds, measure in zip(theirs, (crowd.apart, crowd.together)):
                    rounds.append(samples(bus, measure, lambda: publish(peer)))
            nodes = [rig.victim() for _ in range(2 * SAMPLES + CHANGES_AS_A_NODE_DIES)]
            with Crowd(rig, bus.url, ",".join(map(rig.topology.port_guid, nodes))) as crowd:
                for rounds, measure in zip(ours, (crowd.apart, crowd.together)):
                    rounds.append(samples(bus, measure, lambda: pull(rig, nodes.pop())))
                # One stream is the benchmark's own.
                connections = len(bus.nodes_of(server)) + rig.status()["streams"]["open"] - 1
                if not rounds_left:
                    report_speed(report, ours, theirs, connections)
                    slowest = lose_a_node(rig, bus, crowd, nodes)
        for daemon in daemons:
            stop(daemon)
    report.fact(f"All were told of {CHANGES_AS_A_NODE_DIES} changes as a NATS node died: the "
                "slowest; gaps and lost servers", f"{slowest / 1e6:.1f} s; {crowd.upsets}")
