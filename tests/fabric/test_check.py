"""ibherald check: what is wrong now, also if it was so before the first start."""
import csv
import json
import re
import signal

import pytest
from harness import FAST_COUNTERS, FAST_PROBES, MASTER, QUICK_TAKEOVER, ibherald, until
from pagers import Chat
from simulation.topology import Topology, fat_tree, rail_fabric

FAST = FAST_PROBES + FAST_COUNTERS
FIRST_DAY = {("check.missing_rail", "gpu01"), ("check.missing_uplink", "leaf1-1"),
             ("check.no_kernel", "gpu05"), ("check.worn", "leaf0-0:3"),
             ("check.slow_link", "leaf1-0:3")}


def check(sm, *hosts):
    done = sm.cli("check", "--json", *hosts, status=None)
    answer = json.loads(done.stdout)
    assert done.returncode == (0 if answer["ok"] else 1)
    return answer


def found(sm, *hosts):
    return {(f["type"], f.get("place")) for f in check(sm, *hosts)["faults"]}


def set_rate(topology, name, rate):
    for num, (far, far_num, _) in topology.nodes[name].cables.items():
        topology.nodes[name].cables[num] = (far, far_num, rate)
        topology.nodes[far].cables[far_num] = (name, num, rate)


@pytest.fixture
def neglected(build):
    """Five things went wrong before anybody watched."""
    t = rail_fabric(2, 4, 4, 0)
    set_rate(t, "gpu06-0", "1xEDR")
    fabric = build(t)
    fabric.pull("gpu01-2")
    fabric.pull("leaf1-1", 6)
    fabric.crash(*(f"gpu05-{n}" for n in range(4)))
    fabric.count("leaf0-0", 3, SymbolErrorCounter=30000)
    return fabric


def test_first_day(neglected):
    chat = Chat()
    sm = neglected.manager("sm0", conf=FAST + chat.conf).start()
    assert found(sm) == FIRST_DAY
    shown = sm.cli("check", status=1).stdout
    for words in ("gpu01 has 3 ports, and hosts like it have 4", "mlx5_2 on leaf0-2",
                  "lacks a cable to spine1", "30000 errors", "sm0 is the master", "to do"):
        assert words in shown
    assert sm.cli("check", "--bad", status=1).stdout == "gpu[01-02,05-06]\n"
    assert sm.cli("check", "--bad", "gpu[00-04]", "gpu99", status=1).stdout == "gpu[01-02,99]\n"
    assert [sm.why(f"gpu{n:02}")["verdict"] for n in (0, 1, 2, 5, 6)] == ["healthy"] + 4 * ["fault"]
    assert check(sm, "gpu00", "gpu03")["ok"]
    assert "lacks a cable to spine1" in sm.why("gpu04", "gpu07")["notes"][0]["text"]
    assert sm.why("leaf1-1")["verdict"] == "fault"
    assert len(sm.cli("links", "--problems").stdout.splitlines()) == 1 + 2
    for source in ["--server", sm.address], ["--state-dir", sm.state_dir]:
        until(lambda: ibherald("log", *source).stdout.count("  check.") == 5)
        assert len(ibherald("log", "--type", "*.worn", "--json", *source).stdout.splitlines()) == 1
    assert sm.get("/v1/incidents")["summary"]["sign"] != "up"
    assert sm.request("/metrics").read().count(b"ibherald_finding{") == 5
    rows = list(csv.DictReader(sm.cli("check", "--csv", status=1).stdout.splitlines()))
    assert {(row["type"], row["place"]) for row in rows} == FIRST_DAY
    assert len(chat.message().splitlines()) == 5


def test_observer_finds_the_same(neglected):
    neglected.stock_opensm("sm0")
    observer = neglected.observer("sm1", conf=FAST).start("observer")
    assert found(observer) == FIRST_DAY


