"""ibheraldd, beside a stock OpenSM."""
import os
import signal
import subprocess

import pytest
from harness import (FAST_PROBES, NO_SWEEPS, PREFIX, TAKE_NOTICES, brief, environment, ibherald,
                     until)
from test_doctor import doctor


def test_gives_the_same_events_as_the_plugin(fabric):
    opensm = fabric.stock_opensm("node00", NO_SWEEPS)
    daemon = fabric.observer("node08", conf=FAST_PROBES).start("observer")
    daemon.await_hosts(16)
    daemon.cli("status", "--check")
    fabric.crash("node06")
    daemon.events.expect("host.down node06")
    fabric.pull("node05")
    daemon.events.expect("port.down node05 link_down")
    fabric.pull("leaf3")
    daemon.events.expect("switch.down leaf3",
                         *(f"port.down node{n} unreachable" for n in range(12, 16)))
    fabric.plug("leaf3")
    opensm.send_signal(signal.SIGHUP)
    daemon.events.expect("switch.up leaf3")
    daemon.events.expect_any_order(*(f"port.up node{n}" for n in range(12, 16)))
    assert "is down (link_down)" in daemon.cli("why", "node05").stdout
    assert "port.down: node05" in daemon.log()
    daemon.finish(sweep=False)


def test_engine_is_replaced_and_a_restart_tells_what_changed(fabric):
    fabric.stock_opensm("node00", NO_SWEEPS)
    daemon = fabric.observer("node08").start("observer")
    fabric.pull("node05")
    [down] = daemon.events.take(1)
    until(lambda: len(daemon.journal()) == 2)
    os.kill(daemon.helper("engine"), signal.SIGKILL)
    daemon.await_status(lambda s: s["helpers"]["engine"]["restarts"] and s["role"] == "observer")
    daemon.stop()
    fabric.pull("node06")
    daemon.start("observer")
    told = daemon.stream(f"after={down['id']}").through("synced")[1:-1]
    assert list(map(brief, told)) == [
        "sm.observer", "sm.stopped", "sm.observer", "port.down node06 link_down"]


def subscriptions(fabric):
    return fabric.sim.tool("node01", "saquery", "InformInfoRecord").count("trap_num")


def test_misses_the_master_and_subscribes_to_the_next(fabric):
    first = fabric.stock_opensm("node00", NO_SWEEPS)
    daemon = fabric.observer("node08").start("observer")
    until(lambda: subscriptions(fabric) == 1)
    first.terminate()
    fabric.pull("node05")
    daemon.events.expect("port.down node05 link_down", "sm.missing")
    fabric.stock_opensm("node04", NO_SWEEPS)
    assert daemon.events.expect("sm.found")[0]["master"] == fabric.topology.port_guid("node04")
    until(lambda: subscriptions(fabric) == 1)
    daemon.finish(sweep=False)


def test_takeover_too_quick_to_be_missed_is_told_once(fabric):
    first = fabric.stock_opensm("node00", [*NO_SWEEPS, "sm_priority 9"])
    second = fabric.stock_opensm("node04", [*NO_SWEEPS, "sm_priority 5"], "Entering STANDBY")
    daemons = [fabric.observer(host).start("observer") for host in ("node08", "node12")]
    for daemon in daemons:
        daemon.await_status(lambda status: status["inspected"])
    with open(fabric.folder / "node00/opensm.conf", "a") as conf:
        conf.write("sm_priority 1\n")
    first.send_signal(signal.SIGHUP)
    until(lambda: "Entering STANDBY" in (fabric.folder / "node00/opensm.log").read_text())
    second.send_signal(signal.SIGHUP)
    new = fabric.topology.port_guid("node04")
    for daemon in daemons:
        assert daemon.events.expect("sm.changed")[0]["master"] == new
    servers = ",".join(daemon.address for daemon in daemons)
    assert ibherald("report", "--server", servers).stdout.count(f"{new} has taken over") == 1


def test_subscribes_to_notices_and_ends_that_on_exit(fabric):
    fabric.stock_opensm("node00", NO_SWEEPS)
    daemon = fabric.observer("node08").start("observer", preload=TAKE_NOTICES)
    until(lambda: subscriptions(fabric) == 1)
    fabric.pull("node05")
    [down] = daemon.events.expect("port.down node05 link_down")
    assert "trap_128" in down["evidence"]
    daemon.stop()
    assert subscriptions(fabric) == 0


@pytest.mark.parametrize("args, status, words", [
    (["--help"], 0, "Usage"), (["--port", "leaf"], 2, "not a GUID"), (["now"], 2, "Usage"),
    (["--port", "0x1234"], 1, "no such InfiniBand port")])
def test_errors_say_what_to_do(args, status, words):
    done = subprocess.run([PREFIX / "sbin/ibheraldd", *args], env=environment(), text=True,
                          capture_output=True, timeout=30)
    assert done.returncode == status and words in done.stdout + done.stderr


def test_limited_member_is_told_which_line_to_add(fabric):
    partitions = fabric.folder / "partitions"
    partitions.write_text("Default=0x7fff : ALL, SELF=full ;\n")
    opensm = fabric.stock_opensm("node00", [f"partition_config_file {partitions}"])
    daemon = fabric.observer("node01").start("observer")
    [warning] = until(lambda: daemon.status()["warnings"])
    line = f"Default=0x7fff : {daemon.guid}=full ;"
    assert warning.endswith(line) and line in doctor(fabric, "-s", daemon.address, status=None)
    partitions.write_text(partitions.read_text() + line + "\n")
    opensm.send_signal(signal.SIGHUP)
    until(lambda: not daemon.status()["warnings"])


@pytest.mark.parametrize("text", [
    '# names\n{} "rack7-leaf #1"\n\n{}\t"oss9 mlx5_0" # storage\n',
    '\ufeff{},"rack7-leaf #1"\r\n{} oss9 mlx5_0\r\n'])
def test_takes_a_node_name_map_and_follows_it(fabric, text):
    names = fabric.folder / "names"
    names.write_text(text.format(*(f"0x{fabric.topology.nodes[node].guid:016X}"
                                   for node in ("leaf1", "node05"))))
    fabric.stock_opensm("node00", NO_SWEEPS)
    daemon = fabric.observer("node08", conf=f"[probe]\nnode_name_map = {names}\n").start("observer")
    assert daemon.ports()["oss9"]["peer"]["name"] == "rack7-leaf #1"
    names.write_text("oss9\n")
    until(lambda: "names:1: expected a node" in str(daemon.status()["warnings"]))
    assert "oss9" in daemon.ports()
    names.write_text("")
    until(lambda: daemon.entry("node05")["host"] == "node05")
