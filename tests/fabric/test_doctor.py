"""ibherald doctor, and the script behind 'make enable'."""
import json
import re
import subprocess

import pytest
from harness import (GUARD_PORTS, NO_SWEEPS, PREFIX, ROOT, environment, key_lines, loopback,
                     sanitized, sanitizer_reports, until)
from simulation.topology import rail_fabric

# On a busy machine the simulator is slow to reply, of which the doctor rightly warns.
PATIENT_PROBES = "[probe]\ntimeout = 1s\n"


def doctor(fabric, *args, preload="", status=0, node="node01", **more):
    """Runs it on that node, and returns what it printed."""
    done = subprocess.run([PREFIX / "bin/ibherald", "doctor", *args], cwd=fabric.folder, text=True,
                          env=environment(**{**fabric.sim.environment(node),
                                             **sanitized(preload), **more}),
                          capture_output=True, timeout=60)
    assert status in (None, done.returncode), done.stdout + done.stderr
    assert not sanitizer_reports(done.stderr)
    return done.stdout


def complaints(output):
    findings = [f for f in json.loads(output)["findings"] if f["result"] != "ok"]
    # A server's warning has its advice in its own text.
    assert all(f["advice"] for f in findings if f["check"] != "server")
    return [f"{f['result']} {f['check']}: {f['text']}" for f in findings]


def test_healthy_site_passes_and_no_secret_is_shown(fabric):
    token = fabric.folder / "token"
    token.write_text("5ec2e7-token\n")
    sm = fabric.manager(opensm=["m_key 0x5ec2e75ec2e75ec2"], server=f"token_file = {token}",
                        conf=PATIENT_PROBES)
    sm.headers = {"Authorization": "Bearer 5ec2e7-token"}
    sm.start()
    shown = doctor(fabric, "--server", sm.address, "--token-file", token)
    assert {line.split()[0] for line in shown.splitlines()} == {"ok"}
    for words in ("names the plugin", f"process {sm.process.pid}, has loaded", "for OpenSM 3.3.2",
                  "6 switches and 16 ports answer", "6 switches replied in", "16 of 16 ports",
                  "whose role is master"):
        assert words in shown
    assert "5ec2e7" not in shown
    sm.finish()


def test_names_the_missing_line_the_silent_host_the_lossy_switch_and_the_absent_server(fabric):
    fabric.stock_opensm("node00", NO_SWEEPS)
    fabric.crash("node06")
    fabric.sim.do('Error "leaf3" 30 21')
    found = "\n".join(complaints(doctor(
        fabric, "--json", "--server", f"{loopback()}:7865", "--opensm-conf",
        fabric.folder / "node00/opensm.conf", status=1)))
    for words in ("opensm.conf, which does not name the plugin", "has not loaded the plugin",
                  "warning switches: leaf3 lost", "one that does not is node06",
                  "failed server: "):
        assert words in found


def test_names_a_refused_key(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    until((sm.folder / "neighbors").read_text)
    leaf = fabric.topology.port_guid("leaf3")
    (sm.folder / "keys").write_text(key_lines(fabric.topology).replace(leaf, "# "))
    (sm.folder / "own.conf").write_text(f"{PATIENT_PROBES}m_key_file = {sm.folder}/keys\n")
    [found] = complaints(doctor(fabric, "--json", "--server", sm.address, "--conf-file",
                                sm.folder / "own.conf", preload=GUARD_PORTS, status=1))
    assert found.startswith("failed keys: the node on spine") and "port 4" in found


@pytest.mark.parametrize("before, line", [
    (None, "ibherald"), ("event_plugin_name (null)\n", "ibherald"),
    ("sweep_interval 5\r\n  event_plugin_name other # ours\r\n", "other ibherald"),
    ("event_plugin_name ibherald other", "ibherald other"),
    ("# event_plugin_name ibherald\nsweep_interval 5", "ibherald")])
def test_enabling_keeps_other_plugins_and_may_be_repeated(tmp_path, before, line):
    file = tmp_path / "rdma/opensm.conf"
    if before:
        file.parent.mkdir()
        file.write_text(before)
    for _ in range(2):
        subprocess.run([ROOT / "contrib/enable-plugin", file], check=True)
    settings = [s.split() for s in file.read_text().splitlines() if s and not s.startswith("#")]
    assert settings.pop() == ["event_plugin_name", *line.split()]
    assert settings == [["sweep_interval", "5"]] * ("sweep" in (before or ""))


def test_rate_that_is_too_low_is_named_with_one_that_will_do(fabric):
    sm = fabric.manager(conf="[probe]\nrate = 100\nhost_interval = 20ms\n").start()
    words = "a rate of 100 is too low for this fabric"
    sm.await_status(lambda status: words in "".join(status["warnings"]))
    assert "set rate = 2000 in [probe]" in sm.cli("status", "--check", status=1).stdout
    assert words in doctor(fabric, "--server", sm.address, status=None)


@pytest.mark.slow
def test_ports_that_there_was_no_time_to_ask_are_not_said_to_lack_counters(build):
    fabric = build(rail_fabric(5, 24, 4, 0))
    sm = fabric.manager("sm0", conf="[probe]\nrate = 100\n").start()
    shown = doctor(fabric, "--server", sm.address, "--conf-file", sm.conf_file, status=None,
                   node="sm1")
    counts = re.findall(r"(\d+) of (\d+) that were asked give their counters", shown)
    assert counts and all(given == asked for given, asked in counts)
    assert max(int(asked) for _, asked in counts) < 482
