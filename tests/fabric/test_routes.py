"""Routes and partitions: the findings, ibherald path, why and impact, and two outside judges."""
import itertools
import json
import random
import shlex
from datetime import datetime, timezone

import pytest
from harness import FAST_PROBES, MASTER, QUICK_TAKEOVER, ibherald, until
from judges import DUMPS, directed_route, ibdmchk, ibtracert, set_dumped_entry, torus
from pagers import Chat
from simulation.topology import fat_tree, rail_fabric

BREAKS = ("check.black_hole", "check.route_loop")


def now():
    return datetime.now(timezone.utc).isoformat()


def faults(sm):
    return json.loads(sm.cli("check", "--json", status=None).stdout)["faults"]


def types(sm):
    return sorted(fault["type"] for fault in faults(sm))


def paths(sm, a, b):
    done = sm.cli("path", "--json", a, b, status=None)
    answer = json.loads(done.stdout)
    assert done.returncode == (not all(path["works"] for path in answer["paths"]))
    return answer["paths"]


def hops(path):
    return [(int(hop["node_guid"], 16), hop["in"], hop["out"]) for hop in path["hops"]]


def misroute(fabric, sm, switch, host, port):
    fabric.misroute(sm.node, directed_route(fabric.topology, sm.node, switch),
                    sm.entry(host)["lid"], port)


def assert_beginning_is_unknown(sm, broken_at):
    """Nobody knows when, after the last reading that found it whole, the route broke."""
    whole_at = sm.why("node08", "node13", "--at", broken_at)["faults"][0]["from"]
    hit, spared = (sm.why("node08", peer, "--since", whole_at, "--until", whole_at)
                   for peer in ("node13", "node14"))
    assert hit["verdict"] == "unknown" and "switch leaf2 sends" in str(hit["unchecked"])
    assert "switch leaf2 sends" not in str(spared)


def test_wrong_entry_is_one_finding_in_every_role_until_it_is_mended(fabric):
    sm = fabric.manager(opensm=MASTER).start()
    engines = [sm, fabric.manager("node04", opensm=QUICK_TAKEOVER).start("standby"),
               fabric.observer("node01").start("observer")]
    assert [types(engine) for engine in engines] == [[], [], []]
    [there, _] = paths(sm, "node08", "node13")
    misroute(fabric, sm, "leaf2", "node13", 7)
    for engine in engines:
        [fault] = until(lambda: faults(engine))
        assert (fault["type"], fault["place"]) == ("check.black_hole", "leaf2")
        assert "port 7, which has no link, so node[08-11] cannot reach node13" in fault["text"]
    assert [path["works"] for path in paths(sm, "node08", "node13")] == [False, True]
    assert [sm.why(*pair)["verdict"] for pair in
            (("node08", "node13"), ("node08", "node14"), ("node05", "node13"))] == [
        "fault", "healthy", "healthy"]
    broken_at = now()
    engines[2].stop()
    assert types(engines[2].start("observer")) == ["check.black_hole"]
    assert_beginning_is_unknown(sm, broken_at)
    assert_beginning_is_unknown(engines[2], broken_at)
    misroute(fabric, sm, "leaf2", "node13", there["hops"][0]["out"])
    until(lambda: not any(map(faults, engines)))
    until(lambda: sum(b'"type":"check.' in line for line in engines[2].journal()) == 2)
    assert [sm.why("node08", peer, "--at", broken_at)["verdict"]
            for peer in ("node13", "node14")] == ["fault", "healthy"]
    assert_beginning_is_unknown(sm, broken_at)
    assert_beginning_is_unknown(engines[2], broken_at)
    assert "check.black_hole" in [incident["type"] for incident in
                                  json.loads(sm.cli("report", "--json").stdout)["incidents"]]


