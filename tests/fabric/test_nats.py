"""The library, and all that is built on it, with NATS as its server."""
import errno
import json
import os
import signal

import pytest
from bus import Bus, RecipeBus
from harness import (FAST_PROBES, MASTER, NO_SWEEPS, PREFIX, QUICK_TAKEOVER, ROOT, SANITIZER,
                     ibherald, sanitized, status_of, until)
from jobs import Job
from simulation.topology import fat_tree, rail_fabric
from subscriber import Subscriber
from test_restraint import set_uplinks
from test_verbs import User, verbs_user  # noqa: F401

pytestmark = pytest.mark.slow


def start(fabric, conf="", **options):
    bus = Bus(fabric.folder, fabric.processes).start()
    sm = fabric.manager(conf=bus.subscriber + conf, **options).start()
    bus.await_engines(1)
    return bus, sm


def stopped(client, frozen=True):
    client.program.process.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)


def test_a_client_gets_the_lines_that_the_server_itself_would_send(fabric):
    bus, sm = start(fabric, FAST_PROBES)
    sm.await_hosts()
    fabric.pull("node03")
    sm.events.expect("port.down node03 link_down")
    pairs = [[Subscriber(fabric, server, options=options) for server in (sm.address, bus.url)]
             for options in (["state", "all"], ["host", "node0[3,6]", "type", "host.*"],
                             ["peer", "switch:leaf1"])]

    def compare(last):
        for pair in pairs:
            direct, relayed = ([json.dumps(frame, sort_keys=True)
                                for frame in client.program.through(last)] for client in pair)
            assert sorted(direct) == sorted(relayed) if last == "synced" else direct == relayed

    compare("synced")
    listener = bus.peer()
    listener.send("SUB ibherald-live.*.*.changes 1")
    # Clients of one release read the keys of another's servers, so a new hash needs a new version.
    part = listener.ask("STREAM.INFO.ibherald-state", subjects_filter="*.*.*.part.135")
    assert part["state"]["subjects"]
    fabric.pull("node05")
    assert ",8d073552c6309909," in listener.read()[1]
    sm.events.expect("port.down node05 link_down")
    fabric.crash("node06")
    compare("host.down node06")
    pid = pairs[0][1].program.process.pid
    assert status_of(pid)["Threads"] == "1" and "libnats" not in open(f"/proc/{pid}/maps").read()
    assert len(bus.nodes_of(sm.helper("server"))) == 1

    # The state that is stored is of no use once its server has gone.
    sm.stop()
    pairs[0][1].program.through("sm.stopped")
    pairs[0][1].program.through("servers.lost")
    late = Subscriber(fabric, bus.url)
    assert late.watch("node09") == "unknown" and late.seen == ["servers.lost"]
    sm.start()
    assert late.peers(1) == [("node09", "up")]
    assert "gap" in [frame["type"] for frame in pairs[0][1].program.through("synced")]


def test_peers_by_every_name_at_any_pace_and_from_every_program(fabric):
    bus, sm = start(fabric, "fabric = east\n")
    slow = Subscriber(fabric, bus.url, PACE_MS="200")
    other = Subscriber(fabric, bus.url + "/west")
    client, port = Subscriber(fabric, bus.url + "/east"), sm.ports()["node05"]
    names = ["node05", str(port["lid"]), port["gid"], port["guid"], f"{port['lid']}@{sm.guid}"]
    assert [client.watch(name) for name in names + ["nodd05"]] == ["up"] * 5 + ["not_listed"]
    job = Job(fabric, "--peers", "node0[4-5]", "--grace", "0", IBHERALD_SERVER=bus.url)
    watch = fabric.run(PREFIX / "bin/ibherald", "watch", "--json", "-s", bus.url, "node05")
    python = fabric.run("/usr/bin/python3", "-uc", "import ibherald, json\n"
                        "for e in ibherald.Watcher('node05'): print(json.dumps(e.fields))",
                        IBHERALD_SERVER=bus.url, PYTHONPATH=str(ROOT / "client/python"),
                        **sanitized() if SANITIZER else {})
    python.expect("peer.up node05")
    watch.through("peer.up node05")
    slow.program.through("synced")
    fabric.pull("node05")
    assert sorted(client.peers(5)) == sorted((name, "down") for name in names)
    assert "gap" not in client.seen and job.end() == 75
    python.expect("peer.down node05")
    watch.expect("port.down node05 link_down", "peer.down node05")
    slow.program.expect("port.down node05 link_down")
    assert "no ibherald server is heard" in other.program.expect("servers.lost")[0]["text"]
    assert "carries only the stream" in ibherald("check", "-s", bus.url, status=None).stderr
    assert "node05" in ibherald("ports", "-s", f"{bus.url},http://{sm.address}").stdout
    for url in "nats://u:s3cret@h", "nats://h/a.b", "nats://h/a,h/b", "nats://":
        assert "s3cret" not in ibherald("watch", "-s", url, status=2).stderr


