"""The fault record, and what is read off it: faults, hosts, why and the report."""
import json
import os
import re
import signal
from datetime import datetime, timedelta, timezone
from time import sleep

import pytest
from harness import FAST_COUNTERS, FAST_PROBES, QUICK_TAKEOVER, ibherald, until
from simulation.topology import fat_tree, rail_fabric

EVER = "since=2020-01-01T00:00:00Z"


def now():
    return datetime.now(timezone.utc).isoformat()


def rails(host):
    return [f"{host}-{n}" for n in range(4)]


def faults(sm, query=""):
    return sm.get(f"/v1/faults?{query}")["faults"]


def incidents(sm, query=""):
    return [f for f in faults(sm, query) if not f["cause"] and "sm" not in f]


def journalled(sm):
    return {json.loads(line)["type"] for line in sm.journal()}


def await_saved_answer(sm, host):
    until(lambda: why(host, "--state-dir", sm.state_dir)["verdict"] == "healthy")


def why(*args):
    return json.loads(ibherald("why", "--json", *args).stdout)


def report(sm, *args):
    return json.loads(sm.cli("report", "--json", *args).stdout)


@pytest.fixture
def gpus(build):
    """gpu00 to gpu04, each with a rail on leaf0-0 to leaf0-3."""
    fabric = build(rail_fabric(1, 5, 4, 0))
    sm = fabric.manager("sm0", conf=FAST_PROBES).start()
    sm.await_hosts()
    return fabric, sm


def test_a_host_is_one_thing(gpus):
    fabric, sm = gpus
    fabric.pull("gpu00-3")
    fabric.sim.do(*(f'Unlink "{rail}"' for rail in rails("gpu01")))
    fabric.crash(*rails("gpu02"))
    sm.events.expect_any_order("port.down gpu00 link_down", "port.down gpu01 link_down",
                               "port.down gpu01 link_down", "port.down gpu01 link_down",
                               "port.down gpu01 link_down", "host.down gpu02", "host.down gpu02",
                               "host.down gpu02", "host.down gpu02")
    expected = [("gpu00", "partial"), ("gpu01", "down"), ("gpu02", "crashed"), ("gpu03", "up")]
    for hosts in (sm.get("/v1/hosts?host=gpu0[0-3]"),
                  json.loads(sm.cli("hosts", "gpu[00-03]", "--json").stdout)):
        assert sorted((h["name"], h["state"]) for h in hosts["hosts"]) == expected
        assert {len(h["ports"]) for h in hosts["hosts"]} == {4}
    table = sm.cli("hosts", "--problems").stdout.splitlines()
    assert len(table) == 4 and table[1].endswith("gpu00 has lost mlx5_3 (1 of 4)")
    assert [(f["text"], f["blame"]) for f in incidents(sm)] == [
        ("gpu00 has lost mlx5_3 (1 of 4): no link to leaf0-3 port 1", "cable"),
        ("gpu01 is down: it has lost all its 4 ports", "host"),
        ("gpu02 is down: its kernel does not answer on any of its 4 ports", "host")]
    [host] = incidents(sm, f"guid={fabric.topology.port_guid('gpu01-2')}")
    assert [f["cause"] for f in faults(sm, "host=gpu01") if f != host] == [host["id"]] * 4
    assert re.findall(r'rail_down\{device="(\w+)",ports="(\d)".*host="(\w+)"',
                      sm.request("/metrics").read().decode()) == [("mlx5_3", "4", "gpu00")]

    # The journal and a new engine give the same faults, with the same ids.
    before = {f["id"]: f["text"] for f in incidents(sm)}
    assert {f["id"]: f["text"] for f in incidents(sm, EVER)} == before
    sm.kill()
    sm.start()
    until(lambda: {f["id"]: f["text"] for f in incidents(sm)} == before)


