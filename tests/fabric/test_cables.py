"""Links and switches as things to ask about; error counters and the report."""
import csv
import json
import re
import time
from datetime import datetime

import pytest
from harness import (FAST_COUNTERS, FAST_PROBES, NO_SWEEPS, PREFIX, brief, ibherald, until)
from simulation.topology import fat_tree


@pytest.fixture
def named(build):
    """leaf1 has a vendor's name, and the two spines share theirs."""
    t = fat_tree(4, 4, 2, spare=2)
    t.nodes["leaf1"].description = "MF0;leaf1:MQM8700/U1"
    t.nodes["spine0"].description = t.nodes["spine1"].description = "Quantum, Mellanox"
    return build(t)


def test_links_and_switches_say_what_is_down_and_what_is_unknown(fabric, sm):
    links = sm.get("/v1/links")["links"]
    assert len(links) == 24 and {(k["state"], k["width"], k["speed"]) for k in links} == {
        ("up", "4x", "EDR")}
    assert b"ibherald_link_down{" not in sm.request("/metrics").read()
    fabric.pull("leaf1", 5)
    fabric.pull("node09")
    fabric.pull("leaf3")
    sm.events.expect_any_order("link.down leaf1 spine0", "port.down node09 link_down",
                               "switch.down leaf3", "port.down node12 unreachable",
                               "port.down node13 unreachable", "port.down node14 unreachable",
                               "port.down node15 unreachable")
    until(lambda: len(sm.problems()) == 8)
    assert (sm.link("leaf1:5")["reason"], sm.link("leaf3:5")["reason"]) == ("link_down",
                                                                            "unreachable")
    assert len(sm.cli("links", "--problems").stdout.splitlines()) == 1 + 8
    assert sm.cli("switches", "--problems").stdout.splitlines()[1].startswith("leaf3")
    assert "ibherald links --problems" in sm.cli("status").stdout
    metrics = sm.request("/metrics").read().decode()
    series = sorted(re.findall(r"ibherald_(?:link|switch)_down\{.*", metrics), reverse=True)
    assert len(series) == 2 and 'switch="leaf3"' in series[0]
    assert 'switch_port="2",switch="spine0",peer="leaf1",peer_port="5"' in series[1]
    fabric.pull("node00")
    sm.events.through("view.lost isolated")
    for route in "links", "switches":
        until(lambda: {e["state"] for e in sm.get(f"/v1/{route}")[route]} == {"down", "unknown"})


def test_stream_has_links_and_switches_only_when_asked(fabric, sm):
    plain, full = sm.stream("state=live"), sm.stream("state=live&with=links,switches")
    assert {f["type"] for f in plain.through("synced")} == {"hello", "state", "synced"}
    types = [f["type"] for f in full.through("synced")]
    assert (types.count("link"), types.count("switch")) == (24, 6)
    fabric.pull("leaf1", 5)
    while (frame := full.frame())["type"] != "link" or frame["state"] != "down":
        pass
    assert (frame["port"]["name"], frame["port"]["num"]) == ("leaf1", 5)
    sm.stop()
    assert not {"link", "switch"} & {f["type"] for f in plain.rest()}


def test_switch_and_cable_are_targets_in_every_spelling(named):
    sm = named.manager().start()
    [leaf] = sm.get("/v1/switches?peer=switch:leaf1")["switches"]
    watch = named.run(PREFIX / "bin/ibherald", "watch", "--json", "-s", sm.address, "leaf1:2")
    watch.through("synced")
    for cable in ["node09"], ["leaf1", 6], ["node05"]:
        named.pull(*cable)
        sm.events.expect_types("link.down" if cable[1:] else "port.down")
    watch.expect("port.down node05 link_down")
    until(lambda: len(sm.journal()) == 4 and (sm.journal_dir / "state").exists())

    def logged(target, source):
        done = ibherald("log", "--json", target, *source)
        assert not done.stderr
        return [json.loads(line)["type"] for line in done.stdout.splitlines()][1:]

    for source in ["--server", sm.address], ["--state-dir", sm.state_dir]:
        for name in "LEAF1", leaf["name"], leaf["node_guid"], str(leaf["lid"]):
            assert logged(name, source) == ["link.down", "port.down"]
            assert logged(f"{name}:2", source) == ["port.down"]
        assert logged("Quantum, Mellanox:2", source) == ["link.down"]
    assert len(sm.cli("switches", "Quantum, Mellanox").stdout.splitlines()) == 1 + 2
    assert len(sm.cli("ports", "leaf1").stdout.splitlines()) == 1 + 4
    assert "known as leaf9:1" in sm.cli("links", "leaf9:1").stderr