def test_check_never_passes_again_once_it_has_seen_a_broken_route(fabric, sm):
    assert types(sm) == []
    misroute(fabric, sm, "leaf2", "node13", 7)
    statuses = []

    def is_told():
        done = sm.cli("check", "--json", status=None)
        statuses.append(done.returncode)
        return json.loads(done.stdout)["faults"]

    until(is_told)
    assert statuses == sorted(statuses)


def test_loop_is_laid_to_the_entry_that_turns_away(fabric, sm):
    [there, _] = paths(sm, "node08", "node13")
    misroute(fabric, sm, there["hops"][1]["name"], "node13", 3)
    [fault] = until(lambda: faults(sm))
    assert (fault["type"], fault["place"]) == ("check.route_loop", there["hops"][1]["name"])
    assert "closes a loop" in sm.cli("path", "node08", "node13", status=1).stdout


def test_only_those_who_used_a_cable_are_hit_and_later_it_is_a_note(build):
    fabric = build(fat_tree(4, 4, 4))
    sm = fabric.manager(opensm=MASTER).start()
    pairs = list(itertools.product(["node04", "node05"], ["node08", "node09", "node10", "node11"]))
    leaf = fabric.topology.nodes["leaf1"].guid
    users = [any(hop[0] == leaf and 5 in hop[1:] for path in paths(sm, *pair) for hop in hops(path))
             for pair in pairs]
    expected = ["fault" if is_user else "healthy" for is_user in users]
    assert 0 < sum(users) < len(pairs)
    began = now()
    fabric.pull("leaf1", 5)
    sm.events.expect("link.down leaf1 spine0")
    assert [sm.why(*pair)["verdict"] for pair in pairs] == expected
    sm.sweep()
    for pair in pairs:
        answer = sm.why(*pair)
        assert answer["verdict"] == "healthy"
        assert "without 25% of its uplinks' capacity" in answer["notes"][0]["text"]
    rerouted = now()
    sm.stop()
    for since, verdicts in (began, expected), (rerouted, ["healthy"] * len(pairs)):
        assert [json.loads(ibherald("why", *pair, "--json", "--state-dir", sm.state_dir, "--since",
                                    since, "--until", rerouted).stdout)["verdict"]
                for pair in pairs] == verdicts


def test_standby_that_has_not_read_the_new_routes_yet_blames_no_cable(fabric):
    sm = fabric.manager(opensm=MASTER).start()
    standby = fabric.manager("node04", opensm=["sm_priority 1", *QUICK_TAKEOVER]).start("standby")
    assert types(sm) == types(standby) == []
    fabric.pull("leaf2", paths(sm, "node08", "node13")[0]["hops"][0]["out"])
    for engine in sm, standby:
        until(lambda: engine.why("node08", "node13")["verdict"] == "fault")
    standby.await_time(1.2)
    sm.sweep()
    until(lambda: sm.why("node08", "node13")["verdict"] == "healthy")
    rerouted = now()
    until(lambda: sm.why("node08", "node13", "--since", rerouted, "--until", rerouted)["avoided"])
    # The command asks the present master first.
    sm.stop()
    standby.await_status(lambda s: s["role"] == "master")
    sm.opensm_lines = ["sm_priority 0"]
    sm.start("standby")
    done = ibherald("why", "node08", "node13", "--json", "--since", rerouted, "--until", rerouted,
                    "-s", f"{sm.address},{standby.address}", status=None)
    assert json.loads(done.stdout)["faults"] == []


def test_dead_spine_is_no_fault_of_those_who_did_not_use_it(fabric, sm):
    def spines(peer):
        return {path["hops"][1]["name"] for path in paths(sm, "node05", peer)}

    peer = next(f"node{n:02}" for n in range(8, 16) if len(spines(f"node{n:02}")) == 1)
    [used], began = spines(peer), now()
    fabric.pull(unused := "spine0" if used == "spine1" else "spine1")
    sm.events.expect(f"switch.down {unused}")
    answer = sm.why("node05", peer, "--since", began, "--until", now())
    assert (answer["verdict"], len(answer["avoided"])) == ("healthy", 1), answer["text"]