def test_a_reboot_is_one_incident_and_no_cables_fault(gpus):
    fabric, sm = gpus
    fabric.crash(*rails("gpu01"))
    fabric.sim.do(*(f'Unlink "{rail}"' for rail in rails("gpu01")))
    until(lambda: sm.status()["ports"]["down"] == 4)
    fabric.sim.do(*(f'ReLink "{rail}"' for rail in rails("gpu01")))
    until(lambda: sm.status()["ports"]["down"] == 0)
    booting = now()
    until(lambda: sm.status()["hosts"]["down"] == 4)
    fabric.revive(*rails("gpu01"))
    until(lambda: not faults(sm))
    [reboot] = incidents(sm, EVER)
    assert (reboot["host"], reboot["ended_by"]) == ("gpu01", "host.up")
    assert why("gpu01", "--at", booting, "-s", sm.address)["verdict"] == "fault"
    assert report(sm)["cables"] == []


def test_a_span_is_checked(sm):
    assert sm.request(f"/v1/faults?{EVER}&until=2019-01-01T00:00:00Z").status == 400
    [unwatched] = faults(sm, "until=2020-01-01T00:00:00Z")
    assert (unwatched["type"], unwatched["from"]) == ("sm.stopped", None)


def test_coverage_is_by_subnet(build):
    other = fat_tree(2, 4, 1, digits=3)
    for node in other.nodes.values():
        node.guid += 0x100000
    first = build(fat_tree(2, 4, 1)).manager(conf=FAST_PROBES).start()
    second = build(other).manager("node000")
    second.state_dir, second.journal_dir = first.state_dir, first.state_dir / second.guid
    second.configure(FAST_PROBES)
    second.start().await_hosts()
    until((first.journal_dir / "state").exists)
    await_saved_answer(first, "node05")
    second.stop()
    unwatched = now()
    one_folder = "--state-dir", first.state_dir
    assert why("node005", *one_folder)["verdict"] == "unknown"
    second.start().await_hosts()
    for source in one_folder, ("-s", f"{first.address},{second.address}"):
        assert [why(host, "--at", unwatched, *source)["verdict"]
                for host in ("node05", "node005")] == ["healthy", "unknown"]
        assert f"nobody watched the subnet of port {second.guid}" in ibherald("log", *source).stdout
        assert [len(json.loads(ibherald("report", host, "--json", *source).stdout)["incidents"])
                for host in ("node05", "node005")] == [0, 1]
        assert json.loads(ibherald("report", "--json", *source).stdout)["repairs"]["done"] == 0
    lid = second.entry("node005")["lid"]
    second.fabric.pull("node005")
    until(lambda: second.entry("node005")["state"] == "down")
    answer = why(f"lid:{lid}", "-s", f"{first.address},{second.address}")
    assert (answer["verdict"], len(answer["ports"])) == ("fault", 2)


def test_a_lost_view_is_not_healthy_across_a_restart_or_while_frozen(fabric, sm):
    sm.await_hosts()
    frozen = [sm.process.pid, sm.helper("engine")]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    [lost] = sm.events.expect("view.lost stalled")
    assert why("node05", "--at", lost["time"], "-s", sm.address)["verdict"] == "unknown"
    for pid in reversed(frozen):
        os.kill(pid, signal.SIGCONT)
    sm.events.expect("view.restored")
    for port in 5, 6:
        fabric.pull("leaf0", port)
    sm.events.through("view.lost cut_off")
    sm.kill()
    sm.start()
    for time in lost["time"], now():
        assert why("node05", "--at", time, "-s", sm.address)["verdict"] == "unknown"


@pytest.mark.parametrize("probes", [FAST_PROBES, "[probe]\nhost_interval = off\n"])
def test_a_kernel_that_was_never_heard_is_not_healthy(fabric, probes):
    fabric.crash("node05")
    sm = fabric.manager(conf=probes).start()
    answer = why("node05", "-s", sm.address)
    verdict = "unknown" if "off" in probes else "fault"
    assert answer["verdict"] == verdict and "kernel of node05" in answer["unchecked"][0]["text"]
    assert sm.get("/v1/hosts?host=node05")["hosts"][0]["state"] == "unknown"
    assert not sm.cli("check", status=1).stdout.startswith("ok")
    unheard = now()
    sm.stop()
    fabric.revive("node05")
    sm.configure(FAST_PROBES)
    sm.start().await_hosts()
    assert [why("node05", *time, "-s", sm.address)["verdict"]
            for time in ([], ["--at", unheard])] == ["healthy", verdict]


