"""Chat messages, silences and forgetting."""
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from email.utils import formatdate

import pytest
from harness import (FAST_COUNTERS, FAST_PROBES, MASTER, PREFIX, QUICK_TAKEOVER, brief, environment,
                     ibherald, until)
from pagers import Chat
from simulation.topology import fat_tree, rail_fabric

LEAF2 = [f"port.down node{n:02} unreachable" for n in range(8, 12)]


def local(sm, *args, **options):
    return ibherald(*args, "--state-dir", sm.state_dir, **options)


def await_state(sm):
    until((sm.journal_dir / "state").exists)


def test_a_dead_leaf_is_one_message_and_its_return_one_more(fabric):
    chats = Chat("slack"), Chat("teams", "type = *.down")
    sm = fabric.manager(conf="".join(chat.conf for chat in chats)).start()
    fabric.pull("leaf2")
    for chat in chats:
        told = chat.message()
        assert told.endswith("4 ports are down with it: node[08-11]")
        assert told in sm.cli("log").stdout
    for port in 5, 6:
        fabric.plug("leaf2", port)
    sm.events.through("switch.up leaf2")
    # Its hosts take longer to come back than a message otherwise waits.
    time.sleep(3)
    fabric.plug("leaf2")
    for chat in chats:
        assert chat.message() == "switch leaf2 is up; 4 ports are up with it: node[08-11]"
    # Within a second of the last message, the next would wait for the next start.
    time.sleep(1.2)
    sm.stop()
    assert [chat.message().endswith("has stopped") for chat in chats] == [True, True]


def test_half_a_fabric_is_one_message_within_the_limits(build):
    topology = fat_tree(16, 16, 2, digits=3)
    for number, node in enumerate(n for n in topology.nodes.values() if n.kind == "Ca"):
        node.description = f"rack{number}-{'x' * 30}{number} mlx5_0"
    fabric, chat = build(topology), Chat()
    fabric.manager("node000", conf=chat.conf).start()
    fabric.sim.do(*(f'Unlink "leaf{n}"' for n in range(1, 16)))
    told = chat.message()
    assert told.startswith("15 switches are down: leaf[1-15]; 240 ports are down with them: ")
    assert told.endswith("...") and len(told) <= 3000 and chat.queue.empty()


def test_a_reboot_is_one_incident_and_a_bounce_one_line(fabric):
    chat = Chat()
    sm = fabric.manager(conf=FAST_PROBES + chat.conf).start()
    sm.await_hosts()
    fabric.crash("node05")
    assert "its kernel does not answer" in chat.message()
    fabric.pull("node05")
    sm.events.through("port.down node05 link_down")
    fabric.plug("node05")
    fabric.revive("node05")
    assert re.fullmatch("the host behind node05 .* answers again", chat.message())
    fabric.sim.do('Unlink "node06"')
    sm.events.through("port.down node06 link_down")
    fabric.plug("node06")
    # On a busy machine the port may come back too late for the same message.
    told = chat.message()
    assert "node06 mlx5_0 port 1 is down" in told
    assert told.startswith("Ended after ") or "node06 mlx5_0 port 1 is up" in chat.message()


def test_a_rail_and_a_host_read_differently(build):
    fabric, chat = build(rail_fabric(1, 3, 4, 0)), Chat()
    fabric.manager("sm0", conf=chat.conf).start()
    fabric.pull("gpu00-3")
    fabric.sim.do(*(f'Unlink "gpu01-{n}"' for n in range(4)))
    assert chat.lines(2) == ["gpu00 has lost mlx5_3 (1 of 4): no link to leaf0-3 port 1",
                             "gpu01 is down: it has lost all its 4 ports"]
    fabric.sim.do(*(f'ReLink "gpu01-{n}"' for n in range(4)))
    assert chat.message() == "gpu01 is up again"


@pytest.mark.slow
def test_a_host_that_returns_without_some_rails_is_not_called_up(build):
    fabric, chat = build(rail_fabric(1, 3, 3, 0)), Chat()
    fabric.manager("sm0", conf=chat.conf + FAST_PROBES).start()
    fabric.sim.do(*(f'Unlink "gpu01-{n}"' for n in range(3)))
    assert chat.message() == "gpu01 is down: it has lost all its 3 ports"
    fabric.plug("gpu01-0")
    assert "gpu01 is back with only 1 of its 3 ports" in chat.message(timeout=70)


