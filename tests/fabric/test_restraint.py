"""Faults that look like a dead host from the subnet manager, and are none."""
import os
import signal

import pytest
from harness import (FAST_COUNTERS, FAST_PROBES, MASTER, NO_SWEEPS, QUICK_TAKEOVER, brief, freeze,
                     ibherald, until)
from jobs import Job
from simulation.topology import Topology, fat_tree, rail_fabric
from subscriber import Subscriber


def set_uplinks(step, topology, leaf):
    for num, (far, _, _) in topology.nodes[leaf].cables.items():
        if far.startswith("spine"):
            step(leaf, num)


def test_master_that_is_cut_off_ends_no_job_and_clients_leave_it(build):
    t = rail_fabric(2, 2)
    t.host("near", "edge0")
    fabric = build(t)
    first = fabric.manager("sm0", opensm=MASTER).start()
    second = fabric.manager("sm1", opensm=QUICK_TAKEOVER).start("standby")
    both = f"{first.address},{second.address}"
    jobs = [Job(fabric, "-s", servers, "--peers", "gpu[00-03]", "--ports", "*", "--grace", "0",
                host=host)
            for servers in (both, first.address) for host in (None, "gpu00")]
    split = Job(fabric, "-s", both, "--peers", "near,gpu00", "--grace", "0", host="near")
    clients = {host: Subscriber(fabric, both, host=host) for host in (None, "gpu00", "near")}
    assert {client.watch("gpu01") for client in clients.values()} == {"up"}
    set_uplinks(fabric.pull, t, "edge0")
    *_, lost = first.events.expect("link.down edge0 spine0", "link.down edge0 spine1",
                                   "view.lost cut_off")
    assert lost["ports"] == 41
    second.events.through("sm.master")
    assert split.end() == 75
    until(lambda: [client.state("gpu01") for client in clients.values()] == ["up", "up", "down"])
    assert ibherald("why", "gpu01", "-s", both).stderr == ""
    assert all(job.runs() for job in jobs)
    fabric.pull("gpu01-3")
    assert jobs[0].end() == jobs[1].end() == 75
    assert jobs[2].runs() and jobs[3].runs()


def test_leaf_of_the_only_manager_reboots(fabric, sm):
    job = Job(fabric, "-s", sm.address, "--peers", "node[04-15]", "--grace", "0")
    fabric.pull("leaf0")
    sm.events.expect("sm.isolated", "view.lost isolated")
    fabric.plug("leaf0", 1)
    sm.sweep()
    sm.await_status(lambda s: s["reason"] == "cut_off")
    assert sm.cli("why", "node09").stdout.startswith("unknown: the view of the fabric is lost")
    assert sm.cli("why", "node09", "--at", "0s").stdout.startswith("unknown")
    set_uplinks(fabric.plug, fabric.topology, "leaf0")
    sm.sweep()
    assert sorted(map(brief, sm.events.through("view.restored"))) == [
        "link.down leaf0 spine0", "link.down leaf0 spine1", "link.up leaf0 spine0",
        "link.up leaf0 spine1", *(f"port.down node0{n} link_down" for n in (1, 2, 3)),
        "sm.master", "view.restored"]
    assert job.runs()


def test_hosts_behind_one_cut_are_left_to_each_other(build):
    t = fat_tree(5, 4, 2, spare=1)
    t.switch("annex", 4)
    t.host("deep", "annex")
    t.cable("annex", "leaf1")
    fabric = build(t)
    sm = fabric.manager().start()

    def job(hosts):
        return Job(fabric, "-s", sm.address, "--peers", hosts, "--grace", "0")

    together, split, on_two_islands = job("node[04-07],deep"), job("node0[1,5]"), job("node0[5,9]")
    beside, elsewhere = (Subscriber(fabric, sm.address, host=host) for host in ("deep", "node01"))
    assert beside.watch("node05") == elsewhere.watch("node05") == "up"
    for leaf in "leaf1", "leaf2":
        set_uplinks(fabric.pull, t, leaf)
    assert split.end() == on_two_islands.end() == 75
    assert elsewhere.peers(1) == [("node05", "down")]
    assert beside.peers(1) == [("node05", "unknown")] and beside.last["reason"] == "same_cut"
    together.await_said("may still reach what is cut off")
    set_uplinks(fabric.plug, t, "leaf1")
    assert beside.peers(1) == [("node05", "up")]
    sm.await_time(1.5)
    assert together.runs()


