"""Traffic and congestion: the findings, why, top and /metrics/ports, under a model of traffic."""
import json
import os
import pty
import re
import subprocess
from collections import Counter
from datetime import datetime, timezone

import pytest
from harness import MASTER, PREFIX, QUICK_TAKEOVER, environment, ibherald, until
from scoring import SHAPES, score, slow_down
from simulation.topology import fat_tree
from traffic import Driver, Load, Network

COUNTERS = "[counters]\ninterval = 400ms\n"
TO_NODE05 = [(f"node{n:02}", "node05", 60) for n in (8, 6, 7)]


def now():
    return datetime.now(timezone.utc).isoformat()


def faults(sm):
    return [(fault["type"], fault.get("place"), fault.get("reason"))
            for fault in sm.get("/v1/faults")["faults"]]


def top(sm, *args):
    return [json.loads(line) for line in sm.cli("top", "--json", *args).stdout.splitlines()]


def leaving(sm, name, num=1):
    [found] = [d for d in top(sm)
               if (d["from"]["name"].split()[0], d["from"]["num"]) == (name, num)]
    return found


@pytest.fixture
def drive():
    """Gives a function that sends those flows over the fabric's own tables from now on."""
    drivers = []

    def start(fabric):
        network = Network.read(fabric, "node01")
        drivers.append(Driver(fabric, network))
        return lambda flows, takes=None: drivers[0].set(
            flows if isinstance(flows, dict) else network.explain(flows, takes)[0])

    yield start
    for driver in drivers:
        driver.stop()


def test_true_root_is_named_first_in_95_of_100_cases(build):
    counts = Counter()
    for shape in SHAPES.values():
        fabric = build(shape())
        counts += score(fabric, range(250))
        fabric.close()
    assert counts["cases"] >= 500 and counts["first"] >= 0.95 * counts["cases"]
    assert counts["calm"] > 100 and not counts["false alarms"]


@pytest.mark.parametrize("flows, takes, fault, words", [
    (TO_NODE05, {}, ("check.congestion", "leaf1:2", "many_senders"), "many send to node05"),
    (TO_NODE05[:1], {"node05": 20}, ("check.congestion", "leaf1:2", "slow_host"),
     "node05 mlx5_0 does not take its data"),
    (TO_NODE05[:1], {"node05": 0}, ("check.discards", "leaf1:2", "discards"), "are discarded"),
    ([("node08", "node05", 90), ("node09", "node07", 90)], {},
     ("check.congestion", "leaf2:5", "many_routes"), "too many routes"),
    ([("node08", "node15", 90)], {}, ("check.congestion", "leaf3:4", "slow_link"), "slower")])
def test_tree_is_one_fault_at_its_root(build, drive, flows, takes, fault, words):
    topology = fat_tree(4, 4, 1)
    slow_down(topology, "node15", 1, "1xEDR")
    fabric = build(topology)
    sm = fabric.manager(conf=COUNTERS + "[check]\naccept = slow_link node15 old\n").start()
    send, stream = drive(fabric), sm.stream("type=check.*congestion,check.discards")
    stream.through("synced")
    until(lambda: sm.status()["routes"]["checked"])
    # The first readings of each port are at uneven intervals, and say little of a beginning.
    sm.await_counters()
    sm.await_time(1.5)
    send(flows, takes)
    [event] = stream.take(1)
    assert words in event["text"] and "holds up node" in event["text"]
    assert [f for f in faults(sm) if f[2]] == [fault]
    answer = sm.why("node08", flows[0][1])
    assert answer["verdict"] == "congested" and words in answer["text"]
    assert sm.why("node01", "node02")["verdict"] == "healthy"
    until(lambda: [sm.why(place)["verdict"] for place in ("leaf2:1", "leaf2", "leaf0")] == [
        "congested", "congested", "healthy"])
    assert not sm.cli("check", "--bad", status=None).stdout
    send([])
    until(lambda: not [f for f in faults(sm) if f[2]])
    until(lambda: sum(b'"type":"check.ended' in line for line in sm.journal()) == 1)


