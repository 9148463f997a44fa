"""ibherald why: whatever a person has in hand, and one verdict."""
import ipaddress
import json
import os
import random
import re
import subprocess
from datetime import datetime, timedelta, timezone

import pytest
from harness import (FAST_COUNTERS, NO_SWEEPS, PREFIX, environment, ibherald, until)
from simulation.topology import Topology, fat_tree

NOON = datetime(2026, 1, 31, 12, tzinfo=timezone.utc)
ADAPTIVE = "[routes]\nadaptive = on\n"


def ask(sm, *args, **options):
    return json.loads(sm.cli("why", "--json", *args, **options).stdout)


def hosts(answer):
    return [port["host"] for port in answer["ports"]]


def stamp(time):
    return time.strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def backdate(sm, times):
    """Restarts it with its events moved to these times, and those that are left to the last."""
    sm.stop()
    [file] = sm.journal_dir.glob("*.jsonl")
    lines = file.read_text().splitlines(True)
    times = times + times[-1:] * len(lines)
    state = re.sub(r'"since":"[^"]*"', f'"since":"{stamp(times[0])}"',
                   (sm.journal_dir / "state").read_text())
    (sm.journal_dir / "state").write_text(state)
    (sm.journal_dir / "watched").write_text(stamp(times[-1]) + "\n")
    file.write_text("".join(re.sub(r'"time":"[^"]*"', f'"time":"{stamp(time)}"', line)
                            for line, time in zip(lines, times)))
    sm.start()


@pytest.fixture
def bounced(fabric, sm):
    """It was watched from 12:00 to 18:00, and node05 was away for 3 s at 14:02:29."""
    sm.await_hosts()
    for act, kind in (fabric.pull, "port.down"), (fabric.plug, "port.up"):
        act("node05")
        sm.events.expect_types(kind)
    outage = NOON + timedelta(hours=2, minutes=2, seconds=29)
    backdate(sm, [NOON, outage, outage + timedelta(seconds=3), NOON + timedelta(hours=6)])
    return sm


def test_verdict_goes_by_the_whole_span(bounced):
    for source in ["--server", bounced.address], ["--state-dir", bounced.state_dir]:
        def first_line(*args):
            return ibherald("why", *source, *args).stdout.splitlines()[0]

        assert first_line("node05", "--at", "2026-01-31 14:02") == (
            "fault: at 2026-01-31 14:02:29, for 3 s, node05 mlx5_0 port 1 was down: "
            "no link to leaf1 port 2")
        for host, option, time, words in [
                ("node05", "--at", "2026-01-31 14:03", "healthy: the fabric was watched"),
                ("node05", "--at", "2026-01-31 14:02:28", "healthy"),
                ("node05", "--at", "[2026-01-31T14:02:30.532]", "fault"),
                ("node06", "--at", "2026-01-31 14:02", "healthy"),
                ("node05", "--around", "2026-01-31 14:12", "fault"),
                ("node05", "--around", "2026-01-31 14:13", "healthy"),
                ("node05", "--around", "2026-01-31 13:58", "fault"),
                ("node05", "--around", "2026-01-31 13:57", "healthy"),
                ("leaf1:2", "--at", "2026-01-31 14:02", "fault"),
                ("leaf1:3", "--at", "2026-01-31 14:02", "healthy"),
                ("leaf1", "--at", "2026-01-31 14:02", "fault"),
                ("node05", "--around", "2026-01-31 12:05", "unknown: the journal begins only"),
                ("node05", "--around", "2026-01-31 17:58", "unknown: the fabric was not watched"),
                ("node05", "--at", "2026-02-01 03:00", "unknown: the fabric was not watched"),
                ("node05", "--at", "2099-01-01", "unknown: that time is in the future")]:
            assert first_line(host, option, time).startswith(words), (host, option, time)
    answer = ask(bounced, "node05", "--at", "2026-01-31 14:02")
    assert (answer["verdict"], answer["ports"][0]["state"]) == ("fault", "down")
    assert ask(bounced, "node05")["verdict"] == "healthy"