def test_a_leaf_that_dies_just_before_the_master_is_told(fabric):
    chat = Chat()
    first = fabric.manager(conf=chat.conf, opensm=MASTER).start()
    second = fabric.manager("node04", conf=chat.conf, opensm=QUICK_TAKEOVER).start("standby")
    fabric.pull("leaf2")
    second.events.through("switch.down leaf2")
    first.kill()
    until(lambda: "switch leaf2 is down" in chat.message())


@pytest.mark.slow
@pytest.mark.parametrize("restarts", [False, True])
def test_what_the_master_has_failed_to_post_is_told_at_the_takeover(fabric, restarts):
    chat = Chat()
    first = fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node04", conf=chat.conf, opensm=QUICK_TAKEOVER).start("standby")
    fabric.pull("leaf2")
    until(lambda: "switch.down" in (second.journal_dir / "cursors").read_text())
    if restarts:
        second.stop()
        second.start("standby").await_time(2)
    first.kill()
    until(lambda: "Still not mended: switch leaf2 is down" in chat.message())


def test_end_is_told_by_a_standby_that_comes_back_as_the_master(fabric):
    chat = Chat()
    first = fabric.manager(opensm=MASTER).start()
    second = fabric.manager("node04", conf=chat.conf, opensm=QUICK_TAKEOVER).start("standby")
    until(lambda: "slack" in (second.journal_dir / "cursors").read_text())
    fabric.pull("leaf2", 5)
    second.events.through("link.down leaf2 spine0")
    fabric.plug("leaf2", 5)
    first.sweep()
    until(lambda: b'"link.up"' in b"".join(second.journal()))
    second.kill()
    first.kill()
    second.start()
    until(lambda: re.search("Ended after .*: the link from leaf2 port 5", chat.message()))


def test_fault_that_is_back_is_told_again_if_its_end_was_told_and_not_saved(fabric):
    chat = Chat()
    sm = fabric.manager(conf=chat.conf).start()
    cursors = sm.journal_dir / "cursors"
    fabric.pull("leaf2", 5)
    saved = until(lambda: "link.down" in (text := cursors.read_text()) and text)
    fabric.plug("leaf2", 5)
    until(lambda: chat.message().endswith("is up"))
    fabric.pull("leaf2", 5)
    assert chat.message().endswith("is down")
    sm.stop()
    cursors.write_text(saved)
    sm.start()
    until(lambda: "Still not mended: the link from leaf2 port 5" in chat.message())


def test_standby_saves_no_cursor_past_a_fault_that_it_may_yet_tell(fabric):
    """If it took over, told of the fault and was killed, the next run would not tell the end."""
    fabric.manager(opensm=MASTER).start()
    standby = fabric.manager("node04", conf=Chat().conf, opensm=QUICK_TAKEOVER).start("standby")
    fabric.pull("node09")
    fell = int(standby.events.through("port.down node09 link_down")[-1]["id"].split(":")[1])

    def saved_past_it():
        saved = (standby.journal_dir / "cursors").read_text()
        return max(map(int, re.findall(r":(\d+)", saved)), default=0) >= fell and saved

    assert "port.down" in until(saved_past_it)


def test_a_crash_under_a_silence_is_told_when_only_the_link_has_returned(fabric):
    chat = Chat()
    sm = fabric.manager(conf=FAST_PROBES + chat.conf).start()
    sm.await_hosts()
    await_state(sm)
    local(sm, "silence", "node05", "--for", "1h")
    for step, event in [(fabric.crash, "host.down node05"),
                        (fabric.pull, "port.down node05 link_down")]:
        step("node05")
        sm.events.through(event)
    local(sm, "silence", "--end", "all")
    assert chat.message().startswith("Still not mended: node05 is down: its kernel stopped")
    fabric.plug("node05")
    sm.events.through("port.up node05")
    fabric.pull("node06")
    assert chat.message() == "node06 mlx5_0 port 1 is down: no link to leaf1 port 3"


@pytest.mark.parametrize("is_damaged", [False, True])
def test_no_master_is_still_told_after_a_restart_and_so_is_its_end(fabric, is_damaged):
    chat = Chat()
    master = fabric.stock_opensm("node00", MASTER)
    daemon = fabric.observer("node08", conf=chat.conf).start("observer")
    master.kill()
    assert chat.message().startswith("no master subnet manager answers")
    until(lambda: "sm.missing" in (daemon.journal_dir / "cursors").read_text())
    daemon.kill()
    if is_damaged:
        (daemon.journal_dir / "cursors").write_text("curs")
    daemon.start("observer")
    assert ("no master" in chat.message()) == is_damaged
    assert [fault["type"] for fault in daemon.get("/v1/faults")["faults"]] == ["sm.missing"]
    fabric.stock_opensm("node04", MASTER)
    assert chat.message() == "a master subnet manager answers again"


