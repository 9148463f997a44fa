"""Each figure beside its baseline. The two take turns, in rounds, as the machine is noisy."""
import os
import signal
import statistics
import subprocess
import time
from collections import namedtuple
from pathlib import Path

from congestion import congestion, traffic
from full_size import full_size, round_times
from harness import FAST_PROBES, Fabric, ibherald, until
from load import load
from nats import nats
from page import page
from plans import plans
from rig import IP, TOOLS, Rig, memory, now, timed
from roles import observer, standby, takeover
from routes import routes
from search import search
from simulation.simulator import stop
from simulation.topology import Topology, fat_tree
from waits import waits

DOWN = b'"type":"port.down"'
CROWD = 10000
TAP_THREADS = ("ibherald", "ibherald-log")
Cost = namedtuple("Cost", "tap_cpu simulator_cpu helpers_cpu probes")
median = statistics.median


def p99(values):
    return sorted(values)[min(len(values) - 1, int(len(values) * 0.99))]


class Report:
    def __init__(self, rounds, samples):
        self.rounds, self.samples = rounds, samples
        self.missed, self.curve, self.pulls, self.traps = 0, {}, {}, {}
        print("| figure | measured | baseline | ratio (range over rounds) | goal |\n" + "|---" * 5
              + "|")

    def ratio(self, name, ours, theirs, goal=None, sooner=False, measure=median, unit="ms"):
        """Each of ours and theirs is a list of rounds, and a round is a list of samples."""
        def one(a, b):
            return measure(b) / measure(a) if sooner else measure(a) / measure(b)

        a, b = sum(ours, []), sum(theirs, [])
        value, spread = one(a, b), [one(x, y) for x, y in zip(ours, theirs)]
        holds = goal is None or (value >= goal if sooner else value <= goal)
        self.missed += not holds
        verdict = f"{'at least' if sooner else 'at most'} {goal}: {'met' if holds else 'MISSED'}"
        if goal and min(spread) < goal < max(spread):
            verdict += ", within the noise"
        digits = 0 if value > 20 else 3 if abs(value - 1) < 0.1 else 2
        print(f"| {name} | {measure(a) / 1000:.2f} {unit} | {measure(b) / 1000:.2f} {unit} | "
              f"{value:.{digits}f}{' times sooner' if sooner else ''} "
              f"({min(spread):.3g} to {max(spread):.3g}) | {verdict if goal else ''} |", flush=True)

    def fact(self, name, value, baseline=""):
        print(f"| {name} | {value} | {baseline} | | |", flush=True)


def pull_rounds(report, hosts):
    if hosts in report.pulls:
        return report.pulls[hosts]
    ours, trap65, bare = [], [], []
    with Rig(hosts) as rig:
        for _ in range(report.rounds):
            # Four pulls stay under the ten traps in a row that OpenSM takes from one switch.
            count = report.samples if hosts == 2048 else 4
            rig.start(product=True)
            pairs = [rig.fault(rig.victim(), lambda: rig.hear(DOWN), lambda: rig.first("128"))
                     for _ in range(count)]
            ours.append([pair[0] for pair in pairs])
            report.traps.setdefault(hosts, []).extend(pairs)
            rig.start(product=False, reader=True)
            pairs = [rig.fault(rig.victim(), lambda: rig.first("read"), lambda: rig.first("65"))
                     for _ in range(count)]
            bare.append([pair[0] for pair in pairs])
            trap65.append([pair[1] for pair in pairs])
        rig.stop()
        began = now()
        rig.sim.tool("node0000", "iblinkinfo")
        poller = now() - began
    report.curve[hosts] = [median(sum(r, [])) for r in (ours, bare, trap65)] + [poller]
    report.pulls[hosts] = ours, bare, trap65
    return report.pulls[hosts]