def test_order_is_the_journals_when_the_clock_steps_back(fabric, sm):
    for step in fabric.pull, fabric.plug, fabric.pull:
        step("node05")
        [last] = sm.events.take(1)
    sm.stop()
    earlier = datetime.fromisoformat(last["time"]) - timedelta(seconds=3)
    for file in [*sm.journal_dir.glob("*.jsonl"), sm.journal_dir / "state"]:
        file.write_text(file.read_text().replace(last["time"],
                                                 earlier.strftime("%Y-%m-%dT%H:%M:%S.%fZ")))
    assert why("node05", "--state-dir", sm.state_dir)["verdict"] == "fault"
    assert why("node05", "-s", sm.start().address)["verdict"] == "fault"


def test_the_past_does_not_change_and_the_worst_cable_is_first(fabric):
    sm = fabric.manager(conf=FAST_COUNTERS + FAST_PROBES).start()
    sm.await_counters()
    sm.await_hosts()
    calm = now()
    # Errors date from the reading before them, and that is to be later than the calm time.
    for count in 1, 2:
        fabric.count("leaf1", 5, SymbolErrorCounter=count)
        until(lambda: sm.link("leaf1:5")["counters"]["port"]["SymbolErrorCounter"] == count)
    for step, kind in (fabric.pull, "link.down"), (fabric.plug, "link.up"):
        step("leaf2", 5)
        sm.events.expect_types(kind)
    fabric.count("leaf1", 5, SymbolErrorCounter=9000)
    sm.events.expect("link.errors leaf1 spine0")
    fabric.saturate("leaf1", 5)
    until(lambda: sm.link("leaf1:5")["errors"]["count"] == 65535)
    assert why("node05", "--at", calm, "-s", sm.address)["verdict"] == "healthy"
    ranked = [(c["port"]["name"], c["outages"], c["errors"], c["problems"])
              for c in report(sm)["cables"]]
    assert ranked == [("leaf1", 0, 65535, ["errors"]), ("leaf2", 1, 0, [])]
    assert [c["port"]["name"] for c in sm.get("/v1/report")["cables"]] == ["leaf1", "leaf2"]

    # Its fall is counted against a cable once that has been calm for a while.
    sm.await_time(3.5)
    ibherald("forget", "leaf2:5", "--state-dir", sm.state_dir)
    until(lambda: [c["port"]["name"] for c in report(sm)["cables"]] == ["leaf1"])


