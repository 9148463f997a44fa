"""The model of traffic by which the diagnosis of congestion is judged."""
import re
import time
from collections import Counter

import pytest
from harness import until
from simulation.topology import fat_tree, rail_fabric
from scoring import slow_down, worn_tree
from traffic import IDLE, Driver, Load, Network, average, make_case

KINDS = {"slow_host", "many_senders", "many_routes", "discards"}


def read(fabric, node="node00"):
    fabric.stock_opensm(node)
    return Network.read(fabric, node)


def roots(network, flows, takes=None):
    return set(network.explain(flows, takes)[1].values())


def counters(fabric, network, node, port):
    texts = [fabric.sim.tool("node00", "perfquery", *extended, str(network.lids[node]), str(port))
             for extended in ([], ["-x"])]
    return {name: int(value) for name, value in re.findall(r"(\w+):\.+(\d+)\n", "".join(texts))}


@pytest.fixture
def network(build):
    """Three leaves have four hosts each and one spine on port 5, and node11 has a slow link."""
    t = fat_tree(3, 4, 1)
    slow_down(t, "node11", 1, "1xEDR")
    return read(build(t))


def test_a_full_path_does_not_wait(network):
    path = [("node00", 1), ("leaf0", 5), ("spine0", 2), ("leaf1", 1)]
    assert network.path("node00", "node04") == path
    for demand in 100, 150:
        assert network.solve([("node00", "node04", demand)]) == {
            **dict.fromkeys(network.links, IDLE), **dict.fromkeys(path, (1, 0, 0))}


def test_a_bottleneck_is_shared_fairly_and_the_ports_behind_it_wait(network):
    flows = [("node00", "node04", 100), ("node05", "node04", 100), ("node06", "node04", 10)]
    loads = network.solve(flows)
    assert loads["leaf1", 1] == (1, 0, 0) and loads["node06", 1] == (0.1, 0, 0)
    for port in ("node00", 1), ("leaf0", 5), ("spine0", 2), ("node05", 1):
        assert loads[port] == pytest.approx((0.45, 0.55, 0))
    assert roots(network, flows) == {("many_senders", "leaf1", 1)}


def test_the_first_of_two_narrow_links_is_the_root(network):
    flows = [("node00", "node04", 100), ("node01", "node05", 100)]
    assert network.solve(flows)["spine0", 2] == (1, 0, 0)
    assert roots(network, flows) == {("many_routes", "leaf0", 5)}
    assert roots(network, [("node00", "node11", 60)]) == {("slow_link", "leaf2", 4)}


def test_a_slow_host_makes_victims(network):
    flows = [("node00", "node04", 80), ("node01", "node08", 20), ("node09", "node10", 90)]
    loads = network.solve(flows, {"node04": 10})
    assert loads["leaf1", 1] == loads["node01", 1] == pytest.approx((0.1, 0.9, 0))
    assert loads["leaf0", 5] == pytest.approx((0.2, 0.8, 0))
    assert loads["spine0", 3] == (0.1, 0, 0) and loads["node09", 1] == (0.9, 0, 0)
    assert roots(network, flows, {"node04": 10}) == {("slow_host", "leaf1", 1)}
    assert not roots(network, flows, {"node04": 80})


def test_only_switches_discard_at_a_stall(network):
    flows, takes = [("node00", "node04", 50)], {"node04": 0}
    loads = network.solve(flows, takes)
    assert loads["leaf1", 1].discards > loads["spine0", 2].discards > 0
    assert loads["node00", 1] == (0, 1, 0)
    assert roots(network, flows, takes) == {("discards", "leaf1", 1)}


@pytest.mark.parametrize("topology, kinds", [(fat_tree(4, 4, 2), KINDS), (rail_fabric(2, 3), KINDS),
                                             (worn_tree(), KINDS | {"slow_link"})])
def test_cases(build, topology, kinds):
    network = read(build(topology), "sm0" if "sm0" in topology.nodes else "node00")
    start = time.process_time()
    cases = [make_case(network, seed) for seed in range(500)]
    assert time.process_time() - start < 10
    assert make_case(network, 7) == cases[7]
    assert {root[0] for case in cases for root in case.roots} == kinds
    sizes = Counter(len(case.roots) for case in cases)
    assert set(sizes) == {0, 1, 2, 3} and 70 < sizes[0] < 130
    for case in cases:
        assert all(min(load) >= 0 and load.busy + load.waiting <= 1 + 1e-9
                   for load in case.loads.values())
        assert any(load.busy >= 0.95 and load.waiting < 0.01 for load in case.loads.values())
        most = max(load.waiting for load in case.loads.values())
        assert most > 0.09 if case.roots else most < 0.01
        _, worst = average(network, case.background, case.trees)
        assert sorted(root for root in worst if worst[root] > 0.02) == case.roots
        for kind, *port in case.roots:
            load = case.loads[tuple(port)]
            # A root lasts a tenth of the interval at least, and a slow host takes 70% at most.
            assert load.waiting > 0.029 if kind in ("slow_host", "discards") else load.busy > 0.09


def test_the_driver_advances_the_counters(fabric):
    network = read(fabric)
    driver = Driver(fabric, network)
    start = time.monotonic()
    driver.set({**make_case(network, 1).loads, ("leaf1", 1): Load(0.25, 0.5, 100),
                ("leaf1", 2): Load(0, 1000, 1e7)})
    until(lambda: counters(fabric, network, "leaf1", 1)["PortXmitDiscards"] >= 100)
    driver.do('PerformanceSet "leaf1"[1] PortCounters.SymbolErrorCounter=3')
    driver.set({})
    seconds = time.monotonic() - start
    driver.stop()
    sent = counters(fabric, network, "leaf1", 1)
    assert sent["PortXmitData"] == pytest.approx(seconds * 0.25 * 12.5e9 / 4, rel=0.2)
    assert sent["PortXmitWait"] == pytest.approx(sent["PortXmitData"] * 4 * 2 / 128, rel=0.001)
    assert sent["SymbolErrorCounter"] == 3
    received = counters(fabric, network, "node04", 1)["PortRcvData"]
    assert received == pytest.approx(sent["PortXmitData"], rel=0.001)
    stuck = counters(fabric, network, "leaf1", 2)
    assert (stuck["PortXmitWait"], stuck["PortXmitDiscards"]) == (2 ** 32 - 1, 65535)
