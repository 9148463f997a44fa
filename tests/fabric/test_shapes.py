"""The shapes that real fabrics, and the names on them, come in."""
import json
import os
import random
import re
from pathlib import Path

import pytest
from harness import NO_SWEEPS, brief, until
from simulation.topology import Topology, fat_tree


def edge(ports=24):
    t = Topology()
    t.switch("edge", ports)
    t.host("node00", "edge")
    return t


def by_guid(sm):
    return {p["guid"]: p for p in sm.get("/v1/ports")["ports"]}


def test_two_ports_and_several_adapters(build):
    t = edge()
    t.host("dual", "edge", ports=2)
    t.cable("dual", "edge")
    t.host("half", "edge", ports=2)
    t.host("dual-b", "edge", description="dual mlx5_1")
    fabric = build(t)
    sm = fabric.manager().start()
    assert len(sm.get("/v1/ports?host=dual")["ports"]) == 3
    assert len(sm.get("/v1/ports?host=half")["ports"]) == 1
    sm.stream().expect("hello", "synced")
    fabric.pull("dual", 2)
    [down] = sm.events.expect("port.down dual link_down")
    assert (down["port"]["guid"], down["port"]["num"]) == (t.port_guid("dual", 2), 2)
    assert down["peer"]["num"] == 3
    sm.finish()


def test_lmc_and_another_subnet_prefix(fabric):
    sm = fabric.manager(opensm=["lmc 2", "subnet_prefix 0xfec0000000000007"]).start()
    port = sm.ports()["node05"]
    assert port["lmc"] == 2 and port["gid"].startswith("fec0::7:")
    streams = [sm.stream(q) for q in (f"lid={port['lid'] + 3}", f"gid={port['gid']}")]
    for stream in streams:
        stream.through("synced")
    fabric.pull("node06")
    sm.events.expect("port.down node06 link_down")
    fabric.pull("node05")
    for stream in streams:
        stream.expect("port.down node05 link_down")


def test_lid_changes_and_is_reused(fabric, sm):

    lid = sm.ports()["node05"]["lid"]
    fabric.pull("node05")
    [down] = sm.events.expect("port.down node05 link_down")
    sm.stop()
    (sm.folder / "guid2lid").write_text(
        f"{fabric.topology.port_guid('node06')} 0x{lid:04x} 0x{lid:04x}\n\n")
    sm.start()
    assert sm.ports()["node06"]["lid"] == lid
    [changed] = until(lambda: [e for e in map(json.loads, sm.journal())
                               if e["type"] == "address.changed"])
    assert changed["port"]["lid"] == lid != changed["before"]["lid"]
    assert "\nnode06 mlx5_0 port 1 is up" in sm.cli("why", lid).stdout
    assert "\nnode05 mlx5_0 port 1 was down" in sm.cli("why", lid, "--at", down["time"]).stdout
    sm.finish()


def test_cable_moves_to_another_switch_port(fabric, sm):
    fabric.sim.do('Unlink "node05"', 'Link "node05"[1] "leaf2"[7]')
    down, up, moved = sm.events.expect("port.down node05 link_down", "port.up node05",
                                       "link.moved node05 leaf2")
    assert (moved["before"], moved["peer"]) == (down["peer"], up["peer"])
    assert (down["peer"]["name"], up["peer"]["name"], up["peer"]["num"]) == ("leaf1", "leaf2", 7)
    fabric.pull("node05")
    assert sm.events.expect("port.down node05 link_down")[0]["peer"] == up["peer"]
    sm.finish()


def test_adapter_is_replaced(build):
    t = edge()
    t.host("old", "edge", description="node01 mlx5_0")
    t.host("new", description="node01 mlx5_0")
    fabric = build(t)
    sm = fabric.manager().start()
    fabric.sim.do('Unlink "old"', 'Link "new"[1] "edge"[2]')
    told = sm.events.expect("port.down node01 link_down", "port.up node01",
                            "port.forgotten node01")
    assert [e["port"]["guid"] for e in told] == [t.port_guid(n) for n in ("old", "new", "old")]
    sm.finish()