def test_a_rail_that_is_forgotten_before_it_was_told_is_not_said_to_be_mended(build):
    fabric, chat = build(rail_fabric(2, 2, 2, 0)), Chat()
    sm = fabric.manager("sm0", conf=chat.conf).start()
    await_state(sm)
    fabric.pull("gpu01-1")
    sm.events.expect("port.down gpu01 link_down")
    local(sm, "forget", "gpu01:mlx5_1")
    assert re.search("Forgotten after|is forgotten", chat.message())


def test_an_end_while_nothing_ran_is_told_also_within_a_silence(fabric):
    chat = Chat()
    sm = fabric.manager(conf=chat.conf).start()
    await_state(sm)
    fabric.pull("node05")
    assert "is down" in chat.message()
    local(sm, "silence", "node05", "--for", "1h")
    until(lambda: "port.down" in (sm.journal_dir / "cursors").read_text())
    sm.kill()
    fabric.plug("node05")
    sm.start()
    until(lambda: "node05 mlx5_0 port 1 is up" in chat.message())


def test_what_began_and_ended_in_runs_that_saved_nothing_is_told(fabric):
    chat = Chat()
    sm = fabric.manager(conf=chat.conf).start()
    await_state(sm)
    cursors = sm.journal_dir / "cursors"
    until(lambda: ":1" in cursors.read_text())
    before = cursors.read_text()
    fabric.pull("node05")
    assert "is down" in chat.message()
    fabric.plug("node05")
    until(lambda: "port.up" in sm.cli("log").stdout)
    sm.kill()
    cursors.write_text(before)
    sm.start()
    until(lambda: re.search("Ended after .*: node05 mlx5_0 port 1 is down", chat.message()))


def test_cursor_stays_before_a_rail_that_waits_for_its_host(build):
    """A next run that began amid a host's ports would tell the end of rails, and not the host's."""
    fabric, chat = build(rail_fabric(2, 2, 2, 0)), Chat()
    sm = fabric.manager("sm0", conf=chat.conf).start()
    await_state(sm)
    fabric.pull("gpu01-1")
    [down] = sm.events.expect("port.down gpu01 link_down")
    until(lambda: down["id"] in (sm.journal_dir / "cursors").read_text())
    assert not chat.queue.empty()


@pytest.mark.parametrize("service", ["slack", "teams"])
def test_a_name_can_neither_mention_nor_link(build, service):
    topology = fat_tree(1, 3, 0)
    topology.nodes["node01"].description = "<!channel> @here [a](http://x.example) <at>b</at> &"
    fabric, chat = build(topology), Chat(service)
    fabric.manager(conf=chat.conf).start()
    fabric.pull("node01")
    assert topology.nodes["node01"].description in chat.message().replace("\u200b", "")
    text = chat.raw[0].decode().replace("http://adaptivecards.io", "")
    assert not re.search(r"<[!a/]|@here|://|\]\(|x\.example", text)


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_kept_and_headers_are_sent(fabric, as_date):
    headers = fabric.folder / "headers"
    headers.write_bytes(b"\xef\xbb\xbf# ours\r\nAuthorization: Bearer a b\r\n\r\n X-Team:hpc ")
    chat = Chat(more=f"headers_file = {headers}")
    sm = fabric.manager(conf=chat.conf).start()
    chat.status, due = 429, int(time.time()) + 7
    chat.retry_after = formatdate(due, usegmt=True) if as_date else "3"
    fabric.pull("node05")
    until(lambda: chat.refused)
    chat.status = 200
    assert "node05" in chat.message()
    assert time.time() >= due if as_date else chat.times[-1] - chat.times[-2] >= 3
    assert (chat.headers[0]["Authorization"], chat.headers[0]["X-Team"]) == ("Bearer a b", "hpc")
    assert "Bearer" not in sm.log() + json.dumps(sm.status())


def test_what_is_held_back_outlasts_a_crash(fabric):
    chat = Chat()
    chat.status = 503
    sm = fabric.manager(conf=chat.conf).start()
    until((sm.journal_dir / "cursors").exists)
    fabric.pull("node05")
    until(lambda: chat.refused)
    sm.kill()
    chat.status = 200
    sm.start()
    assert chat.message().startswith("node05 mlx5_0 port 1 is down")


@pytest.mark.parametrize("lines, complaint", [
    ("url = http://h/x\nformat = irc", "json, slack, teams or alertmanager"),
    ("url = udp://h:1\nformat = slack", "for http and https"),
    ("url = http://h:9093/\nformat = alertmanager", "/api/v2/alerts"),
    ("url = http://h/x\nheaders_file = FOLDER/bare", 'is not "Name: value"'),
    ("url = http://h/x\nheaders_file = FOLDER/ours", "sets itself")])
