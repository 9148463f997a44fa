"""Restarts, standbys and two hosts back to back."""
import signal
from datetime import datetime, timedelta

import pytest
from harness import FAST_PROBES, MASTER, NO_SWEEPS, QUICK_TAKEOVER, brief, freeze, until
from receivers import Tcp
from simulation.topology import Topology


def since(sm, cursor):
    """The events after a cursor, up to the present."""
    return [brief(e) for e in sm.stream(f"after={cursor}").through("synced")[1:-1]]


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_restart_tells_what_changed_and_nothing_else(fabric, sm, end):
    fabric.pull("node05")
    fabric.pull("node06")
    last = sm.events.expect("port.down node05 link_down", "port.down node06 link_down")[-1]
    until(lambda: (sm.journal_dir / "state").exists() and sm.journal()[-1] == sm.events.raw[-1])
    getattr(sm, end)()
    fabric.plug("node05")
    fabric.pull("node09")
    fabric.pull("leaf3")
    sm.start()
    told = since(sm, last["id"])
    assert told[:told.index("sm.master")] == (["sm.stopped"] if end == "stop" else [])
    assert sorted(told[told.index("sm.master") + 1:]) == sorted([
        "port.up node05", "port.down node09 link_down", "switch.down leaf3",
        *(f"port.down node{n} unreachable" for n in range(12, 16))])
    assert sm.ports()["node06"]["since"] == last["time"]
    sm.finish()


def test_standby_sees_the_whole_fabric(fabric):
    fabric.pull("node07")
    master = fabric.manager(opensm=MASTER).start()
    standby = fabric.manager("node08", conf=FAST_PROBES, opensm=NO_SWEEPS).start("standby")
    standby.await_hosts(15)
    standby.cli("status", "--check")
    fields = "guid", "gid", "lid", "lmc", "num", "node_guid", "name", "peer", "state"
    theirs, ours = ({name: [port[field] for field in fields] for name, port in sm.ports().items()}
                    for sm in (master, standby))
    assert ours == theirs
    fabric.pull("node05")
    standby.events.expect("port.down node05 link_down")
    fabric.pull("leaf1", 5)
    standby.events.expect("link.down leaf1 spine0")
    fabric.pull("leaf3")
    standby.events.expect("switch.down leaf3",
                          *(f"port.down node{n} unreachable" for n in range(12, 16)))
    fabric.plug("node07")
    fabric.sim.do('Link "node05"[1] "leaf2"[7]')
    master.sweep()
    ups = standby.events.expect_any_order("port.up node07", "port.up node05",
                                          "link.moved node05 leaf2")
    assert {(e["peer"]["name"], e["peer"]["num"]) for e in ups} == {("leaf1", 4), ("leaf2", 7)}
    standby.await_hosts()
    fabric.crash("node09")
    standby.events.expect("host.down node09")
    standby.finish(sweep=False)


def test_takeover_and_handback(fabric):
    first = fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node08", conf=FAST_PROBES,
                            opensm=["sm_priority 5", *QUICK_TAKEOVER]).start("standby")
    second.await_hosts()
    fabric.pull("node05")
    fabric.crash("node06")
    second.events.expect_any_order("port.down node05 link_down", "host.down node06")
    first.stop()
    fabric.pull("node09")
    second.events.expect_any_order("sm.master", "port.down node09 link_down")
    assert sorted(n for n, s in second.states().items() if s != "up") == ["node05", "node09"]
    assert second.states("host_state")["node06"] == "down"

    # A standby of higher priority would wait for a TrapRepress, which ibsim drops.
    # So the first comes back as the lower, and then the second steps down.
    first.opensm_lines.append("sm_priority 3")
    first.start("standby")
    assert first.states() == second.states()
    with open(second.folder / "opensm.conf", "a") as conf:
        conf.write("sm_priority 1\n")
    second.process.send_signal(signal.SIGHUP)
    second.events.expect("sm.standby")
    # Its first sweep ends early if it finds the other still handing over.
    first.process.send_signal(signal.SIGHUP)
    first.events.through("sm.master")
    assert first.states() == second.states()
    second.finish(sweep=False)


def test_masters_leaf_dies_and_a_standby_takes_over(fabric):
    fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node08", opensm=QUICK_TAKEOVER).start("standby")
    fabric.pull("leaf0")
    second.events.expect_any_order("sm.master", "switch.down leaf0",
                                   *(f"port.down node0{n} unreachable" for n in range(4)))
    assert not second.status()["view_lost"]
    second.finish()


def test_master_that_was_cut_off_calls_nothing_up_unread(fabric):
    first = fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node08", opensm=QUICK_TAKEOVER).start("standby")
    fabric.pull("node00")
    first.events.expect("sm.isolated", "view.lost isolated")
    second.events.through("sm.master")
    fabric.pull("node09")
    fabric.plug("node00")
    second.process.send_signal(signal.SIGHUP)
    second.events.through("port.up node00")
    goal = first.status()["probes"]["link"] + 10
    first.await_status(lambda s: s["probes"]["link"] >= goal)
    assert first.states()["node09"] != "up"


