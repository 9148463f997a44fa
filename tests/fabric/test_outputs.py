"""The log, the journal, the HTTP routes and the configuration, as users first meet them."""
import json
import socket
import subprocess

import pytest
from harness import PREFIX, ROOT, ibherald, until
from receivers import Tcp, Udp


def test_plugin_exports_one_symbol():
    symbols = subprocess.check_output(["nm", "-D", "--defined-only", PREFIX / "lib/libibherald.so"])
    assert [line.split()[-1] for line in symbols.splitlines()] == [b"osm_event_plugin"]


def test_same_bytes_go_everywhere(fabric):
    udp, tcp = Udp(), Tcp().listen().serve()
    sm = fabric.manager(conf=f"[subscriber a]\nurl = {udp.url}\n[subscriber b]\nurl = {tcp.url}\n"
                        "type = *.down\nhost = node0[5-6]\n", opensm=["force_log_flush FALSE"])
    sm.start()
    fabric.pull("node04")
    fabric.pull("node05")
    _, event = sm.events.expect("port.down node04 link_down", "port.down node05 link_down")
    udp.expect("sm.master", "port.down node04 link_down", "port.down node05 link_down")
    tcp.expect("sm.master", "port.down node05 link_down")
    assert udp.raw[-1] == tcp.raw[-1] == sm.events.raw[-1] == until(lambda: sm.journal()[2:])[0]
    sm.await_log(f"ibherald: port.down: {event['text']}")
    version = (ROOT / "VERSION").read_text().strip()
    assert f"ibherald: version {version} started for port {sm.guid}, " \
        f"configuration {sm.conf_file}, address {sm.address}" in sm.log()
    beat = udp.frame(heartbeats=True)
    assert (beat["type"], beat["sent"], beat["last"]) == ("heartbeat", 3, event["id"])


def test_late_subscriber_hears_of_it_and_then_heartbeats(fabric, sm):
    fabric.pull("node05")
    [event] = sm.events.expect("port.down node05 link_down")
    stream = sm.stream()
    hello, state, synced = stream.expect("hello", "state node05 down", "synced")
    assert (hello["role"], hello["view_lost"], synced["id"]) == ("master", False, event["id"])
    assert (state["reason"], state["since"], state["peer"]) == (
        "link_down", event["time"], event["peer"])
    assert stream.frame(heartbeats=True) == {
        "type": "heartbeat", "id": event["id"], "role": "master", "view_lost": False,
        "ports_up": 15}
    assert len(sm.stream("state=all").through("synced")) == 2 + 16
    assert sm.get("/v1/ports")["id"] == event["id"]


def test_filters(fabric, sm):
    ports = sm.ports()
    wanted, other = ports["node05"], ports["node09"]
    queries = ["host=NODE05", "host=x*,node0[5]", f"guid={wanted['guid']}", f"gid={wanted['gid']}",
               f"lid={wanted['lid']},999", f"peer=nobody,{wanted['lid']}",
               f"type=port.*&host=node05,node09&guid={wanted['node_guid']}"]
    streams = [sm.stream(q) for q in queries]
    ups = sm.stream("type=*.up")
    for stream in streams + [ups]:
        stream.expect("hello", "synced")
    for query in queries:
        assert [p["host"] for p in sm.get(f"/v1/ports?{query}")["ports"]] == ["node05"]
    assert sm.get(f"/v1/ports?host=node05&lid={other['lid']}")["ports"] == []
    fabric.pull("node09")
    fabric.pull("node05")
    sm.events.expect_any_order("port.down node09 link_down", "port.down node05 link_down")
    sm.stop()
    for stream in streams:
        stream.expect("port.down node05 link_down", "sm.stopped")
    ups.expect("sm.stopped")


@pytest.mark.parametrize("target, status, words", [
    ("/v1/events?hots=a", 400, "not a parameter"), ("/v1/events?guid=12", 400, "not a GUID"),
    ("/v1/events?type=port.dwon", 400, "matches no event type"), ("/v1/ports?lid=0", 400, "LID"),
    ("/v1/events?host=%zz", 400, "escapes"), ("/v2/events", 404, "/v1/events")])