def test_a_crash_begins_before_it_is_told(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    alive = now()
    fabric.crash("node05")
    [down] = sm.events.expect("host.down node05")
    silent = (datetime.fromisoformat(down["time"]) - timedelta(milliseconds=200)).isoformat()
    assert [why("node05", "--at", time, "-s", sm.address)["verdict"]
            for time in (alive, silent)] == ["healthy", "fault"]


@pytest.mark.slow
def test_a_freeze_of_the_whole_host_is_not_watched(fabric, sm):
    sm.await_hosts()
    frozen = [sm.process.pid, *map(sm.helper, ["engine", "server", "prober"])]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    sleep(2.5)
    meanwhile = now()
    sleep(2.5)
    for pid in reversed(frozen):
        os.kill(pid, signal.SIGCONT)
    until(lambda: "view.restored" in journalled(sm))
    assert why("node05", "--at", meanwhile, "-s", sm.address)["verdict"] == "unknown"


def test_new_hardware_has_no_past_and_replaced_hardware_keeps_its_own(build):
    t = fat_tree(2, 2, 2, spare=1)
    t.host("adapter", description="node01 mlx5_0")
    t.host("newcomer")
    t.switch("successor", 3)
    fabric = build(t)
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    until((sm.journal_dir / "state").exists)
    await_saved_answer(sm, "node01")
    before = now()
    fabric.pull("spine1")
    [down] = sm.events.expect("switch.down spine1")
    fabric.sim.do('Unlink "node01"', 'Link "adapter"[1] "leaf0"[2]',
                  'Link "newcomer"[1] "leaf1"[5]', 'Link "successor"[1] "leaf0"[4]',
                  'Link "successor"[2] "leaf1"[4]')
    until(lambda: {"switch.forgotten", "port.forgotten"} <= journalled(sm))
    until(lambda: sm.ports().get("newcomer"))
    for source in ("-s", sm.address), ("--state-dir", sm.state_dir):
        assert [why(*targets, "--at", time, *source)["verdict"] for *targets, time in [
            ("node01", "node02", before), ("leaf1", before), ("spine1", down["time"])
        ]] == ["healthy", "healthy", "fault"]
        answer = why("node01", "node02", "--at", down["time"], *source)
        assert answer["verdict"] != "healthy" and "switch spine1 was down" in answer["text"]
    assert why("newcomer", "--at", before, "-s", sm.address)["verdict"] == "unknown"
    assert [i["switch"]["name"] for i in report(sm)["incidents"]] == ["spine1"]
    assert all(fault["from"] for fault in incidents(sm, EVER))


def test_a_crash_that_only_the_standby_knows_is_shown(fabric):
    master = fabric.manager(conf="[probe]\nhost_interval = off\n", opensm=["sm_priority 9"]).start()
    standby = fabric.manager("node12", conf=FAST_PROBES).start("standby")
    standby.await_hosts()
    fabric.crash("node05")
    standby.events.expect("host.down node05")
    hosts = ibherald("hosts", "node05", "--json", "-s", f"{master.address},{standby.address}")
    assert json.loads(hosts.stdout)["hosts"][0]["state"] == "crashed"


def test_a_rail_that_was_never_seen_is_not_healthy(gpus):
    _, sm = gpus
    assert [why(f"gpu01:{device}", "-s", sm.address)["verdict"]
            for device in ("mlx5_3", "mlx5_7", "ibp12s0")] == ["healthy", "unknown", "healthy"]


@pytest.mark.slow
def test_a_standby_that_is_cut_off_is_no_fault_of_other_hosts(fabric):
    master = fabric.manager(conf=FAST_PROBES, opensm=["sm_priority 9"]).start()
    standby = fabric.manager("node12", conf=FAST_PROBES, opensm=QUICK_TAKEOVER).start("standby")
    master.await_time(11)
    for port in 5, 6:
        fabric.pull("leaf3", port)
    took_over = standby.events.through("sm.master")[-1]
    assert why("node05", "--at", took_over["time"], "-s",
               f"{master.address},{standby.address}")["verdict"] == "healthy"


def test_a_host_that_loses_two_switches_at_once_is_lost_once(gpus):
    fabric, sm = gpus
    leaves = "leaf0-1", "leaf0-2"
    for act, state in (fabric.pull, "down"), (fabric.plug, "up"):
        for leaf in leaves:
            act(leaf)
            sm.events.expect_types(f"switch.{state}", *[f"port.{state}"] * 5)
    first, second = (answer := report(sm))["incidents"]
    lasted = datetime.fromisoformat(second["until"]) - datetime.fromisoformat(first["from"])
    assert answer["host_hours_lost"]["total"] == pytest.approx(5 * lasted.total_seconds() / 3600)


def test_the_report_answers_a_manager(fabric, sm):
    fabric.pull("leaf2")
    down, *_ = sm.events.take(5)
    fabric.plug("leaf2")
    up, *_ = sm.events.take(5)
    fabric.pull("leaf3")
    sm.events.expect_any_order("switch.down leaf3", "port.down node12 unreachable",
                               "port.down node13 unreachable", "port.down node14 unreachable",
                               "port.down node15 unreachable")
    seconds = (datetime.fromisoformat(up["time"])
               - datetime.fromisoformat(down["time"])).total_seconds()
    answer = report(sm)
    first, second = answer["incidents"]
    assert (first["switch"]["name"], first["hosts"], second["until"]) == ("leaf2", 4, None)
    assert first["host_hours"] == pytest.approx(4 * seconds / 3600)
    assert answer["repairs"] == {"done": 1, "open": 1, "median_seconds": pytest.approx(seconds),
                                 "longest_seconds": pytest.approx(seconds)}
    assert answer["cables"] == []
    assert [i["switch"]["name"] for i in report(sm, "node13")["incidents"]] == ["leaf3"]
    assert "1 incident is not yet repaired" in sm.cli("report").stdout