def pull(report):
    for hosts in 16, 648, 2048:
        ours, bare, trap65 = pull_rounds(report, hosts)
        report.ratio(f"Cable pulled, {hosts:,} hosts; against trap 65", ours, trap65,
                     150 if hosts == 2048 else None, sooner=True)
    report.ratio("The same, median; against trap 128 and a bare read", ours, bare, 2)
    report.ratio("The same, 99th percentile", ours, bare, 2, measure=p99)
    told, trap = max(report.traps[2048])
    report.fact("Of that, until OpenSM reports trap 128: the median; in the slowest pull",
                f"{median(pair[1] for pair in report.traps[2048]) / 1000:.2f} ms; "
                f"{trap / 1000:.2f} of {told / 1000:.2f} ms")


def pull_while_routing(rig, delay):
    """Each pull begins the sweep in which the next falls. Gives our time and trap 128's."""
    rig.note("routing")
    time.sleep(delay)
    node, began = rig.victim(), now()
    rig.sim.send(f'Unlink "{node}"')
    times = rig.hear(DOWN) - began, rig.note("128").time - began
    rig.sim.answers(1)
    return times


def routing(report):
    rounds = []
    with Rig(2048) as rig:
        for _ in range(report.rounds):
            rig.start(product=True, opensm=["routing_engine ftree", "force_log_flush TRUE"])
            assert "ftree tables configured" in (rig.folder / "opensm.log").read_text()
            rig.opensm.send_signal(signal.SIGHUP)
            # The pulls are spread evenly over the time for which OpenSM holds its lock.
            held = median(pull_while_routing(rig, 0)[1] for _ in range(3)) / 1e6
            rounds.append([pull_while_routing(rig, held * i / 16) for i in range(16)])
            rig.stop()
            rig.sim.do(*(f'ReLink "{node}"' for node in rig.victims[-19:]))
    report.ratio("Cable pulled while OpenSM routes with ftree; against its report of trap 128",
                 *([[pair[i] for pair in pairs] for pairs in rounds] for i in (0, 1)), 5,
                 sooner=True)


def pull_without_sweep(rig):
    time.sleep(0.1)
    node, began = rig.victim(), now()
    rig.sim.send(f'Unlink "{node}"')
    took = rig.hear(DOWN) - began
    rig.sim.answers(1)
    return took


def rounds_without_sweep(report, hosts):
    rounds = []
    with Rig(hosts) as rig:
        for _ in range(report.rounds):
            rig.start(product=True, opensm=["sweep_on_trap FALSE"])
            rounds.append([pull_without_sweep(rig) for _ in range(8)])
            rig.stop()
            rig.sim.do(*(f'ReLink "{node}"' for node in rig.victims[-8:]))
    return rounds


def size(report):
    report.ratio("Cable pulled, 4,096 hosts; against 16 hosts", pull_rounds(report, 4096)[0],
                 pull_rounds(report, 16)[0])
    report.ratio("The same, beside an OpenSM that does not sweep on a trap",
                 rounds_without_sweep(report, 4096), rounds_without_sweep(report, 16))


def leaf(report):
    ours, theirs = [], []
    with Rig(2048) as rig:
        for n in range(report.rounds):
            leaves = [f"leaf{1 + (5 * n + 16 * i) % 63}" for i in range(4)]
            rig.start(product=True)
            ours.append([rig.fault(name, lambda: rig.hear(DOWN, 32))[0] for name in leaves])
            rig.start(product=False)
            theirs.append([rig.fault(name, lambda: rig.first("65"))[0] for name in leaves])
    report.ratio("Leaf dies until its last host is told, 2,048 hosts; against trap 65", ours,
                 theirs, 100, sooner=True)


def arm(crowd, count):
    """Returns a wait for the time from the making of an event to its last receiver."""
    crowd.stdin.write(b"%d\n" % count)
    crowd.stdout.readline()

    def wait():
        last, made = map(int, crowd.stdout.readline().split())
        return last - made
    return wait


def crowd_of(rig, *args):
    crowd = rig.tool("crowd", IP, *args)
    if crowd.stdout.readline() != b"ready\n":
        raise RuntimeError("the subscribers could not connect")
    return crowd