@pytest.mark.parametrize("role", ["master", "beside perfmgr", "observer"])
def test_errors_name_the_cable_the_end_and_the_counter(fabric, role):
    fabric.count("node06", 1, SymbolErrorCounter=60000)
    if role == "observer":
        fabric.stock_opensm("node00", NO_SWEEPS)
        sm = fabric.observer("node08", conf=FAST_COUNTERS).start("observer")
    else:
        perfmgr = ["perfmgr TRUE", "perfmgr_sweep_time_s 1"] * (role != "master")
        sm = fabric.manager(conf=FAST_COUNTERS, opensm=perfmgr).start()
    sm.await_counters()
    fabric.count("leaf2", 1, PortXmitDiscards=9000, PortRcvRemotePhysicalErrors=9000)
    for node, port, end in ("node05", 1, "port"), ("leaf1", 2, "peer"):
        fabric.count(node, port, SymbolErrorCounter=5000)
        errors, clean = sm.events.expect("link.errors node05 leaf1", "link.clean node05 leaf1")
        assert (errors["counter"], errors["count"], errors["seen_at"]) == (
            "SymbolErrorCounter", 5000, end)
    assert sm.link("leaf1:2")["counters"]["port"]["SymbolErrorCounter"] == 5000
    sm.finish(sweep=False)


@pytest.mark.parametrize("counters, kind", [({"SymbolErrorCounter": 5000}, "link.errors"),
                                            ({"LinkDownedCounter": 3}, "check.worn")])
def test_time_between_two_readings_of_a_bad_counter_is_unknown(fabric, counters, kind):
    sm = fabric.manager(conf="[counters]\ninterval = 1s\n").start()
    until(lambda: sm.why("node05")["verdict"] == "healthy")
    sm.await_counters()
    fabric.count("leaf1", 2, **counters)
    happened = time.time()
    [fault] = until(lambda: [found for found in sm.why("node05")["faults"] if "event" in found])
    assert fault["type"] == kind
    assert datetime.fromisoformat(fault["from"]).timestamp() < happened + 0.01
    answer = sm.why("node05", "--since", fault["from"], "--until", fault["from"])
    assert answer["verdict"] == "unknown" and "may have begun by then" in str(answer["unchecked"])


def test_errors_just_after_a_cable_was_cleared_are_in_the_report(fabric):
    sm = fabric.manager(conf="[counters]\ninterval = 2s\n").start()
    until(lambda: sm.why("node05")["verdict"] == "healthy")
    fabric.count("leaf1", 2, SymbolErrorCounter=5000)
    sm.events.expect("link.errors node05 leaf1")
    sm.cli("forget", "leaf1:2")
    fabric.count("leaf1", 2, SymbolErrorCounter=10000)
    sm.events.through("link.errors node05 leaf1")
    until(lambda: [cable["problems"] for cable in
                   json.loads(sm.cli("report", "--json").stdout)["cables"]] == [["errors"]])


def test_saturated_alarm_lasts_through_a_kill_until_the_counter_is_cleared(fabric):
    sm = fabric.manager(conf=FAST_COUNTERS).start()
    sm.await_counters()
    fabric.saturate("spine0", 2)
    [alarm] = sm.events.expect("link.errors leaf1 spine0")
    until(lambda: len(sm.journal()) == 2)
    sm.kill()
    sm.start()
    sm.await_status(lambda s: s["counters"]["reads"] > 1000)
    assert sm.problems() == {("leaf1", "spine0"): ["errors"]}
    assert "saturated: SymbolErrorCounter at spine0 port 2" in sm.cli("links", "leaf1:5").stdout
    metrics = sm.request("/metrics").read().decode()
    assert re.findall(r"ibherald_link_(\w+)\{", metrics) == ["errors", "saturated"]
    fabric.count("spine0", 2, SymbolErrorCounter=0)
    told = sm.stream(f"after={alarm['id']}").through("link.clean leaf1 spine0")
    assert "link.errors" not in [event["type"] for event in told]


