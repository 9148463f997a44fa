"""Every event in order, or an explicit gap and the current state."""
import base64
import hashlib
import hmac
import json
import os
import signal
import socket
import struct
import threading

import pytest
from harness import NO_SWEEPS, Lines, brief, loopback, until
from receivers import Tcp, Udp, Webhook, certificate
from simulation.topology import fat_tree


def churn(fabric, sm, rounds):
    """Kills and revives a leaf, and returns the events."""
    count = 2 * (1 + sum(c[0].startswith("node") for c in
                         fabric.topology.nodes["leaf1"].cables.values()))
    events = []
    for _ in range(rounds):
        fabric.pull("leaf1")
        events += sm.events.take(count // 2)
        fabric.plug("leaf1")
        sm.sweep()
        events += sm.events.take(count // 2)
    return events


@pytest.fixture
def wide(build):
    """Its leaf1 has 200 hosts, and so has leaf2, or else leaf1 would be most of the fabric."""
    t = fat_tree(1, 1, 0, spare=2)
    for leaf in 1, 2:
        t.switch(f"leaf{leaf}", 201)
        for n in range(200 * leaf - 200, 200 * leaf):
            t.host(f"node{n + 1:03}", f"leaf{leaf}")
        t.cable(f"leaf{leaf}", "leaf0")
    return build(t)


def flood(fabric, sm):
    """Some 750 KB of events: four rounds, as a fifth would be flapping."""
    return churn(fabric, sm, 4)


def restart_server(sm):
    os.kill(sm.helper("server"), signal.SIGKILL)
    sm.events.rest()
    sm.events = sm.stream()
    sm.events.through("synced")


def test_replay_across_restarts_then_live(fabric, sm):
    cursor = sm.status()["id"]
    events = churn(fabric, sm, 1)
    restart_server(sm)
    events += churn(fabric, sm, 1)
    sm.stop()
    events += sm.events.expect("sm.stopped")
    sm.start()
    stream = sm.stream(f"after={cursor}")
    replay = stream.through("synced")
    assert replay[1:-2] == events and brief(replay[-2]) == "sm.master"
    assert replay[-1]["id"] == replay[-2]["id"]
    live = churn(fabric, sm, 1)
    assert stream.take(len(live)) == live
    sm.stream(f"after={live[-1]['id']}").expect("hello", "synced")


def test_replay_meets_the_live_events_without_a_seam(wide):
    sm = wide.manager(opensm=NO_SWEEPS).start()
    cursor = sm.status()["id"]
    events = churn(wide, sm, 2)
    restart_server(sm)
    streams = []
    for _ in range(2):
        streams.append(sm.stream(f"after={cursor}"))
        events += churn(wide, sm, 1)
    for stream in streams:
        assert [f for f in stream.take(len(events) + 2) if "." in f["type"]] == events


def test_replays_from_the_journal_are_limited(wide):
    sm = wide.manager(opensm=NO_SWEEPS).start()
    cursor = sm.status()["id"]
    flood(wide, sm)
    until(lambda: sm.journal()[-1] == sm.events.raw[-1])
    restart_server(sm)
    # None of these reads enough to finish.
    answers = [sm.request(f"/v1/events?after={cursor}") for _ in range(65)]
    assert [answer.status for answer in answers] == [200] * 64 + [503]
    sm.stream(f"after={sm.status()['id']}").expect("hello", "synced")
    answers[0].close()
    until(lambda: sm.request(f"/v1/events?after={cursor}").status == 200)


@pytest.mark.parametrize("cursor", ["nonsense", "0badc0de:1", "{run}:999", "0badc0de:0"])
def test_unknown_cursor_gets_a_gap_and_the_state(fabric, sm, cursor):
    fabric.pull("node05")
    [event] = sm.events.take(1)
    sm.stream("after=" + cursor.format(run=event["id"][:8])).expect(
        "hello", "gap", "state node05 down", "synced")


def test_journal_stays_under_its_cap_and_an_old_cursor_gets_a_gap(wide):
    hook = Webhook()
    hook.status = 503
    sm = wide.manager(main="journal_size = 64K", conf=f"[subscriber late]\nurl = {hook.url}",
                      opensm=NO_SWEEPS).start()
    events = churn(wide, sm, 1)
    wide.pull("node007")
    sm.events.expect("port.down node007 link_down")
    sm.stop()
    files = list(sm.journal_dir.glob("*.v1.jsonl"))
    assert len(files) > 4 and 48 << 10 < sum(f.stat().st_size for f in files) <= 64 << 10
    sm.start()
    sm.stream(f"after={events[0]['id']}").expect("hello", "gap", "state node007 down", "synced")
    assert sm.stream(f"after={events[-3]['id']}").take(3)[1:] == events[-2:]
    hook.status = 200
    hook.expect("gap", "state node007 down", "synced")


def test_ids_are_not_reused_after_a_kill_that_tore_the_journal(fabric, sm):
    fabric.pull("node05")
    fabric.pull("node06")
    kept, torn = sm.events.take(2)
    until(lambda: len(sm.journal()) == 3 and (sm.journal_dir / "state").exists())
    sm.kill()
    [file] = sm.journal_dir.glob("*.jsonl")
    os.truncate(file, file.stat().st_size - 100)
    sm.start()
    again = sm.stream(f"after={kept['id']}").expect(
        "hello", "sm.master", "port.down node06 link_down", "synced")
    assert torn["id"] not in [e.get("id") for e in again]
    sm.stream(f"after={torn['id']}").expect("hello", "gap")


def test_subscriber_that_stops_reading_delays_nobody_and_is_cut_off(wide):
    sm = wide.manager(opensm=NO_SWEEPS).start()
    stuck = socket.socket()
    stuck.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    stuck.connect((sm.ip, sm.port))
    stuck.sendall(b"GET /v1/events HTTP/1.0\r\n\r\n")
    flooded = threading.Event()

    def slowly(lines):
        """It falls far behind, but is not taken for stuck however long the flood lasts."""
        for line in lines:
            flooded.wait(0.02)
            yield line
    slow = Lines(slowly(sm.request("/v1/events")))
    sm.await_status(lambda s: s["streams"]["open"] == 3)
    events = flood(wide, sm)
    flooded.set()
    assert [f for f in slow.take(len(events) + 2) if "." in f["type"]] == events
    sm.await_status(lambda s: s["streams"]["open"] == 2)
    got = [json.loads(line) for line in stuck.recv(1 << 20).split(b"\n")[:-1]
           if line.startswith(b'{"v"')]
    assert got and got == events[:len(got)]


def test_tcp_and_webhook_catch_up_in_order_across_a_restart(fabric):
    tcp, hook, udp = Tcp(), Webhook(), Udp()
    hook.status = 500
    sm = fabric.manager(conf="".join(f"[subscriber s{n}]\nurl = {r.url}\n"
                                     for n, r in enumerate([tcp, hook, udp]))).start()
    churn(fabric, sm, 1)
    assert len(udp.take(11)) == 11
    status = sm.await_status(lambda s: len(s["warnings"]) == 2)
    assert [(s["ok"], s["behind"]) for s in status["subscribers"][:2]] == [(False, 11)] * 2
    sm.stop()
    sm.start()
    tcp.listen().serve()
    hook.status = 200
    for receiver in tcp, hook:
        journal = until(lambda: sm.journal()[12:] and sm.journal())
        assert receiver.take(13) == list(map(json.loads, journal)) and receiver.raw == journal
    sm.stop()
    sm.start()
    for receiver in tcp, hook:
        receiver.expect("sm.stopped", "sm.master")


def test_run_that_began_with_a_bad_file_gives_its_subscribers_a_gap(fabric):
    hook = Webhook()
    conf = f"[subscriber a]\nurl = {hook.url}"
    sm = fabric.manager(conf=conf).start()
    sm.stop()
    hook.expect("sm.master", "sm.stopped")
    sm.configure(conf, main="colour = red")
    sm.launch().await_log("ibherald: sm.master", 2)
    fabric.pull("node05")
    sm.await_log("ibherald: port.down")
    sm.configure(conf)
    # A server that starts before the saved state is read is replaced, and may have begun its gap.
    told = list(map(brief, hook.through("synced")))
    assert told[0] == "gap" and told[-3:] == ["gap", "state node05 down", "synced"]


def test_tcp_receiver_that_dies_with_events_unread_gets_them_again(fabric):
    tcp = Tcp().listen()
    sm = fabric.manager(conf=f"[subscriber a]\nurl = {tcp.url}").start()
    first = tcp.socket.accept()[0]
    fabric.pull("node05")
    sm.await_status(lambda s: s["subscribers"][0]["delivered"] == 2)
    first.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    first.close()
    tcp.serve().expect("sm.master", "port.down node05 link_down")


def test_webhooks_are_signed_and_verify_the_certificate(fabric, tmp_path):
    ip, key = loopback(), os.urandom(32)
    cert = certificate(tmp_path, "hook", ip)
    good, wrong_name, unknown = Webhook(cert, ip), Webhook(cert), \
        Webhook(certificate(tmp_path, "other", other := loopback()), other)
    (tmp_path / "secret").write_text(f"whsec_{base64.b64encode(key).decode()}\n")
    sm = fabric.manager(conf=f"""
        [subscriber good]\nurl = {good.url}\nca_file = {cert[0]}\nsecret_file = {tmp_path}/secret
        [subscriber wrong-name]\nurl = {wrong_name.url}\nca_file = {cert[0]}
        [subscriber unknown]\nurl = {unknown.url}""").start()
    [event] = good.expect("sm.master")
    headers = good.headers[0]
    signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + good.raw[0]
    assert headers["webhook-id"] == event["id"]
    assert headers["webhook-signature"] == "v1," + base64.b64encode(
        hmac.digest(key, signed, hashlib.sha256)).decode()
    status = sm.await_status(lambda s: len(s["warnings"]) == 2)
    assert all("certificate" in warning for warning in status["warnings"])
    assert not wrong_name.headers and not unknown.headers


def test_hanging_subscriber_and_name_lookup_hold_up_no_other(fabric, tmp_path):
    """OpenSM gets an /etc/hosts of its own: a pipe that nobody writes to."""
    mute, hook = Tcp().listen(), Webhook()
    os.mkfifo(tmp_path / "hosts")
    sm = fabric.manager(conf=f"""
        [subscriber lookup]\nurl = tcp://localhost:7866
        [subscriber mute]\nurl = {mute.url.replace('tcp', 'http')}/
        [subscriber fine]\nurl = {hook.url}""")
    sm.mount(f"--bind {tmp_path}/hosts /etc/hosts")
    sm.start()
    fabric.pull("node05")
    hook.expect("sm.master", "port.down node05 link_down")
    sm.events.expect("port.down node05 link_down")
    assert [(s["delivered"], s["failures"]) for s in sm.status()["subscribers"][:2]] == [(0, 0)] * 2
    sm.finish()


def test_subscribers_are_reloaded_and_a_bad_file_changes_nothing(fabric, sm):
    first, second = Udp(), Tcp().listen().serve()
    sm.configure(f"[subscriber first]\nurl = {first.url}")
    sm.process.send_signal(signal.SIGHUP)
    sm.await_status(lambda s: s["subscribers"])
    sm.configure(f"[subscriber second]\nurl = {second.url}\nlid = none")
    sm.await_log("the old settings stay in force")
    sm.await_status(lambda s: f"{sm.conf_file}:9" in str(s["warnings"]))
    fabric.pull("node05")
    first.expect("port.down node05 link_down")
    sm.configure(f"[subscriber second]\nurl = {second.url}")
    sm.await_status(lambda s: s["subscribers"][0]["name"] == "second" and not s["warnings"])
    fabric.pull("node06")
    second.expect("port.down node06 link_down")
    sm.events.expect_any_order("port.down node05 link_down", "port.down node06 link_down")
    sm.finish()
    assert all(json.loads(line)["type"] == "heartbeat" for line in first.queue.queue)