def test_a_wrong_pager_is_refused(tmp_path, lines, complaint):
    (tmp_path / "bare").write_text("s3cret\n")
    (tmp_path / "ours").write_text("content-type: s3cret\n")
    (tmp_path / "conf").write_text("[subscriber a]\n" + lines.replace("FOLDER", str(tmp_path)))
    said = ibherald("check-config", tmp_path / "conf", status=1).stderr
    assert complaint in said and "s3cret" not in said


def test_a_silence_spares_people_and_not_programs_and_outlasts_a_crash(fabric):
    chat = Chat()
    sm = fabric.manager(conf=chat.conf).start()
    await_state(sm)
    begun = local(sm, "silence", "leaf2", "node[04-05]", "--for", "4h", "--reason", "new feed")
    assert "leaf2 node[04-05]" in begun.stdout
    fabric.pull("leaf2")
    fabric.pull("node04")
    assert {e["silenced"] for e in sm.events.take(6)} == {"new feed"}
    fabric.pull("node06")
    assert "silenced" not in sm.events.frame()
    assert chat.message() == "node06 mlx5_0 port 1 is down: no link to leaf1 port 3"
    until(lambda: len(sm.journal()) == 8 and sm.status()["subscribers"][0]["behind"] == 0)
    until(lambda: (sm.journal_dir / "cursors").read_text().endswith(":8\n"))
    sm.kill()
    sm.start()
    assert chat.message().endswith("is the master")
    assert sm.cli("silence").stdout == local(sm, "silence", "--list").stdout == begun.stdout
    assert sorted(name for name, p in sm.ports().items() if p.get("silence") == 1) == [
        "node04", "node05", "node08", "node09", "node10", "node11"]
    assert sm.link("spine0:3")["silence"] == 1
    metrics = sm.request("/metrics").read().decode()
    assert re.findall(r"node\d\d|leaf2", metrics) == ["node06"]
    assert re.findall(r"node\d\d", sm.cli("report").stdout) == ["node06"]
    assert "(silenced: new feed)" in sm.cli("log", "node04").stdout

    assert sm.cli("silence", "--end", "leaf2").stdout == (
        "Silence 1 has ended, for leaf2 node[04-05].\n")
    reminders = sm.events.take(6)
    assert sorted(e["still"] for e in reminders) == ["port.down"] * 5 + ["switch.down"]
    assert chat.message().splitlines() == [
        "Still not mended: switch leaf2 is down: no path reaches it; "
        "4 ports are down with it: node[08-11]",
        "Still not mended: node04 mlx5_0 port 1 is down: no link to leaf1 port 1"]
    assert "leaf2" in sm.request("/metrics").read().decode()
    assert sm.cli("silence").stdout == "Nothing is silenced.\n"


def test_a_silence_that_runs_out_while_nothing_runs_is_told_afterwards(fabric, sm):
    await_state(sm)
    local(sm, "silence", "node05,node06", "--for", "1h")
    local(sm, "silence", "node06", "--for", "2h")
    for node in "node05", "node06":
        fabric.pull(node)
    assert {e["silenced"] for e in sm.events.take(2)} == {"planned work"}
    sm.stop()
    saved = json.loads((sm.journal_dir / "silences").read_text())
    saved["silences"][0].update(since="2020-01-01T00:00:00Z", until="2020-01-01T01:00:00Z")
    (sm.journal_dir / "silences").write_text(json.dumps(saved))
    sm.start()
    until(lambda: [s["id"] for s in sm.get("/v1/silences")["silences"]] == [2])
    sm.stop()
    assert list(map(brief, map(json.loads, sm.journal()[-3:]))) == [
        "sm.master", "silence.ended node05", "sm.stopped"]


def test_a_silenced_cable_does_not_hide_its_switch_nor_an_end_that_people_await(fabric):
    chat = Chat()
    sm = fabric.manager(conf=chat.conf).start()
    await_state(sm)
    fabric.pull("node05")
    assert "is down" in chat.message()
    local(sm, "silence", "leaf2:1", "node05", "--for", "1h")
    fabric.plug("node05")
    assert "node05 mlx5_0 port 1 is up" in chat.message()
    fabric.pull("leaf2")
    assert chat.message().endswith("3 ports are down with it: node[09-11]")


def test_damaged_silences_end_and_are_kept_aside(sm):
    sm.stop()
    (sm.journal_dir / "silences").write_text('{"v":1,"silen')
    sm.start()
    sm.await_log("the saved silences are damaged")
    assert (sm.journal_dir / "silences.unreadable").read_text() == '{"v":1,"silen'
    local(sm, "silence", "node05", "--for", "1h")