def one_event(rig, crowd, count, node):
    wait, spans = arm(crowd, count), []
    rig.fault(node, lambda: spans.append(wait()) or 0)
    return spans[0]


def fanout(report):
    ours, bare, crowded, alone = [], [], [], []
    with Rig(648) as rig:
        others = ",".join(rig.topology.port_guid(f"node{n:04}") for n in range(1, 101))
        victims = [f"node{n:04}" for n in range(108, 648, 18)]
        for n in range(report.rounds):
            rig.start(product=True)
            server = rig.status()["helpers"]["server"]["pid"]
            own = crowd_of(rig, 7865, 1, "/v1/events?host=" + ",".join(victims))
            alone.append([one_event(rig, own, 1, node) for node in victims[:10]])
            before = memory(server)
            crowd = crowd_of(rig, 7865, CROWD, "/v1/events?guid=" + others)
            filtered = (memory(server) - before) / CROWD
            crowded.append([one_event(rig, own, 1, node) for node in victims[10:20]])
            stop(crowd)
            rig.start(product=True)
            server = rig.status()["helpers"]["server"]["pid"]
            before = memory(server)
            crowd = crowd_of(rig, 7865, CROWD, "/v1/events?type=port.down")
            idle = (memory(server) - before) / CROWD
            ours.append([one_event(rig, crowd, CROWD, node) for node in victims[:5]])
            stop(crowd)
            crowd = crowd_of(rig, 7866 + n, CROWD)
            bare.append([arm(crowd, CROWD)() for _ in range(5)])
    report.ratio("One event to the last of 10,000 streams; against a bare loop of writes", ours,
                 bare, 2)
    report.ratio("One event beside 10,000 streams that watch 100 other ports; against one stream",
                 crowded, alone, 2)
    report.fact("Server's memory for an idle stream; with 100 GUIDs in its filter",
                f"{idle / 1024:.1f} KiB; {filtered / 1024:.1f} KiB")


def probes_sent(rig):
    """By the master's engine and the standby's."""
    return sum(status["probes"]["host"] + status["probes"]["link"] + status["counters"]["reads"]
               + status["routes"]["reads"]
               for status in map(rig.status, (7865, 7866)))


def cpu_time(pid, threads=None):
    """Of the threads with these names, or of all."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((task / "schedstat").read_text().split()[0]) / 1000 for task in tasks
               if not threads or (task / "comm").read_text().strip() in threads)


def cpu_of_helpers(rig):
    """The master's and the standby's."""
    return sum(cpu_time(helper["pid"]) for status in map(rig.status, (7865, 7866))
               for helper in status["helpers"].values())


def sweep_eight_times(rig, product):
    """Gives the notes, and the mean cost of a sweep."""
    def spent():
        return Cost(cpu_time(rig.opensm.pid, TAP_THREADS), cpu_time(rig.sim.process.pid),
                    cpu_of_helpers(rig) if product else 0, probes_sent(rig) if product else 0)

    rig.start(product, opensm=["sm_priority 10"], TIME_CALLBACKS="1")
    rig.add_standby(product)
    rig.sweep()
    before = spent()
    notes = [rig.sweep() for _ in range(8)]
    return notes, Cost(*((b - a) / 8 for a, b in zip(before, spent())))


def sweep(report):
    """The time of a sweep varies by more than 3%, so the plugin's own CPU time is counted too."""
    ours, theirs, our_costs, their_costs, whole_cpu, own_cpu, shares = ([] for _ in range(7))
    with Rig(2048) as rig:
        for _ in range(2 * report.rounds):
            notes, cost = sweep_eight_times(rig, False)
            theirs.append(notes)
            their_costs.append(cost)
            notes, cost = sweep_eight_times(rig, True)
            ours.append(notes)
            our_costs.append(cost)
            whole_cpu.append([note.cpu for note in notes])
            own_cpu.append([note.cpu - note.callbacks_cpu - cost.tap_cpu for note in notes])
            shares.append(cost.probes / statistics.mean(note.datagrams for note in notes))

    def of(field):
        return ([[getattr(note, field) for note in notes] for notes in rounds]
                for rounds in (ours, theirs))

    report.ratio("OpenSM's heavy sweeps, back to back, with a standby; against no ibherald",
                 *of("took"), 1.03)
    report.ratio("The same, in OpenSM's datagrams", *of("datagrams"), 1.03, unit="thousand")
    report.ratio("The same, in OpenSM's CPU time; against that less the plugin's", whole_cpu,
                 own_cpu, 1.03, measure=statistics.mean)
    report.fact("Probes of both engines meanwhile, for each 100 datagrams of OpenSM's",
                f"{100 * median(shares):.1f}")
    report.ratio("The simulator's CPU time for a sweep; against no ibherald",
                 *([[cost.simulator_cpu] for cost in costs] for costs in (our_costs, their_costs)))
    report.fact("CPU time of both engines, probers and servers for a sweep",
                f"{median(cost.helpers_cpu for cost in our_costs) / 1000:.0f} ms")


