"""A model of traffic on a lossless fabric, since the simulator carries none.

Flows follow the real forwarding tables and share a bottleneck fairly. A flow that gets less than
it wants fills the buffers behind it, so each port on its way there has data all the time, and waits
whenever it does not send. Such a port serves its flows in turn, which holds the others to the same
rate, and those fill the buffers behind them too. A port is always written as (node, number).
"""
import random
import re
import threading
import time
from collections import Counter, defaultdict, namedtuple

Load = namedtuple("Load", "busy waiting discards")
Link = namedtuple("Link", "far lanes rate")
Case = namedtuple("Case", "loads roots trees background")
Tree = namedtuple("Tree", "flows takes duty")
IDLE = Load(0.0, 0.0, 0.0)
LANE_RATES = {"SDR": 2, "DDR": 4, "QDR": 8, "FDR10": 10, "FDR": 13.64, "EDR": 25, "HDR": 50,
              "NDR": 100}
STALL = 0.1  # Packets time out on their way to a host that takes fewer Gb/s than this.
DISCARDS = 200  # This many a second are lost at a stalled host, and a tenth at each switch behind.
SLIGHT, CLEAR = 0.02, 0.10  # No bottleneck in a case causes a share of waiting between these.
NOISE = 0.03
TINY = 1e-9


class Network:
    """The cables of a topology, with LIDs by node and forwarding tables by switch."""

    def __init__(self, topology, lids, tables):
        self.lids, self.tables, self.links, self.host_ports, self.paths = lids, tables, {}, {}, {}
        for name, node in topology.nodes.items():
            for number, (far, far_number, rate) in node.cables.items():
                lanes, speed = rate.split("x")
                self.links[name, number] = Link((far, far_number), int(lanes),
                                                int(lanes) * LANE_RATES[speed])
            if node.kind == "Ca" and name in lids:
                self.host_ports[name] = (name, min(node.cables))
        self.hosts = list(self.host_ports)
        self.trunks = [port for port, link in self.links.items()
                       if port[0] in tables and link.far[0] in tables]
        self.slow = set()
        for ports in self.trunks, self.links.keys() - set(self.trunks):
            rates = Counter(self.links[port].rate for port in ports)
            usual = max(rates, key=lambda rate: (rates[rate], rate), default=0)
            self.slow |= {port for port in ports if self.links[port].rate < usual}
        self.users = None

    @classmethod
    def read(cls, fabric, node):
        """Reads the tables from that node, once a subnet manager has swept."""
        topology = fabric.topology
        names = {topology.port_guid(name, min(each.cables)): name
                 for name, each in topology.nodes.items() if each.cables}
        lids, tables = {}, {}
        for line in fabric.sim.tool(node, "dump_fts").splitlines():
            if found := re.match(r"Unicast lids .*? guid (0x\w+)", line):
                table = tables[names[found[1]]] = {}
            elif found := re.match(r"(0x\w+) (\d+) (?:.*?portguid (0x\w+))?", line):
                table[int(found[1], 16)] = int(found[2])
                if found[3] in names:
                    lids.setdefault(names[found[3]], int(found[1], 16))
        return cls(topology, lids, tables)

    def path(self, source, destination):
        """Returns the sending ports from one host to another, or raises ValueError."""
        if (source, destination) not in self.paths:
            ports = [self.host_ports[source]]
            while (node := self.links[ports[-1]].far[0]) != destination:
                port = (node, self.tables.get(node, {}).get(self.lids[destination]))
                if port in ports or port not in self.links:
                    raise ValueError(f"the route from {source} to {destination} fails at {node}")
                ports.append(port)
            self.paths[source, destination] = ports
        return self.paths[source, destination]

    def pairs_through(self, port):
        """Returns each (source, destination) whose route leaves by that port."""
        if self.users is None:
            self.users = defaultdict(list)
            for pair in ((a, b) for a in self.hosts for b in self.hosts if a != b):
                for each in self.path(*pair):
                    self.users[each].append(pair)
        return self.users[port]

    def solve(self, flows, takes=None):
        """Returns the load of every sending port."""
        return {**dict.fromkeys(self.links, IDLE), **self.explain(flows, takes)[0]}

    def explain(self, flows, takes=None):
        """Returns the loads of the ports in use, and the root behind each port that waits."""
        paths = [self.path(source, destination) for source, destination, _ in flows]
        rates = [demand for _, _, demand in flows]
        crossing = defaultdict(list)
        for flow, path in enumerate(paths):
            for port in path:
                crossing[port].append(flow)
        room = {port: self.links[port].rate for port in crossing}
        for host, limit in (takes or {}).items():
            if (port := self.links[self.host_ports[host]].far) in room:
                room[port] = min(room[port], limit)
        causes, tight = {}, list(crossing)
        while tight := [p for p in tight if sum(rates[f] for f in crossing[p]) > room[p] + TINY]:
            shares = {p: fair_share(room[p], [rates[f] for f in crossing[p]]) for p in tight}
            # Of two equally narrow places in a row, only the first holds anything back.
            neck = min(tight, key=lambda p: (round(shares[p], 9),
                                             min(paths[f].index(p) for f in crossing[p])))
            root = (self.kind(neck, room[neck]), *neck)
            if room[neck] < self.links[neck].rate:
                causes[neck] = root
            backed_up = [neck]
            for port in backed_up:
                for flow in crossing[port]:
                    if rates[flow] > shares[neck]:
                        rates[flow] = shares[neck]
                        behind = paths[flow][:paths[flow].index(port)]
                        backed_up += [p for p in behind if p not in causes]
                        causes.update({p: causes.get(p, root) for p in behind})
        loads = {}
        for port, users in crossing.items():
            busy = min(sum(rates[flow] for flow in users) / self.links[port].rate, 1.0)
            root, discards = causes.get(port), 0.0
            if root and root[0] == "discards" and port[0] in self.tables:
                discards = DISCARDS * (1 - room[root[1:]] / STALL) / (1 if port == root[1:] else 10)
            loads[port] = Load(busy, 1 - busy if root else 0.0, discards)
        return loads, {port: root for port, root in causes.items() if loads[port].waiting > TINY}

    def kind(self, port, room):
        link = self.links[port]
        if room < link.rate:
            return "discards" if room < STALL else "slow_host"
        if port in self.slow:
            return "slow_link"
        return "many_routes" if link.far[0] in self.tables else "many_senders"


