"""The ibherald command."""
import ipaddress
import json
import os
import pty
import subprocess

import pytest
from harness import MASTER, NO_SWEEPS, PREFIX, brief, environment, ibherald, loopback, until
from simulation.topology import rail_fabric


def test_ports_and_status(fabric, sm):
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    table = sm.cli("ports").stdout.splitlines()
    assert len(table) == 17 and len({line.index(" 0x") for line in table[1:]}) == 1
    [_, down] = sm.cli("ports", "--down").stdout.splitlines()
    assert down.startswith("node05") and "link_down" in down and down.endswith("leaf1 port 2")
    assert json.loads(sm.cli("ports", "--json", "node05").stdout) == sm.get("/v1/ports?host=node05")
    assert "15 up, 1 down" in ibherald("status", IBHERALD_SERVER=sm.address).stdout
    assert json.loads(sm.cli("status", "--json").stdout)["role"] == "master"


def test_watch(fabric, sm):
    command = [PREFIX / "bin/ibherald", "watch", "--server", sm.address, "--host", "node05"]
    machine, human = fabric.run(*command, "--json"), fabric.run(*command)
    machine.expect("hello", "synced")
    assert b"connected to the subnet manager" in human.queue.get(timeout=30)
    for node in "node06", "node05":
        fabric.pull(node)
        [event] = sm.events.take(1)
    machine.expect("port.down node05 link_down")
    assert machine.raw[-1] == sm.events.raw[-1]
    assert human.queue.get(timeout=30).decode().endswith(f"port.down      {event['text']}\n")


def test_watch_runs_a_program_for_each_event_in_order(fabric, sm, tmp_path):
    handler, out = tmp_path / "a handler; true", tmp_path / "out"
    handler.write_text(f'#!/bin/sh\nmkdir {tmp_path}/alone || exit\n'
                       f'echo "$IBHERALD_TYPE $IBHERALD_HOST $IBHERALD_STATE|$(cat)" >> {out}\n'
                       f'rmdir {tmp_path}/alone\n')
    handler.chmod(0o755)
    fabric.pull("node09")
    sm.events.expect("port.down node09 link_down")
    fabric.run(PREFIX / "bin/ibherald", "watch", "--server", sm.address, "--exec", handler)
    until(out.exists)
    fabric.pull("leaf1")
    events = sm.events.take(5)
    sm.stop()
    until(lambda: "servers.lost" in out.read_text())
    calls = [line.split("|", 1) for line in out.read_text().splitlines()]
    assert [call[0].strip() for call in calls] == [
        "state node09 down", "switch.down", *(f"port.down node0{n} down" for n in range(4, 8)),
        "sm.stopped", "servers.lost"]
    assert [json.loads(call[1]) for call in calls[1:6]] == events


def test_why(fabric, sm):
    port = sm.ports()["node05"]
    fabric.pull("leaf1", 5)
    [before] = sm.events.expect("link.down leaf1 spine0")
    sm.sweep()
    fabric.pull("node05")
    [down] = sm.events.take(1)
    digits = port["guid"][2:]
    spellings = ["node05", "NODE05", port["lid"], hex(port["lid"]), f"0x{port['lid']:04X}",
                 port["guid"], port["guid"].upper(), digits.lstrip("0"), port["node_guid"],
                 ":".join(digits[i:i + 4] for i in range(0, 16, 4)), port["gid"],
                 ipaddress.ip_address(port["gid"]).exploded.upper(), f"lid {port['lid']}"]
    text, *others = (sm.cli("why", spelling).stdout for spelling in spellings)
    assert all(other == text for other in others), {text, *others}
    assert text.startswith("fault: since ") and text.splitlines()[0].endswith(down["text"])
    assert "\nnode05 mlx5_0 port 1 is down (link_down)" in text
    assert f"cause:    {down['text']}" in text and "cable:    leaf1 port 2" in text
    assert before["text"] in text.split("other failed cables on leaf1:")[1]
    fabric.plug("node05")
    sm.events.expect("port.up node05")
    for event, state in (before, "up"), (down, "down"):
        answer = json.loads(sm.cli("why", port["lid"], "--at", event["time"], "--json").stdout)
        assert [p["state"] for p in answer["ports"]] == [state]
    assert "no port is known as nobody" in sm.cli("why", "nobody", status=1).stderr
    sm.stop()
    assert " is up" in ibherald("why", "node05", "--state-dir", sm.state_dir).stdout


def test_log_from_the_journal_and_through_a_server(fabric, sm):
    fabric.pull("leaf1")
    sm.events.expect_any_order("switch.down leaf1", "port.down node04 unreachable",
                               "port.down node05 unreachable", "port.down node06 unreachable",
                               "port.down node07 unreachable")
    sm.sweep()
    fabric.pull("node09")
    [middle] = sm.events.take(1)
    fabric.plug("leaf1")
    sm.events.expect_any_order("switch.up leaf1", "port.up node04", "port.up node05",
                               "port.up node06", "port.up node07")
    until(lambda: len(sm.journal()) == 12)
    for source in ["--server", sm.address], ["--conf-file", sm.conf_file]:
        def log(*args):
            return ibherald("log", *source, *args).stdout.splitlines()

        lines = log()
        assert len(lines) == 4 and lines[1].endswith("4 ports are down with it: node[04-07]")
        assert lines[3].endswith("switch leaf1 is up; 4 ports are up with it: node[04-07]")
        assert log("--json") == [line.decode().strip() for line in sm.journal()]
        assert log("--since", middle["time"], "--until", middle["time"]) == lines[2:3]
        assert log("--type", "port.down", "--host", "node09", "--since", "1h") == lines[2:3]
    followers = [fabric.run(PREFIX / "bin/ibherald", "log", "-f", "--json", "node10", *source)
                 for source in (["--server", sm.address], ["--state-dir", sm.state_dir])]
    for follower in followers:
        follower.expect("sm.master")
    fabric.pull("node10")
    for follower in followers:
        follower.expect("port.down node10 link_down")
    sm.stop()
    last = ibherald("log", "--state-dir", sm.state_dir, "--json").stdout.splitlines()[-1]
    assert brief(json.loads(last)) == "sm.stopped"


