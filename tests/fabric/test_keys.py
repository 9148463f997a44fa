"""Fabrics with an M_Key for each port, and with virtual functions."""
import json
import re

import pytest
from harness import GUARD_PORTS, NO_SWEEPS, ROOT, ibherald, key_lines, until
from test_client import Subscriber

ALIAS = "0x0014050000000042"


def refusals(daemon):
    file = daemon.folder / "refusals"
    return len(file.read_text()) if file.exists() else 0


@pytest.fixture
def guarded(fabric):
    """ibheraldd, not yet started, with a key file that lies beside OpenSM's own neighbors."""
    fabric.stock_opensm("node00", NO_SWEEPS)
    until((fabric.folder / "node00/neighbors").read_text)
    keys = fabric.folder / "node00/keys"
    keys.write_text(key_lines(fabric.topology))
    return fabric.observer("node08", conf=f"[probe]\nm_key_file = {keys}\n"), keys


def test_each_port_gets_its_own_key_and_shows_its_virtual_function(fabric, guarded):
    daemon, keys = guarded
    daemon.start("observer", preload=GUARD_PORTS)
    alias = "0xff" + fabric.topology.port_guid("node05")[4:]
    until(lambda: daemon.ports()["node05"].get("aliases") == [alias])
    fabric.pull("node05")
    [down] = daemon.stream(f"guid={alias}").through("port.down node05 link_down")[-1:]
    assert down["port"]["aliases"] == [alias]
    assert daemon.status()["ports"]["up"] == 15 and not refusals(daemon)


def test_wrong_key_gives_one_warning_and_no_storm_until_the_file_is_mended(fabric, guarded):
    daemon, keys = guarded
    right = keys.read_text()
    keys.write_text(re.sub(f"({fabric.topology.port_guid('leaf3')}) .*", r"\1 0x5ec2e7", right))
    daemon.start("observer", preload=GUARD_PORTS)
    [warning] = daemon.await_status(lambda s: s["warnings"])["warnings"]
    assert "M_Key" in warning and "the node on spine" in warning
    assert daemon.log().count("M_Key") == 1 and "5ec2e7" not in daemon.log()
    assert 0 < refusals(daemon) < 50
    keys.write_text(right)
    daemon.await_status(lambda s: s["ports"]["up"] == 16 and not s["warnings"])


@pytest.mark.parametrize("text, words", [
    ("0x0002c90300000011 5ec2e7\n", "keys:1: expected a port's GUID and its key"),
    ("# two\n0x5ec2e7\n0x5ec2e8\n", "keys:3: only one key may stand without a GUID"),
    ("0x0002c90300000011 0x5ec2e7\n0x0002c90300000011 0x1\n", "has two keys"),
    (None, "cannot read")])
def test_bad_key_file_is_refused_without_showing_a_key(tmp_path, text, words):
    if text:
        (tmp_path / "keys").write_text(text)
    (tmp_path / "conf").write_text(f"[probe]\nm_key_file = {tmp_path}/keys\n")
    done = ibherald("check-config", tmp_path / "conf", status=1)
    assert words in done.stderr and "5ec2e7" not in done.stdout + done.stderr


@pytest.mark.parametrize("line", ["window = 0", "window = 65", "rate = 99", "rate = 5k",
                                  "timeout = 5ms", "timeout = 100", "m_key_file = keys"])
def test_limits_on_probes_are_checked(tmp_path, line):
    (tmp_path / "conf").write_text(f"[probe]\n{line}\n")
    assert f"conf:2: {line.split()[0]}" in ibherald("check-config", tmp_path / "conf",
                                                    status=1).stderr


def test_watcher_of_a_virtual_function_learns_of_its_cable_also_across_a_restart(fabric, sm):
    gid = "fe80::14:500:0:42"
    client = Subscriber(fabric, sm.address)
    client.tell(f"watch {gid}")
    assert client.peers(1) == [(gid, "unknown")]
    fabric.sim.tool("node05", str(ROOT / "build/plain/tests/tools/set-alias"), ALIAS)
    assert client.peers(1) == [(gid, "up")]
    fabric.pull("node05")
    assert client.peers(1) == [(gid, "down")]
    sm.sweep()
    sm.stop()
    sm.start()
    [port] = json.loads(sm.cli("ports", ALIAS, "--json").stdout)["ports"]
    assert (port["host"], port["state"], port["aliases"]) == ("node05", "down", [ALIAS])