def test_jobs_outlast_the_return_of_every_spine(build):
    t = rail_fabric(2, 4)
    fabric = build(t)
    sm = fabric.manager("sm0", opensm=NO_SWEEPS).start()
    jobs = [Job(fabric, "-s", sm.address, "--peers", f"gpu0{n},gpu0{n + 1}", "--grace", "2s")
            for n in (0, 2, 4, 6)]
    spines = [name for name in t.nodes if name.startswith("spine")]
    fabric.sim.do(*(f'Unlink "{spine}"' for spine in spines))
    for job in jobs:
        job.await_said("may still reach what is cut off")
    sm.await_time(2.5)
    for spine in spines:
        fabric.plug(spine)
    until(lambda: sm.sweep() or not sm.status()["view_lost"])
    sm.await_time(1)
    assert [job.said()[1:] for job in jobs if not job.runs()] == []


def test_host_that_the_server_cannot_reach_is_not_told_that_its_peers_are_up(fabric, sm):
    client = Subscriber(fabric, sm.address, host="node04")
    assert client.watch("node09") == "up"
    set_uplinks(fabric.pull, fabric.topology, "leaf1")
    assert client.peers(1) == [("node09", "unknown")] and client.last["reason"] == "cut_off"
    set_uplinks(fabric.plug, fabric.topology, "leaf1")
    assert client.peers(1) == [("node09", "up")]


def test_own_ports_are_read_from_the_kernel(fabric, sm, tmp_path):
    gid = tmp_path / "class/infiniband/mlx5_0/ports/1/gids/0"
    gid.parent.mkdir(parents=True)
    gid.write_text(sm.ports()["node04"]["gid"] + "\n")
    client = Subscriber(fabric, sm.address, mount=f"--bind {tmp_path}/class /sys/class",
                        host="node01")
    assert client.watch("node05") == "up"
    set_uplinks(fabric.pull, fabric.topology, "leaf1")
    assert client.peers(1) == [("node05", "unknown")]