def test_standby_pushes_only_what_a_master_may_not_have(fabric):
    usual, always = Tcp().listen().serve(), Tcp().listen().serve()
    conf = f"[subscriber a]\nurl = {usual.url}\n[subscriber b]\nurl = {always.url}\nfrom = always"
    first = fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node08", conf=conf, opensm=NO_SWEEPS).start("standby")
    fabric.pull("node05")
    second.events.expect("port.down node05 link_down")
    # The master has to answer after that event, and is asked once a second.
    second.await_probes(40)
    first.stop()
    fabric.pull("node06")
    second.events.expect("port.down node06 link_down")
    [missing] = second.events.expect("sm.missing")
    assert missing["master"] == first.guid and missing["silent_ms"] >= 4000
    [fault] = [f for f in second.get("/v1/faults")["faults"] if f["type"] == "sm.missing"]
    earlier = datetime.fromisoformat(missing["time"]) - datetime.fromisoformat(fault["from"])
    assert earlier == timedelta(milliseconds=missing["silent_ms"])
    assert "no master" in second.cli("status", "--check", status=1).stdout
    fabric.pull("node07")
    rest = "port.down node06 link_down", "sm.missing", "port.down node07 link_down"
    usual.expect("sm.standby", *rest)
    always.expect("sm.standby", "port.down node05 link_down", *rest)
    first.start()
    usual.expect("sm.found")
    [whole] = [f for f in second.get(f"/v1/faults?since={fault['from']}")["faults"]
               if f["type"] == "sm.missing"]
    [asked] = second.why("node01", "--at", fault["from"])["faults"]
    assert (asked["from"], asked["until"]) == (whole["from"], whole["until"])


def test_frozen_opensm_leaves_an_observer(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    freeze(sm.process)
    try:
        fabric.pull("node05")
        sm.events.expect("port.down node05 link_down", "sm.observer", "sm.missing")
        fabric.pull("node06")
        sm.events.expect("port.down node06 link_down")
    finally:
        sm.process.send_signal(signal.SIGCONT)
    sm.events.expect("sm.master", "sm.found")
    sm.finish()


@pytest.fixture
def pair(build):
    t = Topology()
    t.host("left")
    t.host("right", "left")
    fabric = build(t)
    master = fabric.manager("left", conf=FAST_PROBES, opensm=MASTER).start()
    standby = fabric.manager("right", conf=FAST_PROBES).start("standby")
    master.await_hosts(2)
    standby.await_hosts(2)
    return fabric, master, standby


def test_back_to_back_cable_is_pulled(pair):
    fabric, master, standby = pair
    fabric.pull("left")
    _, down = master.events.expect("sm.isolated", "port.down right link_down")
    assert down["evidence"] == ["port_info"] and down["peer"]["name"] == "left mlx5_0"
    standby.events.expect("sm.isolated", "port.down left link_down")
    fabric.plug("left")
    master.process.send_signal(signal.SIGHUP)
    master.events.expect("sm.master", "port.up right")
    standby.events.expect("sm.standby", "port.up left")
    standby.finish(sweep=False)
    master.finish()


@pytest.mark.parametrize("crashed", ["left", "right"])
def test_back_to_back_host_crashes(pair, crashed):
    fabric, master, standby = pair
    survivor = standby if crashed == "left" else master
    fabric.crash(crashed)
    survivor.events.expect(f"host.down {crashed}")
    fabric.revive(crashed)
    survivor.events.expect(f"host.up {crashed}")
    survivor.finish(sweep=False)


def test_two_managers_share_one_file(build):
    """Each on its own fabric, as on a host with two ports."""
    managers = []
    for n in range(2):
        t = Topology()
        t.switch("edge", 4)
        for name in ("a", "b"):
            t.host(name, "edge")
        managers.append(build(t).manager("ab"[n]))
    first, second = managers
    second.conf_file, second.ip = first.conf_file, first.ip
    first.start()
    second.launch()
    second.await_log(f"listen = {first.ip}:7867")
    advice = [line.split("server: ")[1] for line in second.log().splitlines()
              if "server:     " in line]
    first.configure("\n".join(advice))
    second.port = 7867
    assert second.await_status(lambda s: s["role"] == "master")["sm"] == second.guid
    assert first.status()["sm"] == first.guid
    assert {p.name for p in first.state_dir.iterdir()} == {first.guid, second.guid}


@pytest.mark.slow
def test_standby_takes_over_from_a_master_that_hangs(fabric):
    first = fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node04", opensm=QUICK_TAKEOVER).start("standby")
    freeze(first.process)
    second.events.through("sm.missing")
    first.kill()
    second.events.through("sm.master")