def test_growing_black_hole_is_told_anew_and_no_moment_of_it_is_healthy(build):
    fabric, chat = build(rail_fabric(2, 2, 2, 0)), Chat()
    sm = fabric.manager("sm0", conf=chat.conf, opensm=MASTER).start()
    assert types(sm) == []
    way = directed_route(fabric.topology, "sm0", "leaf0-0")
    fabric.misroute("sm0", way, sm.entry("gpu02-0")["lid"], 255)
    unread = now()
    assert "so gpu[00-01] (on some rails) cannot reach gpu02 mlx5_0" in chat.message()
    for peer, is_healthy in ("gpu02", False), ("gpu03", True):
        answer = sm.why("gpu00", peer, "--since", unread, "--until", unread)
        assert (answer["verdict"] == "healthy") == is_healthy
    fabric.misroute("sm0", way, sm.entry("gpu03-0")["lid"], 255)
    assert "to gpu[02-03]" in chat.message()
    assert not [line for line in sm.journal() if b"no longer found" in line]


def test_route_that_hides_one_kernel_leaves_the_others_healthy(fabric):
    sm = fabric.manager(conf=FAST_PROBES, opensm=MASTER).start()
    sm.await_hosts()
    misroute(fabric, sm, "leaf0", "node13", 255)
    sm.events.expect("view.lost no_route")
    assert sm.why("node04", "node08")["verdict"] == "healthy"
    assert sm.why("node04", "node13")["verdict"] != "healthy"


@pytest.mark.parametrize("routes", ["adaptive = on", "read = off"])
def test_without_a_single_path_any_shortest_one_may_be_on_the_way(fabric, routes):
    sm = fabric.manager(conf=f"[routes]\n{routes}\n", opensm=MASTER).start()
    fabric.pull("leaf1", 5)
    sm.events.expect("link.down leaf1 spine0")
    for peer in "node08", "node09":
        assert sm.why("node04", peer)["text"].endswith("that may be on the way")
    answer = sm.why("node08", "node12")
    assert answer["verdict"] == "healthy", answer["text"]


def test_path_has_each_rail_there_and_back(build):
    sm = build(rail_fabric(2, 2, 3, 1)).manager("sm0").start()
    rails = paths(sm, "gpu00", "gpu03")
    assert [(p["from"]["name"], p["to"]["name"]) for p in rails] == [
        pair for n in range(4) for pair in itertools.permutations(
            (f"gpu00 mlx5_{n}", f"gpu03 mlx5_{n}"))]
    assert [len(p["hops"]) for p in rails] == [3] * 6 + [1] * 2
    assert len(paths(sm, "gpu00:mlx5_1", "gpu03:mlx5_2")) == 2
    shown = sm.cli("path", "gpu00", "sm1").stdout
    assert shown.count("works:") == 8 and "4x EDR" in shown and "partitions: 0x7fff" in shown
    assert "no port is known as gpu9" in sm.cli("path", "gpu00", "gpu9", status=1).stderr
    assert "known as gpu00:mlx5_7" in sm.cli("path", "gpu00:mlx5_7", "gpu01", status=1).stderr
    assert "more than one host" in sm.cli("path", "gpu[00-01]", "sm1", status=2).stderr
    sm.fabric.pull("gpu03-1")
    sm.events.expect("port.down gpu03 link_down")
    assert "gpu03 mlx5_1 is down" in sm.cli("path", "gpu00", "gpu03", status=1).stdout


def partitioned(fabric, text):
    (fabric.folder / "partitions").write_text(text)
    return [f"partition_config_file {fabric.folder}/partitions", *MASTER]