def test_two_subnets_on_one_bus_and_the_verbs_library(build, verbs_user):  # noqa: F811
    other = fat_tree(2, 4, 1, digits=3)
    for node in other.nodes.values():
        node.guid += 0x100000
    east, west = build(fat_tree(2, 4, 1)), build(other)
    bus, sm = start(east, "fabric = east\n")
    client = Subscriber(east, bus.url)
    assert (client.watch("node05"), client.watch("node005")) == ("up", "not_listed")
    west.manager("node000", conf=bus.subscriber + "fabric = west\n").start()
    until(lambda: client.state("node005") == "up")
    assert Subscriber(east, bus.url).watch("node005") == "up"
    assert Subscriber(east, bus.url + "/east").watch("node005") == "not_listed"
    user = User(east, verbs_user, bus.url, IBHERALD_GRACE="0", IBHERALD_IGNORE_RETRIES="1",
                OWN_GUID=sm.guid)
    user.do(*(f"connect {n} {sm.ports()[f'node0{n}']['lid']}" for n in (5, 6)))
    west.pull("node005")
    assert client.peers(1) == [("node005", "down")]
    west.pull("node006")
    east.pull("node05")
    assert user.failed(1) == [5] and "node05" in user.finish()


def test_the_recipe_lets_no_node_forge_and_outlives_a_nats_node(fabric):
    bus = RecipeBus(fabric.folder, fabric.processes).start()
    sm = fabric.manager(conf=bus.subscriber, opensm=NO_SWEEPS).start()
    bus.await_engines(1)
    clients = [Subscriber(fabric, bus.env["IBHERALD_SERVER"], **bus.env) for _ in range(6)]
    assert {client.watch(name) for name in ("node05", "node06") for client in clients} == {"up"}

    (bus.folder / "wrong").write_text("node:guess\n")
    refused = Subscriber(fabric, bus.url, options=["token_file", bus.folder / "wrong"], **bus.env)
    assert refused.program.expect("servers.lost")[0]["errno"] == errno.EACCES
    (bus.folder / "wrong").write_text((bus.folder / "node.login").read_text())
    assert Subscriber(fabric, bus.url).program.expect("servers.lost")[0]["errno"] == errno.EPROTO

    node, owner = bus.peer("node"), bus.peer("sm")
    owner.send("SUB ibherald-live.*.*.hello 1", "UNSUB 1 1")
    live, hello = owner.read()
    for subject in (live, "ibherald.default.port.down.0x1", "ibherald-state.default.x.part.1",
                    "$JS.API.STREAM.PURGE.ibherald-state", "$JS.API.CONSUMER.CREATE.ibherald"):
        node.publish(subject, "{}")
        assert "Permissions Violation" in node.read()[0]
    # The answer to a request goes wherever the node says, but only within its own account.
    until(lambda: sm.status()["subscribers"][0]["behind"] == 0)
    events = owner.ask("STREAM.INFO.ibherald")["state"]["messages"]
    request = json.dumps({"seq": max(map(int, json.loads(hello)["parts"].split()))})
    node.send("SUB ibherald-live.made.up.heartbeat 2")
    for reply in "ibherald.default.port.down.0x1", live, "ibherald-live.made.up.heartbeat":
        node.publish("$JS.API.DIRECT.GET.ibherald-state", request, reply)
    assert node.read()[0] == "ibherald-live.made.up.heartbeat"
    assert owner.ask("STREAM.INFO.ibherald")["state"]["messages"] == events

    refused.program.through("synced")
    [ours] = bus.nodes_of(sm.helper("server"))
    bus.kill(ours)
    for node in "node04", "node05":
        fabric.pull(node)
    for client in clients:
        assert client.peers(1) == [("node05", "down")] and client.seen == ["port.down"]
    refused.program.expect_any_order("port.down node04 link_down", "port.down node05 link_down")

    # With a second node hanging, JetStream can store nothing, and still no change is missed.
    [ours] = bus.nodes_of(sm.helper("server"))
    [other] = set(bus.running) - {ours}
    bus.freeze(other)
    fabric.pull("node06")
    for client in clients:
        assert client.peers(1) == [("node06", "down")]
        assert bus.nodes_of(client.program.process.pid) == [ours]
    bus.kill(other)


def test_changes_in_an_outage_are_fetched_and_a_lost_store_is_written_again(fabric):
    bus, sm = start(fabric)
    [ip], client = bus.ips, Subscriber(fabric, bus.url)
    assert client.watch("node05") == "up"
    stopped(client)
    bus.kill(ip)
    for step, kind in (fabric.pull, "port.down"), (fabric.plug, "port.up"):
        step("node05")
        sm.events.expect_types(kind)
    bus.start()
    sm.await_log("subscriber bus stores the state again")
    stopped(client, False)
    assert client.peers(2) == [("node05", "down"), ("node05", "up")] and "gap" not in client.seen

    bus.kill(ip, wipe=True)
    fabric.pull("node05")
    bus.start()
    assert client.peers(1) == [("node05", "down")]
    late = Subscriber(fabric, bus.url)
    late.tell("watch node0[5-6]")
    until(lambda: [late.state(name) for name in ("node05", "node06")] == ["down", "up"])
    assert "NATS has lost the state" in sm.log()