def test_pasted_lines(bounced, tmp_path):
    port = bounced.ports()["node05"]
    lid, ipoib = port["lid"], ipaddress.ip_address(int(ipaddress.ip_address(port["gid"])) ^ 1 << 57)
    (tmp_path / "hosts").write_text("192.0.2.5 node05.cluster.example\n192.0.2.87 node05-ib0\n")

    def why(*words, status=0):
        """With a resolver that knows just those two."""
        done = subprocess.run(
            ["unshare", "--mount", "--net", "sh", "-c",
             f'mount --bind {tmp_path}/hosts /etc/hosts && exec "$@"', "sh",
             PREFIX / "bin/ibherald", "why", "--json", "--state-dir", bounced.state_dir, *words],
            env=environment(), capture_output=True, text=True, input=f"dlid={lid}\n")
        assert done.returncode == status, done.stderr
        return json.loads(done.stdout), done.stderr

    for line, named in [
            (f"[node01:23:0:23] ib_mlx5_log.c:177 DCI QP 0xd wqe[6]: SEND [rqpn 0x7 rlid {lid}]",
             ["node01", "node05"]),
            (f"invalid 3 solid=4 dlid={lid}", ["node05"]),
            (f"NCCL WARN peer LID 0x{lid:04x}, status 12", ["node05"]),
            ("Got completion from peer 192.0.2.5<36315> with error 12", ["node05"]),
            ("LustreError: 11-0: 192.0.2.87@o2ib timed out", ["node05"]),
            (f"ib0: failed send event for {ipoib}.", ["node05"]),
            (f"path to {port['gid']}: timeout at 0x00007f3a12345678", ["node05"]),
            ("launch on node05.cluster.example failed", ["node05"]),
            ("srun: error: node[04-05,09]: task 3 lost, see node01[4242]: log",
             ["node01", "node04", "node05", "node09"])]:
        for words in [line], line.split():
            answer, _ = why("--", *words)
            assert hosts(answer) == named, words
            assert answer["notes"][0]["text"].startswith("took from the line: ")
    for target in "-", "192.0.2.5", str(ipoib), "node05.cluster.example":
        assert hosts(why(target)[0]) == ["node05"]
    answer, _ = why(f"[2026-01-31T14:04:11.532] error: slid={lid} is gone")
    assert answer["verdict"] == "fault" and answer["notes"][0]["text"] == (
        f"took from the line: LID {lid} (node05), and the time 2026-01-31 14:04:11")
    for line, words in [("peer ::ffff:192.0.2.5 is gone", "RoCE"), ("192.0.2.9", "no name for")]:
        answer, said = why(line, status=1)
        assert answer["verdict"] == "unknown" and words in said
    assert "no address" in why("it is all very slow", status=1)[0]["text"]


def test_any_shortest_path_counts_where_routing_is_adaptive(fabric):
    sm = fabric.manager(conf=FAST_COUNTERS + ADAPTIVE).start()
    sm.await_counters()
    fabric.saturate("leaf3", 5)
    sm.events.expect("link.errors leaf3 spine0")
    assert [ask(sm, hosts)["verdict"] for hosts in ("node[05,09]", "node[05,13]", "node[12-13]")] \
        == ["healthy", "fault", "healthy"]
    fabric.pull("spine1")
    sm.events.expect("switch.down spine1")
    assert "switch spine1 is down" in ask(sm, "node05", "node09")["text"]
    assert "switch spine1 is down" in ask(sm, "node05")["text"]
    same_leaf = ask(sm, "node05", "node06")
    assert same_leaf["verdict"] == "healthy" and "spine1" in same_leaf["nearby"][0]["text"]
    fabric.pull("leaf2")
    sm.events.expect_any_order("switch.down leaf2", "port.down node08 unreachable",
                               "port.down node09 unreachable", "port.down node10 unreachable",
                               "port.down node11 unreachable")
    lines = sm.cli("why", "node[04-11]").stdout.splitlines()
    assert lines[0].endswith(
        "switch leaf2 is down: no path reaches it; 4 ports went down with it: node[08-11]")
    assert len([line for line in lines if line.startswith("also: ")]) == 1
    mixed = sm.cli("why", "node04", "node05", "nobody7")
    assert mixed.stdout.startswith("unknown: 1 of the targets") and "nobody7" in mixed.stderr


def test_switch_far_from_both_hosts_is_between_them(build):
    t = Topology()
    for n in range(6):
        t.switch(f"s{n}", 6)
        t.host(f"node{n:02}", f"s{n}")
    for a, b in (0, 1), (1, 2), (2, 3), (3, 4), (1, 5), (2, 3):
        t.cable(f"s{a}", f"s{b}")
    fabric = build(t)
    sm = fabric.manager(conf=ADAPTIVE).start()
    fabric.pull("s2", 4)
    fabric.pull("s5")
    sm.events.expect_any_order("link.down s2 s3", "switch.down s5", "port.down node05 unreachable")
    [fault] = ask(sm, "node00", "node04")["faults"]
    assert (fault["type"], fault["bearing"]) == ("link.down", "between")
    answer = ask(sm, "node00", "node02")
    assert answer["verdict"] == "healthy", answer["text"]


def test_host_with_four_adapters_is_one_answer(build):
    t = fat_tree(4, 1, 1, spare=2)
    for n in range(4):
        t.host(f"rail{n}", f"leaf{n}", description=f"gpu7 mlx5_{n}")
    for n in range(2):
        t.host(f"twin{n}", f"leaf{n}", description="ubuntu mlx5_0")
    fabric = build(t)
    sm = fabric.manager().start()
    fabric.pull("rail2")
    sm.events.expect("port.down gpu7 link_down")
    text = sm.cli("why", "gpu7").stdout
    assert text.startswith("fault: ") and "gpu7 has 4 ports" in text and text.count("history") == 1
    assert [p["machine"] for p in ask(sm, "ubuntu")["ports"]] == [0, 1]