def test_findings_outlast_a_restart_and_end_with_their_repair(neglected):
    sm = neglected.manager("sm0", conf=FAST).start()
    before = {f["type"]: f["from"] for f in check(sm)["faults"]}
    sm.stop()
    sm.start()
    assert {f["type"]: f["from"] for f in check(sm)["faults"]} == before
    assert sum(b'"type":"check.' in line for line in sm.journal()) == 5
    neglected.plug("gpu01-2")
    neglected.plug("leaf1-1", 6)
    neglected.revive(*(f"gpu05-{n}" for n in range(4)))
    sm.cli("forget", "leaf0-0:3")
    until(lambda: found(sm) == {("check.slow_link", "leaf1-0:3")})


def test_accepted_finding_is_a_note_with_its_reason(neglected):
    sm = neglected.manager("sm0", conf=FAST).start()
    assert found(sm) == FIRST_DAY
    sm.configure(FAST + "[check]\naccept = missing_rail gpu01 it has three adapters\n"
                 "accept = missing_uplink leaf1-1 no cable yet\naccept = no_kernel gpu05 a box\n"
                 "accept = worn leaf0-0:3 old errors\n")
    until(lambda: [f["severity"] for f in check(sm)["faults"]] == ["warning"] + 4 * ["note"])
    assert not check(sm)["unchecked"] and check(sm, "gpu01")["ok"]
    assert "accepted (it has three adapters)" in sm.cli("check", "gpu01").stdout
    sm.configure(FAST)
    until(lambda: found(sm) == FIRST_DAY)


@pytest.mark.parametrize("line, cause", [
    ("missing_rails gpu01 why", "no kind of finding"), ("worn leaf0:3", "reason is missing"),
    ("worn gpu01, gpu02 old", "no spaces")])
def test_bad_acceptance_is_named(tmp_path, line, cause):
    (tmp_path / "conf").write_text(f"[check]\naccept = {line}\n")
    assert cause in ibherald("check-config", tmp_path / "conf", status=1).stderr


def test_irregular_fabric_and_lone_hosts_raise_nothing(build):
    t = Topology()
    for n in range(4):
        t.switch(f"sw{n}", 16)
        for k in range(n + 1):
            t.host(f"box{n}-{k}", f"sw{k % (n + 1)}", f"box{n} mlx5_{k}")
        for k in range(n):
            t.cable(f"sw{n}", f"sw{k // 2}")
    t.host("lone", "sw3", rate="4xQDR")
    sm = build(t).manager("box0-0", conf=FAST).start()
    assert [f for f in check(sm)["faults"] if f["severity"] != "note"] == []
    assert "nothing" in sm.cli("check").stdout


def test_slow_leaf_is_one_finding_and_default_names_are_folded_notes(build):
    t = fat_tree(5, 4, 2)
    set_rate(t, "leaf4", "4xQDR")
    for n in range(1, 9):
        t.nodes[f"node{n:02}"].description = "MT4123 ConnectX6   Mellanox Technologies"
    sm = build(t).manager(conf=FAST).start()
    faults = check(sm)["faults"]
    assert [(f["type"], f["place"]) for f in faults if f["severity"] != "note"] == [
        ("check.slow_link", "leaf4")]
    assert sum(f["type"] == "check.default_name" for f in faults) == 8
    assert sm.cli("check", "--bad", status=1).stdout == "node[16-19]\n"
    assert sm.cli("check", "--bad", "node[15-16]", status=1).stdout == "node16\n"
    assert "and 3 more like these" in sm.cli("check", status=1).stdout


def test_crashed_lone_host_never_gives_0(build):
    t = fat_tree(2, 2, 1, spare=1)
    t.host("login", "leaf1")
    fabric = build(t)
    fabric.crash("login")
    sm = fabric.manager(conf=FAST).start()
    assert not found(sm) and not check(sm)["ok"] and not check(sm, "login")["ok"]
    assert check(sm, "node01")["ok"]
    sm.configure(FAST + "[check]\naccept = no_kernel login it has no driver\n")
    until(lambda: check(sm)["ok"])
    assert check(sm, "login")["ok"]