def test_limits_can_be_set_and_counters_turned_off(fabric):
    sm = fabric.manager(conf=FAST_COUNTERS + "SymbolErrorCounter = off\nportrcverrors = 2/10m\n")
    sm.start().await_counters()
    fabric.count("node05", 1, SymbolErrorCounter=5000)
    fabric.count("node06", 1, PortRcvErrors=3)
    sm.events.expect("link.errors node06 leaf1")
    sm.configure("[counters]\ninterval = off\n")
    reads = sm.await_status(lambda s: not s["counters"]["interval_ms"])["counters"]["reads"]
    sm.await_probes(16)
    assert sm.status()["counters"]["reads"] == reads
    for line in "SymbolErrorCounter = 120", "SymbolErrorCounter = 1/1ms", "interval = 10":
        sm.configure(f"[counters]\n{line}\n")
        assert line.split()[0] in ibherald("check-config", sm.conf_file, status=1).stderr


def test_repeat_offenders_are_told_and_ranked(build):
    t = fat_tree(4, 4, 2)
    t.nodes["node05"].description = "=cmd|' /C calc'!A0"
    fabric = build(t)
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    for cable in [["node05"]] * 3 + [["leaf2", 5]]:
        for act in fabric.pull, fabric.plug:
            act(*cable)
            while sm.events.frame()["type"] == "link.unreliable":
                pass
    until(lambda: list(sm.problems().values()) == [["unreliable"]])
    sm.events = sm.stream()
    sm.events.through("synced")
    fabric.crash("node09")
    sm.events.expect("host.down node09")
    fabric.pull("node09")
    fabric.pull("leaf3")
    sm.events.expect_any_order("port.down node09 link_down", "switch.down leaf3",
                               "port.down node12 unreachable", "port.down node13 unreachable",
                               "port.down node14 unreachable", "port.down node15 unreachable")
    until(lambda: sm.journal()[-1] == sm.events.raw[-1])
    for source in ["--server", sm.address], ["--state-dir", sm.state_dir]:
        def report(*args):
            return ibherald("report", "--since", "30d", *source, *args).stdout

        answer = json.loads(report("--json"))
        assert [(c["peer"]["name"], c["outages"]) for c in answer["cables"]] == [
            ("leaf1", 3), ("spine0", 1)]
        assert 0 < answer["cables"][0]["seconds_down"] < answer["seconds_covered"] < 600
        [row] = csv.DictReader(report("--csv", "--top", "1").splitlines())
        assert (row["name"], row["outages"]) == ("'=cmd|' /C calc'!A0", "3")
        assert report().splitlines()[-1].endswith("of those 30 days (0%).")


def test_notices_do_not_push_faults_out_of_the_journal(fabric):
    sm = fabric.manager(main="journal_size = 64K").start()
    fabric.pull("node05")
    [down] = sm.events.take(1)
    for n in range(1, 16):
        if n != 5:
            fabric.send_traps(f"node{n:02}", sm, 257, count=10)
    fabric.plug("node05")
    sm.events.expect("port.up node05")
    until(lambda: sm.journal()[-1] == sm.events.raw[-1])
    sm.stop()
    assert int(json.loads(sm.journal()[-1])["id"].split(":")[1]) > 140
    assert len(b"".join(sm.journal())) <= 65536
    assert "missing" not in ibherald("log", "--state-dir", sm.state_dir).stdout
    sm.start()
    assert json.loads(sm.cli("report", "--json").stdout)["cables"][0]["outages"] == 1
    # Only a subscriber that takes notices has missed anything.
    assert list(map(brief, sm.stream(f"after={down['id']}").through("synced"))) == [
        "hello", "port.up node05", "sm.stopped", "sm.master", "synced"]
    assert "gap" in map(brief, sm.stream(f"type=*&after={down['id']}").through("synced"))


def test_mixed_speeds_raise_nothing(build):
    t = fat_tree(1, 2, 0, spare=4)
    for n, rate in enumerate(["4xQDR", "4xFDR10", "4xFDR", "2xHDR"]):
        t.host(f"odd{n}", "leaf0", rate=rate)
    sm = build(t).manager().start()
    sm.sweep()
    assert not sm.problems()
    sm.finish()