def test_bad_requests_say_what_is_wrong(sm, target, status, words):
    answer = sm.request(target)
    assert answer.status == status and words in json.load(answer)["error"]


def test_ipv6_and_http_1_0(fabric):
    with socket.create_server(("::1", 0), family=socket.AF_INET6) as probe:
        port = probe.getsockname()[1]
    sm = fabric.manager()
    sm.configure(server=f"listen = {sm.address}, [::1]:{port}")
    sm.start()
    assert "16 up" in ibherald("status", IBHERALD_SERVER=f"[::1]:{port}").stdout
    with socket.create_connection(("::1", port)) as client:
        client.sendall(b"GET /v1/ports HTTP/1.0\n\n")
        client.shutdown(socket.SHUT_WR)
        assert len(json.loads(client.makefile("rb").read().split(b"\r\n\r\n")[1])["ports"]) == 16


def test_notices_are_decoded_and_sent_only_to_those_who_ask(fabric, sm):
    notices = sm.stream("type=trap.*")
    notices.through("synced")
    gids = "fe80" + "00" * 13 + "01" + "fe80" + "00" * 13 + "02"
    cases = [
        (144, "0000 0007 0001 02514868 0001", {"lid": 7, "capability_mask": "0x02514868",
                                               "node_description_changed": True}),
        (145, "0000 0007 0000 0002c90300000abc", {"system_image_guid": "0x0002c90300000abc"}),
        (256, "0000 0009 ffff 01 00 0015 00000003 5ec2e75ec2e75ec2",
         {"name": "bad M_Key", "lid": 9, "attribute": "0x0015"}),
        (257, "0000 0003 0004 00008001 50000011 00000022" + gids,
         {"name": "bad P_Key", "lid1": 3, "key": "0x00008001", "sl": 5, "qp1": 17, "qp2": 34,
          "gid1": "fe80::1", "gid2": "fe80::2"}),
        (258, "0000 0003 0004 80010000", {"name": "bad Q_Key", "key": "0x80010000"}),
        (259, "ff00 0003 0004 8001 50000011 00000022" + gids + "000a 0b",
         {"key": "0x8001", "gid2": "fe80::2", "switch_lid": 10, "switch_port": 11})]
    for number, details, fields in cases:
        fabric.send_traps("node05", sm, number, bytes.fromhex(details))
        trap = notices.expect("trap.notice")[0]["trap"]
        assert (trap["number"], trap["issuer"]["host"]) == (number, "node05")
        assert fields.items() <= trap.items()
    assert b"5ec2e7" not in b"".join(notices.raw)
    sm.finish()
    assert sum(b"trap.notice" in line for line in sm.journal()) == len(cases)


def test_bad_configuration_opens_nothing_until_it_is_mended(fabric):
    sm = fabric.manager(main="colour = red").launch()
    complaint = f'{sm.conf_file}:3: unknown key "colour"'
    sm.await_log("ibherald: sm.master")
    fabric.pull("node05")
    sm.await_log("ibherald: port.down: node05")
    assert complaint in sm.log() and not sm.helper("server") and not sm.state_dir.exists()
    assert ibherald("check-config", sm.conf_file, status=1).stderr == complaint + "\n"
    sm.configure()
    assert until(lambda: sm.states())["node05"] == "down"


def test_example_configuration_is_the_defaults(tmp_path):
    """Also with every key in it taken out of its comment."""
    example = (ROOT / "conf/ibherald.conf").read_text().split("#[server 0x")[0]
    (tmp_path / "empty").write_text("")
    (tmp_path / "full").write_text("\n".join(
        line[1:] if line[:1] == "#" and line[1:2].isalpha() and not line.endswith("=") else line
        for line in example.splitlines()))
    assert "max_connections = " in (tmp_path / "full").read_text().replace("#max", "")
    assert len({ibherald("check-config", file).stdout for file in (
        tmp_path / "empty", tmp_path / "full", ROOT / "conf/ibherald.conf")}) == 1


def test_other_plugins_share_the_two_lines(fabric):
    sm = fabric.manager()
    sm.opensm_lines = ["event_plugin_name missing ibherald",
                       "event_plugin_options other --conf_file /none "
                       f"ibherald --conf_file {sm.conf_file} third -v"]
    sm.start().finish()