def test_broken_route_is_no_crash(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    lid = sm.ports()["node05"]["lid"]
    fabric.misroute("node01", "0,1", lid, 255)
    fabric.crash("node06")
    _, lost = sm.events.expect("host.down node06", "view.lost no_route")
    assert "the forwarding table of switch leaf0 has a broken route" in lost["text"]
    fabric.misroute("node01", "0,1", lid, 5)
    sm.events.expect("view.restored")
    sm.finish()


def test_crash_is_heard_from_the_standby_while_the_master_has_a_broken_route(fabric):
    first = fabric.manager(conf=FAST_PROBES, opensm=[*MASTER, *NO_SWEEPS]).start()
    second = fabric.manager("node08", conf=FAST_PROBES).start("standby")
    second.await_hosts()
    client = Subscriber(fabric, first.address, second.address)
    assert client.watch("node05") == "up"
    fabric.misroute("node01", "0,1", first.ports()["node05"]["lid"], 255)
    first.events.expect("view.lost no_route")
    fabric.crash("node05")
    until(lambda: client.state("node05") == "down")


@pytest.mark.parametrize("leaf", [0, 1])
def test_lossy_uplink_is_named_and_takes_no_host_down(build, leaf):
    fabric = build(fat_tree(4, 16, 2))
    sm = fabric.manager(conf=FAST_COUNTERS, opensm=["sweep_interval 1"]).start()
    sm.await_hosts()
    sm.await_counters()
    fabric.sim.do(f'Error "leaf{leaf}"[17] 3', f'Error "spine0"[{leaf + 1}] 3')
    until(lambda: sm.sweep() or sm.log().count("Removed port") > 5
          and "errors" in sm.link(f"leaf{leaf}:17")["problems"])
    sm.stop()
    told = list(map(brief, sm.events.rest()))
    assert {event for event in told if event.startswith("link.errors")} == {
        f"link.errors leaf{leaf} spine0"}
    assert not [event for event in told if event.startswith(("port.", "host.", "switch."))]


def test_link_in_init_is_said_to_be_up_and_not_activated(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    fabric.pull("node13")
    fabric.pull("leaf1", 5)
    sm.events.expect_any_order("port.down node13 link_down", "link.down leaf1 spine0")
    fabric.plug("node13")
    fabric.plug("leaf1", 5)
    until(lambda: "not_activated" in sm.ports()["node13"].keys() & sm.link("leaf1:5").keys())
    assert "reseat" not in sm.cli("check", status=1).stdout
    verdict = sm.cli("why", "node13").stdout.splitlines()[0]
    assert verdict.endswith("link to leaf3 port 2 is up, but not activated by the subnet manager")
    assert "not activated" in sm.cli("why", "leaf1:5").stdout.splitlines()[0]
    assert "link up, not activated" in sm.cli("ports", "--down").stdout
    assert sm.cli("links", "--problems").stdout.count("down: link up, not activated") == 2


def test_spare_that_takes_a_nodes_name_on_other_ports_is_followed(build):
    t = fat_tree(2, 4, 1, spare=2)
    t.host("spare", "leaf0", "node05 mlx5_0")
    fabric = build(t)
    fabric.pull("spare")
    sm = fabric.manager(conf=FAST_PROBES).start()
    fabric.pull("node05")
    fabric.plug("spare")
    sm.events.expect("port.down node05 link_down", "port.up node05")
    sm.await_hosts()
    client = Subscriber(fabric, sm.address)
    assert client.watch("node05") == client.watch("NODE05", "watch-any") == "up"
    job = Job(fabric, "-s", sm.address, "--peers", "node05", "--grace", "0")
    fabric.crash("spare")
    assert {state for _, state in client.peers(2)} == {"down"}
    assert job.end() == 75 and len(job.said()) == 1


@pytest.mark.parametrize("description, at_first", [
    ("gpu7", "up"), ("gpu7 HCA-1", "up"), ("gpu7 compute node", "up"),
    ("gpu7 mlx5_0", "ambiguous")])
def test_crash_is_told_of_adapters_that_share_a_description(build, description, at_first):
    t = fat_tree(2, 4, 1, spare=1)
    for leaf in range(2):
        t.host(f"rail{leaf}", f"leaf{leaf}", description)
    fabric = build(t)
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    client = Subscriber(fabric, sm.address)
    assert client.watch("gpu7") == at_first
    fabric.crash("rail0", "rail1")
    assert client.peers(1) == [("gpu7", "down")]


def test_bounce_of_one_rail_does_not_hide_another_with_its_description(build):
    t = fat_tree(2, 4, 1, spare=1)
    for leaf in range(2):
        t.host(f"rail{leaf}", f"leaf{leaf}", "oss1 HCA-1")
    fabric = build(t)
    sm = fabric.manager().start()
    fabric.pull("rail0")
    fabric.pull("rail1")
    fabric.plug("rail1")
    sm.events.through("port.up oss1")
    assert Subscriber(fabric, sm.address).watch("oss1", "watch-any") == "down"


def test_crash_of_the_standbys_host_does_not_wait_for_the_sweep_that_it_hangs(build):
    t = Topology()
    t.host("left")
    t.host("right", "left")
    fabric = build(t)
    master = fabric.manager("left", conf=FAST_PROBES, opensm=["sm_priority 10"]).start()
    standby = fabric.manager("right").start("standby")
    master.await_hosts(2)
    freeze(standby.process)
    master.process.send_signal(signal.SIGHUP)
    fabric.crash("right")
    # The master's own port is probed ten times a second, and the silent one a hundred.
    before = master.status()["probes"]["host"]
    master.events.expect("host.down right")
    assert master.status()["probes"]["host"] - before < 300
    os.kill(standby.process.pid, signal.SIGCONT)


def test_cable_that_flaps_is_to_be_replaced_although_it_is_in_init(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    fabric.sim.do(*['Unlink "node05"', 'ReLink "node05"'] * 15)
    sm.events.through("link.flapping node05 leaf1")
    [fault] = [f for f in sm.get("/v1/faults")["faults"] if f["type"] == "link.flapping"]
    assert "cable" in fault["advice"]