def test_absent_server_and_lost_view_never_give_0(fabric, sm):
    sm.cli("check")
    assert "unknown" in ibherald("check", "-s", f"{sm.address},{sm.ip}:1", status=1).stdout
    fabric.pull("node00")
    sm.events.through("view.lost isolated")
    assert not check(sm)["ok"]
    assert sm.cli("check", "--bad", "node05", "node99", status=1).stdout == ""


def test_disabled_port_is_out_of_service(fabric, sm):
    fabric.pull("leaf0", 6)
    fabric.sim.tool("node00", "ibportstate", "-D", "0,1", "6", "disable")
    sm.events.expect("link.down leaf0 spine1")
    sm.sweep()
    until(lambda: check(sm)["ok"])
    [fault] = check(sm)["faults"]
    assert (fault["severity"], fault["disabled"]) == ("note", True)
    assert sm.why("node01", "node05")["verdict"] == "healthy"


@pytest.mark.parametrize("role", ["observer", pytest.param("master", marks=pytest.mark.slow)])
def test_duplicate_guid_names_both_switch_ports(fabric, role):
    t = fabric.topology
    fabric.pull("node09")
    fabric.sim.do(f'Guid "node09" {t.nodes["node05"].guid:#x}',
                  f'Guid "node09"[1] {t.port_guid("node05")}')
    if role == "master":
        engine = fabric.manager(conf=FAST, opensm=["exit_on_fatal FALSE"]).start()
    else:
        fabric.stock_opensm("node00", MASTER)
    fabric.plug("node09")
    if role == "observer":
        engine = fabric.observer("node04", conf=FAST).start(role)
    [fault] = until(lambda: [f for f in check(engine)["faults"] if f["type"] == "check.duplicate"],
                    patience=60)
    assert "leaf1 port 2" in fault["text"] and "leaf2 port 2" in fault["text"]


def test_duplicates_that_are_active_cause_no_events(fabric):
    t = fabric.topology
    fabric.stock_opensm("node00", MASTER)
    shown = fabric.sim.tool("node12", "smpquery", "-D", "portinfo", "0")
    lid = re.search(r"Lid:\.+(\d+)", shown)[1]
    fabric.sim.do(f'Guid "node09" {t.nodes["node05"].guid:#x}',
                  f'Guid "node09"[1] {t.port_guid("node05")}', f'Baselid "node13"[1] {lid}')
    observer = fabric.observer("node04", conf=FAST).start("observer")
    [twin, *lids] = sorted((f["text"] for f in check(observer)["faults"]
                            if f["type"] == "check.duplicate"), key=lambda text: "GUID" not in text)
    assert "leaf1 port 2" in twin and "leaf2 port 2" in twin and len(lids) == 2
    assert not check(observer, "node12")["ok"] and not check(observer, "node13")["ok"]
    observer.await_time(1.5)
    assert not [line for line in observer.journal() if b'"type":"port.' in line]


def test_ports_that_were_disabled_before_the_first_start_are_notes(build):
    fabric = build(rail_fabric(2, 4, 4, 0))
    for leaf, route, port in ("leaf0-0", "0,1,2,3", 2), ("leaf0-1", "0,1,2,4", 6):
        fabric.pull(leaf, port)
        fabric.sim.tool("sm0", "ibportstate", "-D", route, str(port), "disable")
    sm = fabric.manager("sm0", conf=FAST).start()
    assert check(sm)["ok"] and found(sm) == {("check.missing_rail", "gpu01"),
                                             ("check.missing_uplink", "leaf0-1")}
    assert sm.cli("check", "--bad", "gpu[00-01]", status=1).stdout == "gpu01\n"


def test_port_that_stays_in_init(build):
    fabric = build(fat_tree(4, 4, 2))
    fabric.pull("node09")
    fabric.stock_opensm("node00", MASTER)
    fabric.plug("node09")
    observer = fabric.observer("node04", conf=FAST).start("observer")
    assert found(observer) == {("check.not_activated", "leaf2:2")}