def idle(report):
    with Rig(2048) as rig:
        rig.start(product=True)
        rig.sweep()
        first, began = rig.status(), time.monotonic()
        time.sleep(5)
        last = rig.status()
        rates = [(last["probes"][kind] - first["probes"][kind]) / (time.monotonic() - began)
                 for kind in ("host", "link")]
        rig.stop()
        before = rig.packets_sent()
        rig.sim.tool("node0000", "iblinkinfo")
        datagrams = rig.packets_sent() - before
    report.fact("Longest callback, 2,048 hosts (a copy of OpenSM's tables)",
                f"{last['plugin']['longest_callback_us'] / 1000:.1f} ms")
    report.fact("Datagrams when idle, 2,048 hosts; against iblinkinfo",
                "{:.0f} host and {:.0f} link probes a second".format(*rates),
                f"{datagrams:,} each pass")
    if 2048 in report.curve:
        ours, *_, poller = report.curve[2048]
        report.fact("Time to notice, 2,048 hosts; against a loop of iblinkinfo",
                    f"{ours / 1000:.2f} ms", f"{poller / 1000:.0f} ms each pass")


def counters(report):
    """The simulator counts what leaves the SM's port, so the host probes are turned off."""
    interval, passes = 2, 5
    ours, theirs = [], []
    with Rig(2048) as rig:
        for _ in range(report.rounds):
            rig.start(product=True, conf=f"[probe]\nhost_interval = off\n[routes]\nread = off\n"
                                         f"[counters]\ninterval = {interval}s\ntraffic = off\n")
            time.sleep(3 * interval)
            before = rig.packets_sent()
            time.sleep(passes * interval)
            ours.append([(rig.packets_sent() - before) / passes])
            rig.stop()
            before = rig.packets_sent()
            rig.sim.tool("node0000", "ibqueryerrors")
            theirs.append([rig.packets_sent() - before])
    report.ratio("Datagrams for a pass over errors alone; against ibqueryerrors", ours, theirs,
                 0.2, unit="thousand")


def check(report):
    ours, theirs = [], []
    with Rig(2048) as rig:
        rig.start(product=True)
        until(lambda: rig.status()["inspected"] and rig.status()["routes"]["checked"], patience=120)
        for _ in range(report.rounds):
            ours.append([timed(lambda: ibherald("check", "--server", f"{IP}:7865"))
                         for _ in range(10)])
            theirs.append([sum(timed(lambda: rig.sim.tool("node0001", tool))
                               for tool in ("iblinkinfo", "ibqueryerrors", "dump_fts"))])
    report.ratio("`check`, 2,048 hosts; against iblinkinfo, ibqueryerrors and dump_fts", ours,
                 theirs, 100, sooner=True)


