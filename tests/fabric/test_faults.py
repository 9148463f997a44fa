"""One test for each kind of fabric fault: these events, and no others."""
import os
import signal
from pathlib import Path

import pytest
from harness import NO_COUNTERS, NO_SWEEPS, brief, freeze, until
from simulation.topology import Topology, fat_tree

LEAF1 = [f"node{n:02}" for n in range(4, 8)]


def test_pulled_cable_is_named_without_a_sweep(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    lid = sm.ports()["node05"]["lid"]
    fabric.pull("node05")
    [down] = sm.events.expect("port.down node05 link_down")
    nodes = fabric.topology.nodes
    assert down["evidence"] == ["trap_128", "port_info"]
    assert down["sm"] == sm.guid
    assert down["port"] == {
        "guid": fabric.topology.port_guid("node05"), "lid": lid, "lmc": 0, "num": 1,
        "gid": f"fe80::2:c903:0:{nodes['node05'].guid % 65536 + 1:x}",
        "node_guid": f"0x{nodes['node05'].guid:016x}", "name": "node05 mlx5_0", "host": "node05"}
    assert down["peer"] == {"node_guid": fabric.topology.port_guid("leaf1"), "num": 2,
                            "name": "leaf1"}
    assert down["text"] == "node05 mlx5_0 port 1 is down: no link to leaf1 port 2"
    assert sm.sweeps() == 1
    sm.finish()


def test_pulled_replugged_and_pulled_again(fabric, sm):
    for _ in range(2):
        fabric.pull("node05")
        sm.events.expect("port.down node05 link_down")
        fabric.plug("node05")
        sm.events.expect("port.up node05")
    sm.finish()


def test_leaf_dies_and_returns(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    fabric.pull("leaf1")
    [switch] = sm.events.expect("switch.down leaf1")
    ports = sm.events.expect(*(f"port.down {n} unreachable" for n in LEAF1))
    assert {p["cause"] for p in ports} == {switch["id"]} == {sm.ports()["node04"]["cause"]}
    assert sm.sweeps() == 1
    sm.sweep()
    fabric.plug("leaf1")
    sm.sweep()
    sm.events.expect("switch.up leaf1")
    sm.events.expect_any_order(*(f"port.up {n}" for n in LEAF1))
    sm.finish()


def test_spine_dies_and_takes_no_port_with_it(fabric, sm):
    fabric.pull("spine0")
    sm.events.expect("switch.down spine0")
    fabric.plug("spine0")
    sm.events.expect("switch.up spine0")
    sm.finish()


@pytest.mark.parametrize("leaf", ["leaf0", "leaf1"])
def test_one_uplink_fails_on_the_probes_own_route(fabric, leaf):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    fabric.pull(leaf, 5)
    sm.events.expect(f"link.down {leaf} spine0")
    sm.sweep()
    fabric.pull("node05")
    [down] = sm.events.expect("port.down node05 link_down")
    assert "port_info" in down["evidence"]
    fabric.plug(leaf, 5)
    sm.sweep()
    sm.events.expect(f"link.up {leaf} spine0")
    sm.finish()


def test_uplinks_fail_one_after_the_other(fabric, sm):
    fabric.pull("leaf1", 5)
    sm.events.expect("link.down leaf1 spine0")
    sm.sweep()
    fabric.pull("leaf1", 6)
    sm.events.expect("switch.down leaf1", *(f"port.down {n} unreachable" for n in LEAF1))
    fabric.plug("leaf1", 5)
    sm.events.expect("switch.up leaf1")
    sm.events.expect_any_order("link.up leaf1 spine0", *(f"port.up {n}" for n in LEAF1))
    # The other uplink may still be training, and was never told as down.
    fabric.plug("leaf1", 6)
    sm.finish()


def test_cable_bounces_between_two_looks(fabric, sm):
    for node in LEAF1:
        freeze(sm.process)
        fabric.sim.do(f'Unlink "{node}"', f'ReLink "{node}"')
        sm.process.send_signal(signal.SIGCONT)
        sm.events.expect(f"port.down {node} link_down", f"port.up {node}")
    sm.finish()


def test_own_cable_is_pulled(fabric, sm):
    fabric.pull("node00")
    _, lost = sm.events.expect("sm.isolated", "view.lost isolated")
    assert (lost["ports"], lost["hosts"]) == (15, 15)
    sm.process.send_signal(signal.SIGHUP)
    sm.await_log("SM port is down")
    assert set(sm.states().values()) == {"unknown"}
    fabric.pull("node09")
    fabric.plug("node00")
    sm.sweep()
    sm.events.expect("sm.master", "port.down node09 link_down", "view.restored")
    assert [n for n, state in sm.states().items() if state != "up"] == ["node09"]
    sm.finish()


def test_flapping_port_is_held_down_and_hides_no_neighbour(fabric):
    sm = fabric.manager(opensm=["sweep_interval 0"]).start()
    for _ in range(4):
        fabric.pull("node05")
        sm.events.expect("port.down node05 link_down")
        fabric.plug("node05")
        sm.events.expect("port.up node05")
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down", "link.flapping node05 leaf1")
    # From here on OpenSM drops this switch's traps, and makes no sweep unless asked.
    fabric.sim.do(*['ReLink "node05"', 'Unlink "node05"'] * 10, 'ReLink "node05"')
    sm.sweep()
    goal = sm.status()["probes"]["link"] + 30
    sm.await_status(lambda s: s["probes"]["link"] > goal)
    sweeps = sm.sweeps()
    fabric.pull("node06")
    [neighbour] = sm.events.expect("port.down node06 link_down")
    assert "port_info" in neighbour["evidence"] and sm.sweeps() == sweeps
    assert sm.states()["node05"] == "down"
    sm.events.expect("link.stable node05 leaf1", "port.up node05")
    sm.finish()


def test_flaps_faster_than_any_look(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    freeze(sm.process)
    fabric.sim.do(*['Unlink "node05"', 'ReLink "node05"'] * 15)
    sm.process.send_signal(signal.SIGCONT)
    sm.events.expect("port.down node05 link_down", "link.flapping node05 leaf1")
    sm.finish()


def test_reboot_with_three_resets_is_not_flapping(fabric, sm):
    for _ in range(4):
        fabric.pull("node05")
        sm.events.expect("port.down node05 link_down")
        fabric.plug("node05")
        sm.events.expect("port.up node05")
    sm.finish()


def test_port_stops_answering_and_delays_no_other(fabric):
    sm = fabric.manager(conf="[probe]\nhost_interval = off").start()
    fabric.lose("node05", 100)
    sm.sweep()
    sm.events.expect("port.down node05 not_responding")
    fabric.pull("node06")
    sm.events.expect("port.down node06 link_down")
    fabric.revive("node05")
    sm.sweep()
    sm.events.expect("port.up node05")
    sm.finish()


@pytest.mark.parametrize("percent", [10, 30])
def test_lost_probes_take_nothing_down(fabric, percent):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    # PortInfo only, so that requests are lost and traps are not.
    fabric.sim.do(f'Error "leaf1" {percent} 0x15', f'Error "spine0" {percent} 0x15')
    for node in LEAF1:
        fabric.pull(node)
        sm.events.expect(f"port.down {node} link_down")
    fabric.revive("leaf1", "spine0")
    sm.finish()


def test_what_a_lossy_sweep_drops_has_not_lost_its_link(fabric):
    """OpenSM resets the links of whatever did not answer it, which is no failure of a cable."""
    sm = fabric.manager(conf=NO_COUNTERS).start()
    fabric.lose("leaf1", 30)
    fabric.lose("node09", 30)
    for _ in range(5):
        sm.sweep()
    assert "SM class trap 65" in sm.log() or "Removed port" in sm.log()
    fabric.revive("leaf1", "node09")
    sm.sweep()
    sm.await_status(lambda s: s["ports"]["up"] == 16 and not s["view_lost"])
    sm.stop()
    for event in sm.events.rest()[:-1]:
        assert event["type"] in ("port.up", "view.lost", "view.restored") \
            or event.get("reason") == "not_responding", event


def test_own_switch_stops_answering(fabric, sm):
    fabric.lose("leaf0", 100)
    sm.sweep()
    sm.events.expect("view.lost switch_not_responding")
    assert [n for n, state in sm.states().items() if state != "unknown"] == ["node00"]
    fabric.revive("leaf0")
    sm.sweep()
    sm.events.expect("view.restored")
    sm.finish()


def narrow(fabric, width):
    """The port of node01 on leaf0, which is one hop from the SM."""
    fabric.sim.tool("node00", "ibportstate", "-D", "0,1", "2", "width", str(width))


def test_link_comes_back_narrower(fabric):
    sm = fabric.manager(opensm=["force_link_width 0"]).start()
    # The code for 2x is 16, higher than 4x's 2.
    narrow(fabric, 16)
    sm.sweep()
    [event] = sm.events.expect("link.degraded node01 leaf0")
    assert (event["before"], event["after"]) == ({"width": "4x", "speed": "EDR"},
                                                 {"width": "2x", "speed": "EDR"})
    assert "degraded: 2x, could be 4x" in sm.cli("links", "--problems").stdout
    sm.stop()
    sm.start()
    assert sm.problems() == {("node01 mlx5_0", "leaf0"): ["degraded"]}
    narrow(fabric, 2)
    sm.sweep()
    sm.events.expect("link.restored node01 leaf0")
    sm.finish()


def test_link_comes_back_slower(fabric):
    sm = fabric.manager(opensm=["force_link_speed_ext 0"]).start()
    fabric.sim.tool("node00", "ibportstate", "-D", "0,1", "5", "espeed", "1")
    sm.sweep()
    [event] = sm.events.expect("link.degraded leaf0 spine0")
    assert (event["before"]["speed"], event["after"]["speed"]) == ("EDR", "FDR")
    sm.finish()


def test_link_that_was_always_narrow_is_no_event(build):
    t = fat_tree(1, 2, 0, spare=1)
    t.host("thin", "leaf0", rate="2xHDR")
    fabric = build(t)
    sm = fabric.manager().start()
    fabric.pull("thin")
    sm.events.expect("port.down thin link_down")
    fabric.plug("thin")
    sm.events.expect("port.up thin")
    sm.finish()


def test_link_that_stays_in_init_is_not_up(fabric):
    sm = fabric.manager(conf="[probe]\nhost_interval = off").start()
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    fabric.lose("node05", 100)
    fabric.plug("node05")
    sm.sweep()
    assert sm.states()["node05"] == "down"
    sm.finish()


def test_trap_from_a_switch_that_is_not_known_yet(build):
    t = Topology()
    t.switch("edge", 4)
    t.host("node00", "edge")
    t.switch("new", 4)
    t.host("late", "new")
    fabric = build(t)
    sm = fabric.manager().start()
    fabric.sim.do('Link "edge"[2] "new"[2]', 'Unlink "late"', 'ReLink "late"')
    sm.events.expect("switch.up new", "port.up late")
    sm.finish()


def test_without_a_prober_sweeps_tell_it(fabric, sm):
    os.kill(until(lambda: sm.helper("prober")), signal.SIGSTOP)
    fabric.pull("leaf1")
    events = sm.events.take(5)
    assert list(map(brief, events)) == ["switch.down leaf1",
                                        *(f"port.down {n} unreachable" for n in LEAF1)]
    assert events[0]["evidence"] == ["sweep"]
    sm.finish()


def test_one_bounce_among_newcomers_is_not_flapping(build):
    fabric = build(fat_tree(1, 16, 0))
    newcomers = [f"node{n:02}" for n in range(2, 16)]
    for node in newcomers:
        fabric.pull(node)
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    fabric.pull("node01")
    sm.events.expect("port.down node01 link_down")
    for node in "node01", *newcomers:
        fabric.plug(node)
    goal = sm.status()["probes"]["link"] + 100
    sm.await_status(lambda s: s["probes"]["link"] >= goal)
    sm.sweep()
    sm.events.expect_any_order(*(f"port.up {node}" for node in ["node01", *newcomers]))
    sm.finish()


def test_pull_is_told_while_opensm_routes(fabric, tmp_path):
    """OpenSM reads its routes from a pipe, and holds its lock for as long as that takes."""
    routes = tmp_path / "routes"
    sm = fabric.manager(opensm=["routing_engine file", f"lfts_file {routes}"]).start()
    os.mkfifo(routes)
    sm.process.send_signal(signal.SIGHUP)
    until(lambda: any("wait_for_partner" in (task / "wchan").read_text()
                      for task in Path(f"/proc/{sm.process.pid}/task").iterdir()))
    for node in "node05", "node06":
        fabric.pull(node)
        assert sm.events.expect(f"port.down {node} link_down")[0]["evidence"] == ["port_info"]
    writer = os.open(routes, os.O_WRONLY)
    routes.unlink()
    os.close(writer)
    sm.finish()


def test_new_adapter_supersedes_the_one_whose_port_it_takes(build):
    t = fat_tree(4, 4, 2)
    t.host("spare")
    fabric = build(t)
    sm = fabric.manager().start()
    fabric.pull("node06")
    sm.events.expect("port.down node06 link_down")
    fabric.sim.do('Link "spare"[1] "leaf1"[3]')
    sm.events.expect("port.up spare")
    [forgotten] = sm.events.take(1)
    assert (forgotten["type"], forgotten["reason"]) == ("port.forgotten", "replaced")
    assert "a new adapter has taken its place" in forgotten["text"]
    until(lambda: "node06" not in sm.states())
    sm.finish()