def test_host_names_itself_after_boot_and_keeps_its_name_through_the_next(build):
    """ibsim cannot rename a node, so another with the same GUIDs takes its place."""
    t = edge()
    t.host("booting", "edge", description="MT4123 ConnectX6   Mellanox Technologies",
           rate="4xQDR")
    t.host("booted", description="oss7 mlx5_0")
    fabric = build(t)
    sm = fabric.manager().start()
    guid = t.port_guid("booting")
    fabric.sim.do(f'Guid "booted" {t.nodes["booting"].guid:#x}', f'Guid "booted"[1] {guid}')
    assert "host" not in by_guid(sm)[guid]
    for gone, come in ("booting", "booted"), ("booted", "booting"):
        fabric.pull(gone)
        sm.events.expect_types("port.down")
        sm.sweep()
        fabric.sim.do(f'Link "{come}"[1] "edge"[2]')
        [up] = sm.events.expect("port.up oss7")
        assert up["port"]["name"] == t.nodes[come].description
    sm.finish()


def test_host_renames_itself_without_a_sweep(build):
    """ibsim has no command for it, so the name is changed in its memory."""
    t = edge()
    t.host("booting", "edge", description="localhost mlx5_0")
    fabric = build(t)
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    changes = sm.stream("type=address.changed")
    changes.through("synced")
    process = Path(f"/proc/{fabric.sim.process.pid}")
    with open(process / "mem", "r+b", buffering=0) as memory:
        for span in re.findall(r"^(\w+)-(\w+) rw", (process / "maps").read_text(), re.M):
            start, end = (int(address, 16) for address in span)
            content = os.pread(memory.fileno(), end - start, start)
            for found in re.finditer(b"localhost mlx", content):
                os.pwrite(memory.fileno(), b"storage42", start + found.start())
    fabric.send_traps("booting", sm, 144, bytes.fromhex("0000 0003 0001 00000000 0001"))
    [event] = changes.expect("address.changed storage42")
    assert event["before"]["name"] == "localhost mlx5_0" and sm.sweeps() == 1
    assert sm.states()["storage42"] == "up"


def test_router_and_aggregation_node(build):
    t = edge()
    t.add("Rt", "gate", 1, "gate router")
    t.cable("gate", "edge")
    t.host("sharp", "edge", description="Mellanox Technologies Aggregation Node")
    fabric = build(t)
    sm = fabric.manager().start()
    assert "host" not in by_guid(sm)[t.port_guid("sharp")]
    fabric.pull("gate")
    sm.events.expect("port.down gate link_down")
    fabric.plug("gate")
    sm.events.expect("port.up gate")
    sm.finish()


def test_manager_runs_on_a_switch(fabric):
    sm = fabric.manager("leaf0", opensm=NO_SWEEPS).start()
    assert list(sm.states().values()) == ["up"] * 16
    for node in "node01", "node09":
        fabric.pull(node)
        sm.events.expect(f"port.down {node} link_down")
    fabric.pull("spine1")
    sm.events.expect("switch.down spine1")
    sm.finish()


def test_descriptions_give_hosts_and_the_name_map_wins(build, tmp_path):
    hosts = {"node179 HCA-1": "node179", "cache-02 mlx5_1 ": "cache-02",
             "B11-P1-STORE-02 mlx5_1": "B11-P1-STORE-02", "localhost HCA-6": None,
             "gpu7.example.org mlx5_0": "gpu7.example.org",
             "MT4123 ConnectX6   Mellanox Technologies": None,
             "MT23108 InfiniHost Mellanox Technologies": None}
    t = edge()
    for n, description in enumerate(list(hosts) * 2):
        t.host(f"h{n}", "edge", description=description)
    t.host("mapped", "edge", description="wrong mlx5_0")
    (tmp_path / "map").write_text(f'0x{t.nodes["mapped"].guid:016x} "oss7  MT4119 ConnectX5"\n')
    sm = build(t).manager(opensm=[f"node_name_map_name {tmp_path}/map"]).start()
    ports = by_guid(sm)
    assert [ports[t.port_guid(f"h{n}")].get("host") for n in range(14)] == list(hosts.values()) * 2
    assert ports[t.port_guid("mapped")]["host"] == "oss7"
    for pattern in "gpu7", "GPU7.example.org", "b11-p1-*", "gpu?":
        assert len(sm.get(f"/v1/ports?host={pattern}")["ports"]) == 2