def test_tenants_are_no_incident_but_a_lost_partition_is(fabric):
    def tenants(*red, limited=()):
        guid = fabric.topology.port_guid
        members = [f"{guid(node)}={'limited' if node in limited else 'full'}" for node in red]
        return partitioned(fabric, "Default=0x7fff,ipoib: ALL=limited, SELF=full;\n"
                           f"red=0x11: {', '.join(members)};\n"
                           f"blue=0x22: {guid('node08')}=full, {guid('node09')}=full;\n")

    sm = fabric.manager(conf=FAST_PROBES, opensm=tenants("node04", "node05", "node06")).start()
    assert types(sm) == []
    assert sm.why("node04", "node05")["verdict"] == "healthy"
    assert "share no partition" in sm.why("node04", "node08")["text"]
    assert [p["partitions"] for p in paths(sm, "node04", "node05")] == [["0x0011"]] * 2
    assert [p["works"] for p in paths(sm, "node04", "node08")] == [False] * 2
    tenants("node04", "node05", limited=["node05"])
    before = now()
    sm.sweep()
    until(lambda: sorted(fault["text"] for fault in faults(sm)) == [
        "node05 mlx5_0 has lost its full membership of partition 0x0011",
        "node06 mlx5_0 has lost partition 0x0011"])
    assert sm.why("node06", "--since", before, "--until", before)["verdict"] == "unknown"
    sm.stop()
    assert types(sm.start()) == ["check.partition"] * 2
    sm.cli("forget", "leaf1:3")
    tenants("node04", "node05")
    sm.sweep()
    until(lambda: not faults(sm))
    partitioned(fabric, (fabric.folder / "partitions").read_text().split("blue")[0])
    sm.sweep()
    until(lambda: [fault["text"][-6:] for fault in faults(sm)] == ["0x0022"] * 2)


def test_partition_that_is_lost_while_no_engine_runs_is_found(fabric):
    def tenants(red, blue):
        lines = [f"{name}: " + ", ".join(f"{fabric.topology.port_guid(f'node0{n}')}=full"
                                         for n in numbers) + ";\n"
                 for name, numbers in (("red=0x11", red), ("blue=0x22", blue))]
        return partitioned(fabric, "Default=0x7fff: ALL=limited, SELF=full;\n" + "".join(lines))

    sm = fabric.manager(conf=FAST_PROBES, opensm=tenants([4, 5, 6, 7], [8, 9])).start()
    until(lambda: len(json.loads((sm.journal_dir / "state").read_text().splitlines()[0])
                      .get("pkeys", {}).get("8011 7fff", [])) == 4)
    sm.stop()
    # Node07 is given to another tenant, and so loses nothing.
    tenants([4, 5], [7, 8, 9])
    sm.start()
    assert [fault["text"] for fault in until(lambda: faults(sm))] == [
        "node06 mlx5_0 has lost partition 0x0011"]


@pytest.mark.parametrize("group, cause, count", [
    ("rate=12", "its link has 40 Gb/s, and the group needs 56", 1),
    ("mtu=5", "its MTU is 2048, and the group needs 4096", 5)])
def test_port_that_cannot_join_the_broadcast_group(build, group, cause, count):
    t = fat_tree(2, 2, 1, spare=1)
    t.host("old", "leaf1", rate="4xQDR")
    fabric = build(t)
    sm = fabric.manager(opensm=partitioned(fabric, f"Default=0x7fff,ipoib,{group}: ALL=full;"))
    found = faults(sm.start())
    assert len(found) == count and all(cause in fault["text"] for fault in found)


def test_uplink_with_far_more_routes_is_a_note(build):
    fabric = build(fat_tree(4, 8, 4))
    fabric.stock_opensm("node00", MASTER)
    observer = fabric.observer("node01").start("observer")
    for host in range(16, 32):
        misroute(fabric, observer, "leaf1", f"node{host}", 9)
    observer.stop()
    [note] = faults(observer.start("observer"))
    assert (note["type"], note["severity"], note["place"]) == ("check.imbalance", "note", "leaf1:9")