def test_why_says_whose_congestion_it_was_also_afterwards(build, drive):
    fabric = build(fat_tree(4, 4, 1))
    sm = fabric.manager(conf=COUNTERS, opensm=MASTER).start()
    send = drive(fabric)
    send([("node08", "node04", 100), ("node13", "node01", 100)])
    until(lambda: (leaving(sm, "node08")["utilisation"] or 0) > 0.8)
    sm.await_time(1.5)
    calm = sm.status()["started"], now()
    assert not faults(sm)
    send([])
    sm.await_time(2)
    began = now()
    send(TO_NODE05 + [("node10", "node04", 50)])
    until(lambda: faults(sm))
    assert sm.cli("check", "node08,node05", status=0).stdout.startswith("note")
    send([])
    until(lambda: not faults(sm))
    ended = now()
    sm.stop()

    def why(hosts, since, end):
        return json.loads(ibherald("why", hosts, "--json", "--state-dir", sm.state_dir,
                                   "--since", since, "--until", end).stdout)

    own, victim = (why(hosts, began, ended) for hosts in ("node08,node05", "node10,node04"))
    assert own["verdict"] == victim["verdict"] == "congested"
    assert own["text"].endswith("the root is among these hosts")
    assert victim["text"].endswith("the root is elsewhere")
    assert [(c["place"], c["hosts"], c["among"]) for c in victim["congestion"]] == [
        ("leaf1:2", ["node05"], False)]
    assert why("node01,node02", began, ended)["verdict"] == "healthy"
    assert not why("node08,node05", *calm)["congestion"]
    assert not why("node08,node05", ended, ended)["congestion"]


def test_only_what_lasts_is_a_warning_and_a_restart_does_not_end_it(fabric, drive):
    conf = COUNTERS + "lasting_congestion = 2s\n"
    sm = fabric.manager(conf=conf, opensm=MASTER).start()
    standby = fabric.manager("node04", conf=conf + "[routes]\nread = off\n",
                             opensm=QUICK_TAKEOVER).start("standby")
    send = drive(fabric)
    send(TO_NODE05)
    lasting = [("check.lasting_congestion", "leaf1:2", "many_senders")]
    until(lambda: faults(sm) == faults(standby) == lasting)
    assert [sm.cli("check", *hosts, status=None).returncode
            for hosts in ([], ["node05"], ["node01"])] == [1, 1, 0]
    standby.stop()
    told = len(standby.journal())
    standby.start("standby").await_time(4)
    assert faults(standby) == lasting
    assert not [line for line in standby.journal()[told:] if b'"check.' in line]
    send(TO_NODE05[:1], {"node05": 20})
    until(lambda: faults(sm) == [("check.lasting_congestion", "leaf1:2", "slow_host")])


def test_counter_that_is_cleared_or_sticks_gives_no_rate(fabric):
    def data(value):
        fabric.sim.do(f'PerformanceSet "leaf1"[2] PortCountersExtended.PortXmitData={value}')

    data(2 ** 64 - 10 ** 6)
    fabric.count("leaf1", 2, PortXmitWait=4 * 10 ** 9)
    sm = fabric.manager(conf=COUNTERS).start()
    until(lambda: leaving(sm, "leaf1", 2)["waiting"] == 0)
    data(1000)
    fabric.count("leaf1", 2, PortXmitWait=5)
    sm.await_time(1.5)
    fabric.count("leaf1", 2, PortXmitWait=2 ** 32 - 1)
    until(lambda: "not answered, as at leaf1:2" in str(sm.why("node05")["unchecked"]))
    until(lambda: [fault[0] for fault in faults(sm)] == ["check.traffic_unchecked"])
    assert leaving(sm, "leaf1", 2)["waiting"] is None
    hours = sm.get("/v1/traffic/hour?peer=leaf1:2")["traffic"]
    shares = {share for d in hours for samples in d["hour"].values() for share in samples}
    assert shares == {None, 0}


def test_switch_that_gives_no_traffic_is_named_and_still_shows_its_discards(fabric):
    sm = fabric.manager(conf="[counters]\ninterval = 200ms\n").start()
    sm.await_counters()
    fabric.sim.do('Error "leaf2" 100 29')
    until(lambda: "not answered, as at leaf2:1" in str(sm.why("node08")["unchecked"]))
    fabric.count("leaf2", 1, PortXmitDiscards=60000)
    until(lambda: ("check.discards", "leaf2:1", "discards") in faults(sm))