def fair_share(room, demands):
    """Returns the rate to which the larger demands must be cut for all of them to fit."""
    for done, demand in enumerate(sorted(demands)):
        share = room / (len(demands) - done)
        if demand > share:
            break
        room -= demand
    return share


def flows_through(network, rng, port, count, total):
    """Returns up to count flows from different hosts that want total Gb/s of that port."""
    pairs = network.pairs_through(port)
    chosen = dict(rng.sample(pairs, min(count, len(pairs))))
    weights = {source: rng.uniform(0.6, 1.4) for source in chosen}
    return [(source, chosen[source], min(total * weight / sum(weights.values()),
                                         network.links[network.host_ports[source]].rate))
            for source, weight in weights.items()]


def make_background(network, rng):
    """Returns flows that all fit, and that fill a few links or nearly so."""
    flows, used = [], Counter()

    def add(source, destination, demand):
        path = network.path(source, destination)
        demand = min(demand, *(network.links[port].rate - used[port] for port in path))
        if demand > 0.01:
            flows.append((source, destination, demand))
            used.update(dict.fromkeys(path, demand))

    for port in rng.sample(list(network.links), rng.randint(2, 4)):
        total = network.links[port].rate * rng.choice([1, rng.uniform(0.95, 1)])
        for flow in flows_through(network, rng, port, rng.randint(1, 3), total):
            add(*flow)
    for _ in range(int(len(network.hosts) * rng.uniform(0.1, 0.6))):
        add(*rng.sample(network.hosts, 2), rng.uniform(1, rng.choice([10, 30, 60])))
    return flows


def make_tree(network, rng):
    """Returns traffic that is meant to congest one port. Only solving it tells what it does."""
    to_hosts = [network.links[port].far for port in network.host_ports.values()]
    places = {"slow_host": to_hosts, "discards": to_hosts, "many_senders": to_hosts,
              "many_routes": network.trunks,
              "slow_link": sorted(port for port in network.slow if port[0] in network.tables)}
    kind = rng.choice([kind for kind, ports in places.items() if ports])
    port = rng.choice(places[kind])
    (host, _), _, rate = network.links[port]
    if kind in ("slow_host", "discards"):
        takes = {host: rate * rng.uniform(0.05, 0.7) if kind == "slow_host" else 0}
        count, total = rng.randint(1, 3), rate * rng.uniform(0.75, 1)
    else:
        count = rng.randint(1, 3) if kind == "slow_link" else rng.randint(2, 6)
        takes, total = {}, rate * rng.uniform(1.3, 3)
    return Tree(flows_through(network, rng, port, count, total), takes,
                rng.choice([1.0, rng.uniform(0.4, 1)]))