def test_takeover_counts(fabric):
    first = fabric.manager(opensm=["sm_priority 10", *NO_SWEEPS]).start()
    second = fabric.manager("node08", opensm=NO_SWEEPS).start("standby")
    first.stop()
    second.events.expect("sm.missing")
    answer = ask(second, "node05")
    assert answer["verdict"] == "fault" and "no master" in answer["text"]


def test_job_is_asked_of_the_accounting_once_the_controller_has_forgotten_it(bounced, tmp_path):
    for name, script in [("scontrol", "echo Invalid job id specified >&2; exit 1"),
                         ("sacct", "case $* in *77) echo 'node[04-05]|2026-01-31T13:00:00|"
                                   "2026-01-31T14:02:40';; esac")]:
        (tmp_path / name).write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / name).chmod(0o755)
    path = f"{tmp_path}:{os.environ['PATH']}"
    answer = ask(bounced, "--job", "77", PATH=path)
    assert (answer["verdict"], hosts(answer)) == ("fault", ["node04", "node05"])
    assert "knows no job 78" in bounced.cli("why", "--job", "78", PATH=path, status=1).stderr


def test_search_agrees_with_reading_every_event(fabric, sm):
    """A journal of random outages, over several files and partly laid out by another writer."""
    sm.await_hosts()
    templates = {}
    for node in "node05", "node06", "node09":
        for act in fabric.pull, fabric.plug:
            act(node)
            templates.setdefault(node, []).extend(sm.events.take(1))
    sm.stop()
    master = json.loads(sm.journal()[0])
    for file in sm.journal_dir.iterdir():
        file.unlink()
    chance, time, events, outages = random.Random(1), NOON, [{**master, "time": stamp(NOON)}], []
    for _ in range(600):
        node = chance.choice(list(templates))
        down = time + timedelta(seconds=chance.randint(1, 90))
        time = down + timedelta(seconds=chance.randint(1, 90))
        times = [down, time]
        outages.append((node, *times))
        events += [{**event, "time": stamp(at)} for event, at in zip(templates[node], times)]
    for seq, event in enumerate(events, 1):
        first = (seq - 1) // 500 * 500 + 1
        with open(sm.journal_dir / f"{first:010}-0000000a-{first}.v1.jsonl", "a") as file:
            separators = (", ", ": ") if seq % 7 == 0 else (",", ":")
            print(json.dumps({**event, "id": f"0000000a:{seq}"}, separators=separators), file=file)
    for _ in range(40):
        node = chance.choice(list(templates))
        minute = NOON + timedelta(minutes=chance.randint(30, 800))
        expected = {stamp(down) for name, down, up in outages
                    if name == node and down < minute + timedelta(minutes=1) and up > minute}
        answer = json.loads(ibherald("why", node, "--json", "--state-dir", sm.state_dir, "--at",
                                     minute.strftime("%Y-%m-%d %H:%M")).stdout)
        assert {fault["from"] for fault in answer["faults"]} == expected
        assert answer["verdict"] == ("fault" if expected else "healthy")


def test_no_filter_fails_in_silence(fabric):
    token = fabric.folder / "token"
    token.write_text("secret\n")
    sm = fabric.manager(server=f"token_file = {token}", conf=(
        "[subscriber good]\nurl = udp://127.0.0.1:9\nhost = node[04-07]\n"
        "[subscriber typo]\nurl = udp://127.0.0.1:9\nhost = oss[01-06]\n"
        "[subscriber part]\nurl = udp://127.0.0.1:9\nhost = node05, mds*\n"))
    sm.headers = {"Authorization": "Bearer secret"}
    sm.start()
    [warning] = sm.await_status(lambda s: s["warnings"])["warnings"]
    assert "subscriber typo" in warning and "oss[01-06]" in warning
    until(lambda: "oss[01-06]" in sm.log() and "mds*" in sm.log())
    assert [s.get("unmatched") for s in sm.status()["subscribers"]] == [
        None, "host oss[01-06]", "host mds*"]
    for command in "ports", "log", "watch", "why", "links", "report":
        said = sm.cli(command, *["node05"] * (command == "why"), status=3).stderr
        assert "Give a token" in said and "OpenSM" not in said
    for command in "ports", "log", "links":
        def run(*args):
            return sm.cli(command, "--token-file", token, *args)

        assert not run("node[04-07]", "--host", "node[05-06,15]").stderr
        assert "known as gpu[09-16]" in run("node05", "gpu[09-16]").stderr
        assert "--host oss* matches nothing" in run("--host", "node*,oss*").stderr
    assert len(sm.get("/v1/ports?host=node[04-07,09]")["ports"]) == 5