def test_split_fabric_and_frozen_master(build):
    t = rail_fabric(2, 2)
    t.host("near", "edge0")
    fabric = build(t)
    bus = Bus(fabric.folder, fabric.processes).start()
    first = fabric.manager("sm0", conf=bus.subscriber, opensm=MASTER).start()
    second = fabric.manager("sm1", conf=bus.subscriber, opensm=QUICK_TAKEOVER).start("standby")
    bus.await_engines(2)
    job, split = (Job(fabric, "-s", bus.url, "--peers", peers, "--ports", "*", "--grace", "0",
                      host=host)
                  for peers, host in (("gpu[00-03]", "gpu00"), ("near,gpu00", "near")))
    clients = [Subscriber(fabric, bus.url, host=host) for host in (None, "gpu00", "near")]
    assert {client.program.expect("hello")[0]["sm"] for client in clients} == {first.guid}
    assert {client.watch("gpu01") for client in clients} == {"up"}
    set_uplinks(fabric.pull, t, "edge0")
    second.events.through("sm.master")
    assert split.end() == 75
    until(lambda: [client.state("gpu01") for client in clients] == ["up", "up", "down"])
    assert job.runs()

    # NATS is well, and still has all that the frozen server has stored.
    pids = [second.process.pid, second.helper("engine"), second.helper("server")]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        assert clients[0].peers(1) == [("gpu01", "unknown")]
        assert job.runs()
    finally:
        for pid in reversed(pids):
            os.kill(pid, signal.SIGCONT)
    assert clients[0].peers(1) == [("gpu01", "up")]
    fabric.pull("gpu01-3")
    assert job.end() == 75


def test_a_storm_is_fetched_or_else_gives_a_gap_and_the_state(build):
    t = fat_tree(2, 4, 1, spare=1)
    t.switch("annex", 64)
    for leaf in range(60):
        t.switch(f"far{leaf}", 64)
        for host in range(60):
            t.host(f"far{leaf}-{host}", f"far{leaf}")
        t.cable(f"far{leaf}", "annex")
    t.cable("annex", "leaf1")
    fabric = build(t)
    bus, sm = start(fabric, opensm=NO_SWEEPS)
    everything, one = Subscriber(fabric, bus.url), Subscriber(fabric, bus.url)
    everything.program.through("synced")
    assert one.watch("far7-7") == "up"
    stopped(one)
    fabric.pull("annex")
    *_, lost = sm.events.through("view.lost cut_off")
    assert lost["ports"] == 3600
    states = [frame for frame in everything.program.through("view.lost cut_off")
              if frame["type"] in ("state", "gap")]
    assert [frame.get("state") for frame in states] == ["unknown"] * 3600
    stopped(one, False)
    assert one.peers(1) == [("far7-7", "unknown")]
    until(lambda: one.state("far7-7") and b'"gap"' in b"".join(one.program.raw))
    assert b"servers.lost" not in b"".join(one.program.raw)


def test_events_go_on_for_a_user_that_may_not_store_the_state(fabric):
    (fabric.folder / "nats.conf").write_text(json.dumps({"no_auth_user": "old", "authorization": {
        "users": [{"user": "old", "password": "x",
                   "permissions": {"publish": ["ibherald.>", "$JS.API.>"]}}]}}, indent=1))
    bus = Bus(fabric.folder, fabric.processes, options=["-c", fabric.folder / "nats.conf"]).start()
    sm = fabric.manager(conf=bus.subscriber).start()
    sm.await_log("subscriber bus cannot store the state")
    fabric.pull("node05")
    [status] = sm.await_status(lambda s: s["subscribers"][0]["delivered"] == 2)["subscribers"]
    assert status["ok"] and not status["failures"]


def test_a_subscriber_with_a_filter_does_not_publish_for_the_library(fabric):
    bus = Bus(fabric.folder, fabric.processes).start()
    sm = fabric.manager(conf=bus.subscriber + "host = node05\n").start()
    sm.await_status(lambda s: s["subscribers"][0]["delivered"])
    assert bus.peer().ask("STREAM.NAMES")["streams"] == ["ibherald"]
    sm.configure(bus.subscriber)
    client = Subscriber(fabric, bus.url)
    client.program.through("synced")
    assert "cannot store" not in sm.log()
    sm.configure(bus.subscriber + "host = node05\n")
    assert "has stopped" in client.program.through("servers.lost")[-1]["text"]