def engine_lines(fabric, engine):
    guids = [f"0x{node.guid:x}" for name, node in fabric.topology.nodes.items()
             if name.startswith("spine") or name == "sw0"]
    (fabric.folder / "roots").write_text("\n".join(guids) + "\n")
    lines = [f"routing_engine {engine}", *DUMPS, *MASTER]
    if engine == "updn":
        lines.append(f"root_guid_file {fabric.folder}/roots")
    if engine == "torus-2QoS":
        sw = [f"0x{fabric.topology.nodes[f'sw{n}'].guid:x}" for n in (0, 1, 5, 4, 20)]
        (fabric.folder / "torus").write_text(
            f"torus 5 5 1\nxp_link {sw[0]} {sw[2]}\nyp_link {sw[0]} {sw[1]}\n"
            f"xm_link {sw[0]} {sw[4]}\nym_link {sw[0]} {sw[3]}\n")
        lines.append(f"torus_config {fabric.folder}/torus")
    return lines + ["qos TRUE"] * (engine in BY_LEVELS) + ["nue_max_num_vls 4"] * (engine == "nue")


SHAPES = {"tree": lambda: fat_tree(4, 3, 2, spare=1), "ring": lambda: torus(5),
          "torus": lambda: torus(5, 5, hosts=1)}
BY_LEVELS = ("lash", "dfsssp", "nue", "torus-2QoS")
QUICK = [("ring", "minhop", 0), ("ring", "updn", 1), ("ring", "lash", 0), ("tree", "ftree", 0)]
CASES = [*itertools.product(SHAPES, ["minhop", "updn", "dnup", "dor", "sssp", *BY_LEVELS[:3]], [0]),
         *itertools.product(SHAPES, ["minhop"], [2]), ("torus", "torus-2QoS", 0)]


@pytest.mark.parametrize("shape, engine, lmc", QUICK + [
    pytest.param(*case, marks=pytest.mark.slow) for case in CASES if case not in QUICK])
def test_paths_and_credit_loops_agree_with_the_judges(build, shape, engine, lmc):
    fabric = build(SHAPES[shape]())
    sm = fabric.manager(opensm=[*engine_lines(fabric, engine), f"lmc {lmc}"]).start()
    found = [kind for kind in types(sm) if kind != "check.imbalance"]
    lost, has_circle = ibdmchk(sm.folder, lmc)
    assert not lost
    assert found == ["check.credits_unchecked" if engine in BY_LEVELS else "check.credit_loop"
                     ] * has_circle
    assert has_circle or (shape, engine) != ("ring", "minhop")
    chance = random.Random(1)
    for _ in range(3):
        traced = paths(sm, *chance.sample(sorted(sm.ports()), 2))
        assert len(traced) == 2 << lmc
        for path in traced:
            assert hops(path) == ibtracert(fabric, "node01", path["from"]["lid"], path["lid"])


@pytest.mark.parametrize("shape, seed", [("tree", 1), *(
    pytest.param(shape, seed, marks=pytest.mark.slow) for shape in SHAPES for seed in (2, 3))])
def test_random_damage_agrees_with_the_judges(build, shape, seed):
    fabric, chance = build(SHAPES[shape]()), random.Random(seed)
    sm = fabric.manager(conf="[probe]\nhost_interval = off\n", opensm=engine_lines(fabric, "updn"))
    ports = sm.start().ports()
    switches = {name: node for name, node in fabric.topology.nodes.items() if node.kind == "Switch"}
    victims = chance.sample(sorted(ports)[2:], 3)
    for victim in victims:
        peer = chance.choice([name for name in sorted(ports) if name != victim])
        name = chance.choice(paths(sm, peer, victim)[0]["hops"])["name"]
        port = chance.randint(1, switches[name].ports)
        misroute(fabric, sm, name, victim, port)
        set_dumped_entry(sm.folder, switches[name].guid, ports[victim]["lid"], port)
    lost, _ = ibdmchk(sm.folder)
    assert lost

    def unreached():
        return {f"S{int(ports[victim]['node_guid'], 16):016x}/U1/1" for victim in victims
                if not all(path["works"] for peer in sorted(ports)[::3] + victims if peer != victim
                           for path in paths(sm, peer, victim) if path["to"]["host"] == victim)}

    def named():
        text = " ".join(fault["text"] for fault in faults(sm) if fault["type"] in BREAKS)
        return {f"S{int(ports[name]['node_guid'], 16):016x}/U1/1"
                for listed in text.replace(" cannot reach ", " to ").split(" to ")[1:]
                for name in victims if name in names_in(listed.split()[0])}

    until(lambda: named() == lost, f"{lost}")
    assert unreached() <= lost