def test_wrong_requests_change_nothing(sm):
    await_state(sm)
    for args, status, complaint in [
            (["silence", "node05"], 2, "--for 4h"),
            (["silence", "node05", "--for", "400d"], 2, "366d"),
            (["silence", "--for", "1h"], 2, "name the hosts"),
            (["silence", "node05", "--for", "1h", "--reason", "x" * 128], 2, "127 bytes"),
            (["silence", "gpu[09-16]", "--for", "1h"], 1, "known as gpu[09-16]"),
            (["silence", "--end", "7"], 1, "no silence has the id or the target 7"),
            (["forget", "node05", "leaf2", "leaf2:5"], 1, "not forgotten: leaf2,leaf2:5,node05"),
            (["forget", "nobody"], 1, "known as nobody")]:
        assert complaint in local(sm, *args, status=status).stderr
    assert sm.get("/v1/silences")["silences"] == []
    sm.finish()
    assert "no engine" in local(sm, "silence", "node05", "--for", "1h", status=3).stderr


def test_only_root_changes_anything(sm):
    await_state(sm)
    name = (sm.journal_dir / "control").read_text()
    request = json.dumps({"silence": {"since": "2020-01-01", "until": "2099-01-01", "reason": "r",
                                      "targets": "node05", "peer": "node05"}})
    script = ("import socket\ns = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
              f"s.connect('\\0ibherald/{name}')\ns.send(b'{request}')\nprint(s.recv(999).decode())")

    def ask(user):
        return subprocess.run(["/usr/bin/python3", "-c", script], user=user, cwd="/",
                              capture_output=True, text=True).stdout.strip()

    assert not ask("nobody") and sm.get("/v1/silences")["silences"] == []
    assert json.loads(ask("root"))["silence"]["id"] == 1
    # The engine answers before it has saved the silence, and the command reads the saved ones.
    until(lambda: "node05" in (sm.journal_dir / "silences").read_text())
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for file in "control", "silences":
            shutil.copy(sm.journal_dir / file, folder)
        shutil.copy(PREFIX / "bin/ibherald", folder)
        shutil.copy(PREFIX / "lib/libibherald-client.so.1", folder)
        argv = [f"{folder}/ibherald", "silence", "--end", "all", "--state-dir", folder]
        done = subprocess.run(argv, user="nobody", env=environment(LD_LIBRARY_PATH=folder),
                              capture_output=True, text=True)
        assert done.returncode == 1 and "only root" in done.stderr


def test_what_is_forgotten_stays_so_and_its_return_is_told(fabric, sm):
    await_state(sm)
    fabric.pull("leaf2")
    sm.events.expect_any_order("switch.down leaf2", *LEAF2)
    fabric.pull("node05")
    fabric.pull("leaf3", 5)
    sm.events.expect_any_order("port.down node05 link_down", "link.down leaf3 spine0")
    live = sm.stream("state=live")
    live.through("synced")
    covered_by_their_switch = ["node08", "leaf2:2", "leaf2:5"]
    assert local(sm, "forget", "leaf2", "node05", "leaf3:5", *covered_by_their_switch).stdout == (
        "Forgotten: leaf2,leaf2:[2,5],leaf3:5,node[05,08]\n")
    told = sm.events.take(7)
    assert {e["reason"] for e in told} == {"retired"}
    assert sorted(e["type"] for e in told) == [
        "link.forgotten", *["port.forgotten"] * 5, "switch.forgotten"]
    sm.sweep()
    sm.stop()
    assert "node05" not in [frame["host"] for frame in live.rest() if frame["type"] == "state"]
    sm.start()
    assert set(sm.states().values()) == {"up"} and len(sm.ports()) == 11 and not sm.problems()
    fabric.plug("node05")
    sm.events.expect("port.up node05")
    sm.finish()


def test_a_replaced_cable_gets_a_clean_record(fabric):
    sm = fabric.manager(conf=FAST_COUNTERS).start()
    await_state(sm)
    sm.await_counters()
    fabric.saturate("leaf1", 2)
    sm.events.expect("link.errors node05 leaf1")
    local(sm, "forget", "leaf1:2")
    [clean] = sm.events.expect("link.clean node05 leaf1")
    assert clean["reason"] == "retired"
    until(lambda: sm.get("/v1/links?peer=leaf1:2")["links"])
    assert (sm.link("leaf1:2")["state"], sm.problems()) == ("up", {})
    sm.finish()