def average(network, background, trees):
    """Returns the mean loads of an interval, and the most waiting that each root causes at a port.

    All trees begin with the interval, and each ends after its duty.
    """
    sums, caused, start = defaultdict(lambda: IDLE), Counter(), 0
    for end in sorted({1.0, *(tree.duty for tree in trees)}):
        active = [tree for tree in trees if tree.duty >= end]
        loads, causes = network.explain(
            background + [flow for tree in active for flow in tree.flows],
            {host: limit for tree in active for host, limit in tree.takes.items()})
        for port, load in loads.items():
            sums[port] = Load(*(a + b * (end - start) for a, b in zip(sums[port], load)))
        for port, root in causes.items():
            caused[root, port] += loads[port].waiting * (end - start)
        start = end
    worst = Counter()
    for (root, _), waiting in caused.items():
        worst[root] = max(worst[root], waiting)
    return dict(sums), worst


def measure(load, rng):
    """Returns the load as a monitor might see it."""
    busy, waiting, discards = (value * rng.uniform(1 - NOISE, 1 + NOISE) for value in load)
    if busy and not waiting and rng.random() < 0.15:
        waiting = rng.uniform(0, 0.009)
    scale = max(busy + waiting, 1)
    return Load(busy / scale, min(waiting / scale, 1 - busy / scale), discards)


def make_case(network, seed):
    """Returns a case with up to three roots, and with a nearly full switch port that is none."""
    rng = random.Random(seed)
    count = rng.choice([0, 1, 1, 2, 3])
    for _ in range(1000):
        background = make_background(network, rng)
        trees = [make_tree(network, rng) for _ in range(count)]
        loads, worst = average(network, background, trees)
        roots = sorted(root for root, waiting in worst.items() if waiting >= CLEAR)
        places = {root[1:] for root in roots}
        if (any(SLIGHT < waiting < CLEAR for waiting in worst.values())
                or len(places) < len(roots) or not bool(count) <= len(roots) <= 3):
            continue
        loads = {port: measure(load, rng) for port, load in loads.items()}
        if any(load.busy >= 0.95 and load.waiting < 0.01 and port[0] in network.tables
               and port not in places for port, load in loads.items()):
            return Case({**dict.fromkeys(network.links, IDLE), **loads}, roots, trees, background)
    raise ValueError(f"this fabric is too small for a case with {count} trees")


class Driver:
    """Advances the simulator's counters from zero in real time, in the background."""

    DATA, RECEIVED = "PortCountersExtended.PortXmitData", "PortCountersExtended.PortRcvData"
    WAIT, DISCARDED = "PortCounters.PortXmitWait", "PortCounters.PortXmitDiscards"
    BITS = {DATA: 64, RECEIVED: 64, WAIT: 32, DISCARDED: 16}
    STEP = 0.05

    def __init__(self, fabric, network):
        self.sim, self.network = fabric.sim, network
        self.speeds, self.totals, self.written = {}, Counter(), Counter()
        self.time, self.error = time.monotonic(), None
        self.lock, self.stopping = threading.RLock(), threading.Event()
        self.thread = threading.Thread(target=self.run, daemon=True)
        self.thread.start()

    def set(self, loads):
        """Uses these loads from now on. A port that is not among them is idle."""
        speeds = {}
        for port, load in loads.items():
            link = self.network.links[port]
            octets = link.rate * 1e9 / 8
            speeds[port, self.DATA] = speeds[link.far, self.RECEIVED] = load.busy * octets / 4
            speeds[port, self.WAIT] = load.waiting * octets / (32 * link.lanes)
            speeds[port, self.DISCARDED] = load.discards
        with self.lock:
            self.advance()
            self.speeds = {key: speed for key, speed in speeds.items() if speed}

    def do(self, *commands):
        """Runs console commands between two steps."""
        with self.lock:
            return self.sim.do(*commands)

    def stop(self):
        """Leaves the counters as they are, and raises whatever ended the thread early."""
        self.stopping.set()
        self.thread.join()
        if self.error:
            raise self.error

    def advance(self):
        before, self.time, commands = self.time, time.monotonic(), []
        for key, speed in self.speeds.items():
            (node, number), counter = key
            self.totals[key] += speed * (self.time - before)
            value = min(int(self.totals[key]), 2 ** self.BITS[counter] - 1)
            if value != self.written[key]:
                self.written[key] = value
                commands.append(f'PerformanceSet "{node}"[{number}] {counter}={value}')
        # The answers to a larger batch could fill the console's pipe before they are read.
        for first in range(0, len(commands), 200):
            self.sim.do(*commands[first:first + 200])

    def run(self):
        try:
            while not self.stopping.wait(max(self.time + self.STEP - time.monotonic(), 0.005)):
                with self.lock:
                    self.advance()
        except Exception as error:
            self.error = error
