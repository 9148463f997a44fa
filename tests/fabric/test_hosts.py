"""Hosts that crash while their link stays up."""
import os
import signal

import pytest
from harness import FAST_PROBES, NO_COUNTERS, NO_SWEEPS, PREFIX, until
from simulation.topology import fat_tree

# Probes enough for several timeouts on sixteen hosts.
A_WHILE = 200
OTHERS = [f"node{n:02}" for n in range(1, 16)]


@pytest.fixture
def sm(fabric):
    manager = fabric.manager(conf=FAST_PROBES).start()
    manager.await_hosts()
    return manager


def test_crash_with_the_defaults(fabric):
    sm = fabric.manager().start()
    sm.await_hosts()
    assert sm.status()["probes"]["host_interval_ms"] == 1000
    fabric.crash("node05")
    [down] = sm.events.expect("host.down node05")
    assert down["evidence"] == ["host_probe", "port_info"]
    port = sm.ports()["node05"]
    assert (port["state"], port["host_state"]) == ("up", "down")
    sm.stream().expect("hello", "state node05 up", "synced")
    fabric.revive("node05")
    sm.events.expect("host.up node05")
    sm.finish()


def test_crash_and_reboot(fabric, sm):
    fabric.crash("node05")
    sm.events.expect("host.down node05")
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    fabric.plug("node05")
    sm.events.expect("port.up node05")
    assert sm.states("host_state")["node05"] == "down"
    fabric.revive("node05")
    sm.events.expect("host.up node05")
    assert (sm.states()["node05"], sm.states("host_state")["node05"]) == ("up", "up")
    sm.finish()


def test_link_returns_with_a_dead_kernel_after_a_kill(fabric, sm):
    # A clean stop saves that it has answered, and the kill leaves its fall to the journal.
    sm.stop()
    sm.start()
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    until(lambda: b"port.down" in sm.journal()[-1])
    sm.kill()
    fabric.crash("node05")
    sm.start()
    fabric.plug("node05")
    up, _ = sm.events.expect("port.up node05", "host.down node05")
    assert sm.link("node05")["since"] == up["time"]
    fabric.revive("node05")
    sm.events.expect("host.up node05")
    sm.finish()


def test_crashed_host_is_still_down_after_a_restart(fabric, sm):
    fabric.crash("node05")
    sm.events.expect("host.down node05")
    sm.stop()
    sm.start()
    assert sm.states("host_state")["node05"] == "down"
    fabric.revive("node05")
    sm.events.expect("host.up node05")
    sm.finish()


def test_ports_that_never_answer_raise_nothing_but_a_warning(fabric):
    fabric.crash(*OTHERS)
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_status(lambda s: s["probes"]["host"] > 16 * 5 + 10)
    assert {sm.states("host_state")[n] for n in OTHERS} == {"unknown"}
    assert "no port has answered" in sm.cli("status", "--check", status=1).stdout
    fabric.revive("node05")
    sm.await_hosts(2)
    sm.cli("status", "--check")
    sm.finish()


def test_probes_can_be_turned_off(fabric):
    sm = fabric.manager(conf="[probe]\nhost_interval = off").start()
    status = sm.await_status(lambda s: s["probes"]["link"] > 5)
    assert status["probes"]["host"] == 0 and not status["warnings"]


def test_no_alarm_until_routes_are_repaired(fabric):
    sm = fabric.manager(conf=FAST_PROBES, opensm=NO_SWEEPS)
    sm.start().await_hosts()
    fabric.pull("spine0")
    sm.events.expect("switch.down spine0")
    sm.await_probes(5 * A_WHILE)
    sm.sweep()
    sm.await_probes(A_WHILE)
    sm.finish()


def test_no_alarm_at_ten_percent_loss(fabric):
    sm = fabric.manager(conf=FAST_PROBES + NO_COUNTERS, opensm=["sweep_interval 0"]).start()
    sm.await_hosts()
    lossy = [name for name in fabric.topology.nodes if name != "node00"]
    for name in lossy:
        fabric.lose(name, 10)
    sm.await_probes(5 * A_WHILE)
    fabric.revive(*lossy)
    sm.finish()


def test_no_alarm_when_a_lid_changes(fabric):
    sm = fabric.manager(conf=FAST_PROBES, opensm=["sweep_interval 0"]).start()
    sm.await_hosts()
    fabric.sim.do('Baselid "node05"[1] 200')
    sm.await_probes(A_WHILE)
    sm.sweep()
    sm.await_probes(A_WHILE)
    fabric.crash("node05")
    sm.events.expect("host.down node05")
    sm.finish()


def test_no_alarm_when_the_prober_or_the_whole_host_stalls(fabric, sm):
    for everything in False, True:
        frozen = [sm.helper("prober")] + [sm.process.pid, sm.helper("engine")] * everything
        for pid in frozen:
            os.kill(pid, signal.SIGSTOP)
        # The server's next heartbeat is the clock: far longer than host_timeout.
        quiet = sm.stream()
        quiet.through("synced")
        assert quiet.frame(heartbeats=True)["type"] == "heartbeat"
        for pid in frozen:
            os.kill(pid, signal.SIGCONT)
        sm.await_probes(A_WHILE)
    os.kill(until(lambda: sm.helper("prober")), signal.SIGKILL)
    sm.await_probes(A_WHILE)
    sm.finish()


def test_many_silent_hosts_are_held_and_the_hold_ends(fabric, sm):
    fabric.crash(*OTHERS)
    [lost] = sm.events.expect("view.lost hosts_silent")
    assert lost["hosts"] == 15
    assert {sm.states("host_state")[n] for n in OTHERS} == {"unknown"}
    fabric.revive(*OTHERS[1:])
    sm.events.expect("host.down node01", "view.restored")
    sm.finish()


def test_one_host_with_eight_adapters_is_not_many(build):
    t = fat_tree(1, 3, 0, spare=8)
    adapters = [f"gpu-{n}" for n in range(8)]
    for n, name in enumerate(adapters):
        t.host(name, "leaf0", description=f"gpu mlx5_{n}")
    fabric = build(t)
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    fabric.crash(*adapters)
    sm.events.expect(*["host.down gpu"] * 8)
    sm.finish()


def test_interval_stretches_on_a_fabric_too_large_for_the_rate(build):
    sm = build(fat_tree(5, 20, 1)).manager(conf="[probe]\nhost_interval = 10ms").start()
    assert sm.status()["probes"]["host_interval_ms"] >= 100 * 1000 / 5000
    sm.await_hosts(100)
    assert "answering: 100," in sm.cli("status").stdout


def test_crashed_host_is_unknown_once_probes_are_off(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    fabric.crash("node05")
    sm.events.expect("host.down node05")
    watch = fabric.run(PREFIX / "bin/ibherald", "watch", "--json", "-s", sm.address, "node05")
    watch.through("peer.down node05")
    sm.configure("[probe]\nhost_interval = off\n")
    assert watch.through("peer.unknown node05")[-1]["reason"] == "not_probed"
    assert sm.states("host_state")["node05"] == "unknown"
    fabric.revive("node05")
    sm.configure(FAST_PROBES)
    sm.events.expect("host.up node05")
    watch.through("peer.up node05")
    sm.finish()


def test_flapping_uplink_does_not_excuse_a_crash_on_another_leaf(fabric, sm):
    def flap_until_told():
        for step in fabric.pull, fabric.plug:
            step("leaf1", 5)
            sm.await_probes(8)
        return sm.states("host_state")["node09"] == "down"

    sm.await_hosts()
    fabric.crash("node09")
    until(flap_until_told, patience=20)