def test_hostile_names_stay_text(build, tmp_path):
    t = edge()
    descriptions = ["%n%s%n %x", "a\\b \x1b[2J\x07", "\udcff\udcfe\udcc3( x", "$(id);`id`'",
                    "x" * 64]
    for n, description in enumerate(descriptions + ["mapped"]):
        t.host(f"h{n}", "edge", description=description)
    (tmp_path / "map").write_bytes(b"0x%016x q\xc3\xa9\xff\x1b]0;\xe2\x80\xae\\%%n\n"
                                   % t.nodes["h5"].guid)
    fabric = build(t)
    sm = fabric.manager(opensm=[f"node_name_map_name {tmp_path}/map"]).start()
    names = []
    for n in range(6):
        fabric.pull(f"h{n}")
        [event] = sm.events.take(1)
        sm.await_log(event["text"])
        names.append(event["port"]["name"])
    assert names[0] == "%n%s%n %x" and names[3] == "$(id);`id`'" and names[5] == "qé??]0;?\\%n"
    assert names[4].startswith("x" * 60)
    ours = "".join(line for line in sm.log().split("\n") if "ibherald:" in line)
    shown = sm.cli("ports").stdout + sm.cli("log").stdout + sm.request("/metrics").read().decode()
    assert not re.search("[\x00-\x09\x0b-\x1f\u202e\ufffd]", ours + shown)


def reachable(topology, pulled):
    found, frontier = {"node00"}, ["node00"]
    while frontier:
        name = frontier.pop()
        for num, (far, far_num, _) in topology.nodes[name].cables.items():
            if far not in found and not {(name, num), (far, far_num)} & pulled:
                found.add(far)
                frontier.append(far)
    return found


@pytest.mark.parametrize("seed", range(3))
def test_random_faults(build, seed):
    t = fat_tree(5, 3, 3)
    fabric = build(t)
    sm = fabric.manager(opensm=["sweep_interval 1"]).start()
    rng = random.Random(seed)
    cables = [(name, num) for name, node in t.nodes.items() if name.startswith("leaf")
              for num in node.cables if (name, num) != ("leaf0", 1)]
    # Each cable fails at most twice, so none is flapping.
    moves = rng.sample(cables * 3, 45)
    pulled, ever_lost = set(), set()
    for cable in moves:
        (fabric.plug if cable in pulled else fabric.pull)(*cable)
        pulled ^= {cable}
        # A cable just plugged in carries nothing until a sweep has set it up.
        if cable not in pulled or rng.random() < 0.2:
            sm.sweep()
        # OpenSM logs a sweep before it reports it, and the next fault must not overtake that.
        if cable not in pulled:
            sm.sweep()
        ever_lost |= set(t.nodes) - reachable(t, pulled)
    sm.sweep()
    alive = reachable(t, pulled)
    wanted = {n: "up" if n in alive else "down" for n in t.nodes if n.startswith("node")}
    beyond_cut = {n for n, port in sm.ports().items() if port["reason"] == "cut_off"}
    assert not beyond_cut & alive and (not beyond_cut or 2 * len(beyond_cut) > len(wanted))
    wanted = {n: state for n, state in wanted.items() if n not in beyond_cut}
    until(lambda: wanted.items() <= sm.states().items(), wanted)
    sm.stop()
    last = {}
    for event in sm.events.rest()[:-1]:
        kind, direction = event["type"].split(".")
        if kind == "view":
            continue
        subject = tuple(brief(event).split()[1:3 if kind == "link" else 2])
        assert {last.get(subject, "up"), direction} == {"up", "down"}, event
        assert kind == "link" or subject[0] in ever_lost, event
        last[subject] = direction
    assert {n: last.get((n,), "up") for n in wanted} == wanted