def names_in(folded):
    prefix, _, numbers = folded.partition("[")
    return [f"{prefix}{n:02}" for part in numbers.strip("]").split(",") if part
            for n in range(int(part.split("-")[0]), int(part.split("-")[-1]) + 1)] or [prefix]


def test_impact_counts_what_is_out_already(build):
    fabric = build(rail_fabric(2, 2, 2, 0))
    sm = fabric.manager("sm0", opensm=MASTER).start()

    def impact(*targets):
        done = sm.cli("impact", "--json", *targets, status=None)
        answer = json.loads(done.stdout)
        assert done.returncode == (not answer["ok"])
        return answer

    answer = impact("spine0:3")
    [leaf] = answer["leaves"]
    assert answer["ok"] and (leaf["name"], leaf["share_left"]) == ("leaf0-0", 0.5)
    assert len(impact("spine0")["leaves"]) == 6
    assert "gpu[00-01] would lose mlx5_1, and have 1 of 2" in sm.cli("impact", "leaf0-1").stdout
    assert impact("leaf0-0", "leaf0-1")["cut_off"] == ["gpu00", "gpu01"]
    assert impact("edge0:1")["cuts_off_master"]
    fabric.sim.tool("sm0", *shlex.split(answer["commands"][0]["disable"]))
    assert "Disabled" in fabric.sim.tool("sm0", "smpquery", "-D", "portinfo", "0,1,2", "3")
    fabric.pull("spine0", 3)
    fabric.pull("gpu00-1")
    sm.events.expect_any_order("link.down leaf0-0 spine0", "port.down gpu00 link_down")
    answer = impact("leaf0-0:4")
    assert (answer["cut_off"], answer["commands"]) == (["gpu00"], [])
    assert [host["name"] for host in answer["lose_rails"]] == ["gpu01"]
    for target in "leaf9", "leaf0-0:6":
        assert "is known" in sm.cli("impact", target, status=2).stderr


def test_no_piece_is_the_fabric_if_none_has_most_hosts(build):
    sm = build(rail_fabric(2, 2, 2, 0)).manager("sm0", opensm=MASTER).start()
    answer = json.loads(sm.cli("impact", "--json", "spine0", "spine1", status=1).stdout)
    assert sorted(answer["cut_off"]) == ["gpu00", "gpu01", "gpu02", "gpu03", "sm0", "sm1"]
    assert not answer["lose_rails"]


def test_path_to_a_crashed_host_does_not_work(build):
    fabric = build(rail_fabric(2, 2, 2, 0))
    sm = fabric.manager("sm0", conf=FAST_PROBES, opensm=MASTER).start()
    sm.await_hosts()
    until(lambda: sm.status()["routes"]["checked"])
    assert "from one rail to another" in sm.cli("path", "gpu00", "gpu02").stdout
    assert "one rail" not in sm.cli("path", "gpu00:mlx5_0", "gpu02:mlx5_1").stdout
    for rail in "gpu02-0", "gpu02-1":
        fabric.crash(rail)
    sm.events.expect_types("host.down", "host.down")
    shown = sm.cli("path", "gpu00", "gpu02", status=1).stdout
    assert "works" not in shown and shown.count("the kernel behind gpu02 mlx5_") == 4