def test_errors_during_a_restart_or_a_retraining_and_an_unseen_fall(fabric):
    sm = fabric.manager(conf=FAST).start()
    assert check(sm)["ok"]
    sm.stop()
    fabric.count("leaf1", 1, SymbolErrorCounter=40000)
    sm.start()
    assert found(sm) == {("check.worn", "leaf1:1")}
    fabric.count("leaf2", 1, LinkDownedCounter=1, SymbolErrorCounter=40000)
    fabric.count("leaf3", 1, LinkDownedCounter=1)
    until(lambda: found(sm) == {("check.worn", f"leaf{n}:1") for n in (1, 2, 3)})


def test_routing_engine_that_has_fallen_back(build):
    t = fat_tree(3, 2, 0, spare=2)
    for n in range(3):
        t.cable(f"leaf{n}", f"leaf{(n + 1) % 3}")
    sm = build(t).manager(conf=FAST, opensm=["routing_engine ftree"]).start()
    [fault] = check(sm)["faults"]
    assert "could not route with ftree, and has fallen back to minhop" in fault["text"]


def test_stray_manager_is_critical(fabric):
    sm = fabric.manager(conf=FAST, opensm=QUICK_TAKEOVER).start()
    assert check(sm)["ok"]
    folder = fabric.folder / "stray"
    folder.mkdir()
    fabric.processes.append(fabric.sim.opensm(folder, "node09", sm.prefix, MASTER))
    until(lambda: len(sm.status()["subnet_managers"]) == 2 or sm.process.send_signal(signal.SIGHUP)
          or sm.status()["role"] == "standby")
    sm.process.send_signal(signal.SIGHUP)
    until(lambda: ("check.new_master", "node09") in found(sm))
    assert check(sm)["faults"][0]["severity"] == "critical"
    assert "node09 is the master" in sm.cli("status").stdout


@pytest.mark.slow
def test_loss_of_the_last_standby(fabric):
    sm = fabric.manager(conf=FAST, opensm=MASTER).start()
    standby = fabric.manager("node04", conf=FAST, opensm=QUICK_TAKEOVER).start("standby")
    sm.sweep()
    until(lambda: "node04 stands by" in sm.cli("check").stdout)
    standby.stop()
    until(lambda: found(sm) == {("check.no_standby", "node04")}, patience=60)
    assert check(sm, "node01", "node04")["ok"]
    standby.start("standby")
    until(lambda: check(sm)["ok"])


def test_lists_as_csv_keep_names_as_text(build):
    t = fat_tree(2, 2, 1)
    t.nodes["node01"].description = "=SUM(A1,1)"
    sm = build(t).manager().start()
    for command, count in ("hosts", 4), ("ports", 4), ("links", 6), ("switches", 3):
        rows = list(csv.DictReader(sm.cli(command, "--csv").stdout.splitlines()))
        assert len(rows) == count and {row["state"] for row in rows} <= {"up", "unknown"}
    rows = csv.DictReader(sm.cli("links", "--csv").stdout.splitlines())
    assert "'=SUM(A1,1)" in [row["cabled_to"] for row in rows]


def test_plan_takes_the_place_of_like_with_like(neglected, tmp_path):
    t, plan = neglected.topology, tmp_path / "plan.csv"
    rows = [f"{node.description},{num},{t.nodes[far].description},{far_num}"
            for node in t.nodes.values() if node.kind == "Ca"
            for num, (far, far_num, _) in node.cables.items()]
    heading = "Source,Source port,Destination,Destination port\n"
    plan.write_text(heading + "\n".join(rows))
    sm = neglected.manager("sm0", conf=f"{FAST}[check]\nplan = {plan}\n").start()
    assert "plan: 34 cables" in ibherald("check-config", sm.conf_file).stdout
    planned = FIRST_DAY - {("check.missing_rail", "gpu01")}
    assert found(sm) == planned | {("check.plan", "gpu01")}
    plan.write_text("no plan at all")
    sm.await_status(lambda s: any(str(plan) in warning for warning in s["warnings"]))
    assert "plan:" in ibherald("check-config", sm.conf_file, status=1).stderr
    assert not check(sm, "gpu01")["ok"]
    plan.write_text(heading + "\n".join(row for row in rows if "gpu01 mlx5_2" not in row))
    until(lambda: found(sm) == planned)