def resident(hosts):
    """The memory of the engine, the prober and the server, once all has been read and saved."""
    with Rig(hosts) as rig:
        rig.start(product=True)
        rig.sweep()
        time.sleep(13)
        helpers = rig.status()["helpers"]
        return [memory(helpers[name]["pid"]) for name in ("engine", "prober", "server")]


def footprint(report):
    each = [(a - b) / (2048 - 16) for a, b in zip(resident(2048), resident(16))]
    report.fact("Memory for a host's port, with its share of switches, cables and routes",
                f"{sum(each) / 1000:.1f} kB")
    report.fact("Of that, in the engine; the prober; the server",
                "{:.0f} B; {:.0f} B; {:.0f} B".format(*each))


def tracker(report):
    runs = {2: [], 20: []}
    for _ in range(8 * report.rounds):
        for pods, results in runs.items():
            results.append([int(n) for n in subprocess.check_output(
                [TOOLS / "tracker-scale", str(pods)]).split() + subprocess.check_output(
                [TOOLS / "tracker-scale", str(pods), "warm"]).split()[:1]])
    for i, (name, unit) in enumerate([
            ("a reconciliation", "ms"), ("half the fabric lost", "ms"), ("memory", "kB"),
            ("a reconciliation, cache left warm", "ms")]):
        report.ratio(f"Tracker, 48,000 ports: {name}; against 4,800",
                     *([[run[i]] for run in runs[pods]] for pods in (20, 2)),
                     12 if i < 3 else None, unit=unit)


def deadlines(report):
    """How soon the faults that raise no trap are told, at worst."""
    def worst(topology, fault, wanted, conf="", prepare=None):
        times = []
        for _ in range(report.rounds):
            with Rig(16) as rig:
                (rig.folder / "own").mkdir()
                fabric = Fabric(rig.folder / "own", topology)
                sm = fabric.manager(conf=conf).start()
                sm.await_hosts()
                if prepare:
                    prepare(fabric, sm)
                time.sleep(os.urandom(1)[0] / 256)
                began = now()
                fault(fabric, sm)
                sm.events.through(wanted) if wanted else sm.process.wait()
                times.append(now() - began)
                fabric.close()
        return f"{max(times) / 1000:.0f} ms"

    def flap(fabric, sm):
        fabric.sim.do(*['Unlink "node05"', 'ReLink "node05"'] * 15)
        sm.events.through("link.flapping node05 leaf1")

    tree, pair = fat_tree(4, 4, 2), Topology()
    pair.host("node00")
    pair.host("node05", "node00")
    for name, limit, *how in [
        ("SM's own cable", 250, tree, lambda f, _: f.pull("node00"), "sm.isolated"),
        ("Back-to-back cable", 250, pair, lambda f, _: f.pull("node05"),
         "port.down node05 link_down"),
        ("Neighbour of a flapping port", 250, tree, lambda f, _: f.pull("node06"),
         "port.down node06 link_down", "", flap),
        ("Crashed host, defaults", 5000, tree, lambda f, _: f.crash("node05"), "host.down node05"),
        ("Crashed host, 100 ms and 300 ms", 600, tree, lambda f, _: f.crash("node05"),
         "host.down node05", FAST_PROBES),
        ("OpenSM's exit on SIGTERM", 1000, tree, lambda _, sm: sm.process.terminate(), None),
    ]:
        report.fact(f"{name}, the slowest; against its limit", worst(*how), f"{limit} ms")


def roles(report):
    standby(report)
    ours = observer(report)
    report.ratio("ibheraldd with notices: cable pulled; against trap 65", ours,
                 pull_rounds(report, 2048)[2], 50, sooner=True)


FIGURES = {f.__name__: f for f in (pull, routing, size, leaf, roles, takeover, fanout, sweep, idle,
                                   check, counters, tracker, footprint, routes, traffic, congestion,
                                   search, waits, page, plans, nats, full_size, round_times, load,
                                   deadlines)}