def test_colour_only_on_a_terminal(sm):
    def on_terminal(**env):
        reader, writer = pty.openpty()
        subprocess.run([PREFIX / "bin/ibherald", "ports", "node05", "-s", sm.address],
                       stdout=writer, env=environment(**env), check=True)
        return os.read(reader, 65536)

    assert b"\x1b[32mup" in on_terminal()
    assert b"\x1b" not in on_terminal(NO_COLOR="1") + sm.cli("ports").stdout.encode()


@pytest.mark.parametrize("args, status, words", [
    (["wach"], 2, "--help"), (["ports", "--follow"], 2, "does not take --follow"),
    (["why"], 2, "needs one"), (["why", "0xzz"], 2, "not a host name"),
    (["log", "--since", "soon"], 2, "not a time"), (["watch", "--lid", "x"], 2, "not a LID"),
    (["watch", "--exec", "echo hello"], 2, "no arguments"), (["status"], 3, "Is OpenSM running"),
    (["watch"], 3, "Is OpenSM running"), (["log", "--state-dir", "/none"], 3, "no journal"),
    (["check-config", "/none"], 1, "cannot read")])
def test_errors_say_what_to_do(args, status, words):
    assert words in ibherald(*args, status=status, IBHERALD_SERVER=f"{loopback()}:7865").stderr


def test_help_and_completion_know_the_same_options():
    def complete(*words):
        return subprocess.check_output(["bash", "-c", f"""
            source {PREFIX}/share/bash-completion/completions/ibherald
            COMP_WORDS=(ibherald "$@"); COMP_CWORD=$#; _ibherald; echo "${{COMPREPLY[*]}}"
            """, "bash", *words], env=environment(PATH=f"{PREFIX}/bin:/usr/bin"), text=True).split()

    assert complete("w") == ["watch", "why"]
    assert complete("log", "--f") == ["--follow"]
    for command in complete(""):
        assert "Example" in ibherald(command, "--help").stdout


def test_status_shows_every_server_and_misses_none(fabric):
    first = fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node08", opensm=NO_SWEEPS).start("standby")
    both = "--server", f"{second.address},{first.address}"
    shown = ibherald("status", "--check", *both).stdout
    assert f"{first.address}:\n" in shown and f"{second.address}:\n" in shown
    answer = json.loads(ibherald("status", "--json", *both).stdout)
    assert [each["role"] for each in (answer, *answer["others"])] == ["master", "standby"]
    second.stop()
    assert second.address in ibherald("status", "--check", *both, status=1).stderr
    ibherald("status", *both)


def test_status_does_not_count_the_cables_of_a_dead_switch_as_up(fabric, sm):
    fabric.pull("leaf1")
    status = sm.await_status(lambda status: status["switches"]["down"])
    links = [link for link in sm.get("/v1/links")["links"] if "spine" in json.dumps(link)]
    up = sum(link["state"] == "up" for link in links)
    assert status["links"]["up"] == up == len(links) - 2
    assert status["links"]["down"] + status["links"]["down_with_switch"] == 2


def test_a_rail_is_a_target_of_every_command(build):
    fabric = build(rail_fabric(2, 2, 2, 0))
    sm = fabric.manager("sm0", opensm=MASTER).start()
    ports = json.loads(sm.cli("ports", "--json", "gpu[00-01]:mlx5_1").stdout)["ports"]
    assert sorted(port["name"] for port in ports) == ["gpu00 mlx5_1", "gpu01 mlx5_1"]
    assert "gpu03 would lose mlx5_0" in sm.cli("impact", "gpu03/mlx5_0").stdout
    assert "no port is known as gpu03 mlx5_7" in sm.cli("links", "gpu03:mlx5_7", status=1).stderr
    sm.cli("silence", "gpu01:mlx5_1", "--for", "1h")
    for rail in "gpu01-0", "gpu01-1", "gpu02-1":
        fabric.pull(rail)
    downs = sm.events.expect_types(*["port.down"] * 3)
    assert [event["port"]["name"] for event in downs if "silenced" in event] == ["gpu01 mlx5_1"]
    assert sm.cli("log", "gpu01:mlx5_0", "--type", "port.down").stdout.count("port.down") == 1
    assert "mlx5_7 of gpu02 is not known" in sm.cli("check", "gpu02:mlx5_7", status=1).stdout
    assert sm.cli("forget", "gpu01:mlx5_0").stdout == "Forgotten: gpu01 mlx5_0\n"
    assert sm.cli("forget", "gpu02").stdout == "Forgotten: gpu02 mlx5_1\n"


def test_watch_takes_a_rail(build):
    sm = build(rail_fabric(2, 2, 2, 0)).manager("sm0", opensm=MASTER).start()
    command = [PREFIX / "bin/ibherald", "watch", "--json", "-s", sm.address, "gpu01:mlx5_1"]
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE) as watch:
        told = next((line for line in watch.stdout if b'"peer.up"' in line), b"")
        watch.terminate()
    assert b"gpu01 mlx5_1" in told