def test_top_has_each_direction_and_follows_routes(build, drive):
    topology = fat_tree(4, 4, 1)
    slow_down(topology, "node15", 1, "4xQDR")
    fabric = build(topology)
    sm = fabric.manager(conf="[counters]\ninterval = 1s\n").start()
    drive(fabric)({("leaf3", 4): Load(0.9, 0, 0), ("node08", 1): Load(0.5, 0.25, 0)})
    until(lambda: [round(d["utilisation"] or 0, 1) for d in top(sm, "--top", "3")] == [0.9, 0.5, 0])
    until(lambda: 27 < (leaving(sm, "leaf3", 4)["gbits"] or 0) < 31)
    until(lambda: 0.22 < (leaving(sm, "node08")["waiting"] or 0) < 0.28)
    assert len(top(sm)) == 40 and len(top(sm, "node08")) == 2 and len(top(sm, "leaf1")) == 10
    assert {d["from"]["name"].split()[0] for d in top(sm, "node08,node15")} == {
        "node08", "node15", "leaf2", "leaf3", "spine0"}
    assert re.search(r"stalled:\n.*\nnode08 mlx5_0 +leaf2:1 +4x EDR", sm.cli("top").stdout)
    assert "no port is known" in sm.cli("top", "nobody", status=1).stderr
    ours, its = pty.openpty()
    live = subprocess.Popen([PREFIX / "bin/ibherald", "top", "-s", sm.address], stdout=its,
                            env=environment())
    fabric.processes.append(live)
    screens = []
    until(lambda: screens.append(os.read(ours, 65536)) or b"".join(screens).count(b"\033[J") > 1)
    sm.configure("[counters]\ntraffic = off\n")
    assert live.wait(30) == 1
    until(lambda: "traffic is not read" in str(sm.why("node05")["unchecked"]))


def test_port_metrics_agree_with_perfquery(fabric):
    names = {"SymbolErrorCounter": "symbol_error", "PortRcvErrors": "receive_errors",
             "PortRcvSwitchRelayErrors": "receive_switch_relay_errors",
             "PortXmitDiscards": "transmit_discards", "VL15Dropped": "vl15_dropped",
             "PortXmitConstraintErrors": "transmit_constraint_errors",
             "PortXmitWait": "transmit_wait", "LinkDownedCounter": "link_downed"}
    wide = {"PortXmitData": "transmit_data_bytes", "PortRcvData": "receive_data_bytes",
            "PortMultiCastXmitPkts": "multicast_transmit_packets"}
    fabric.count("leaf3", 3, **{name: 11 + i for i, name in enumerate(names)})
    fabric.sim.do(*(f'PerformanceSet "leaf3"[3] PortCountersExtended.{name}={(i + 1) * 10 ** 13}'
                    for i, name in enumerate(wide)))
    sm = fabric.manager(conf=COUNTERS + "[probe]\nhost_interval = off\n").start()
    [leaf] = sm.get("/v1/switches?peer=switch:leaf3")["switches"]
    labels = f'{{guid="{leaf["node_guid"]}",port="3"'

    def scrape():
        return sm.request("/metrics/ports").read().decode()

    until(lambda: scrape().count("waiting_ratio{") == scrape().count("uplink_info{") == 32)
    text = scrape()
    ours = dict(re.findall(rf"infiniband_switch_port_(\w+)_total{re.escape(labels)}}} (\d+)", text))
    assert len(ours) == 22
    for extended, series in ([], names), (["-x"], wide):
        shown = fabric.sim.tool("node01", "perfquery", *extended, str(leaf["lid"]), "3")
        for name, suffix in series.items():
            theirs = int(re.search(rf"{name}:\.+(\d+)", shown, re.I)[1])
            assert theirs and int(ours[suffix]) == pytest.approx(
                theirs * (4 if "Data" in name else 1), rel=1e-8)
    assert (f'infiniband_switch_uplink_info{labels},switch="leaf3",uplink="node14 mlx5_0",'
            f'uplink_guid="{fabric.topology.port_guid("node14")}"') in text
    assert f"infiniband_switch_port_rate_bytes_per_second{labels}}} 12500000000\n" in text
    fabric.pull("leaf3")
    until(lambda: labels not in scrape())
