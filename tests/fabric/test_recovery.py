"""Starts from a folder that is damaged, or far behind."""
import contextlib
import ctypes
import json
import os
import re
import subprocess
from datetime import date, timedelta
from pathlib import Path

import pytest
from harness import brief, until
from receivers import Tcp, Webhook


def cut_in_half(file):
    half = file.read_bytes()[:file.stat().st_size // 2]
    file.write_bytes(half)
    return half


def exchange(a, b):
    at_fdcwd, rename_exchange = -100, 2
    assert not ctypes.CDLL(None).renameat2(at_fdcwd, bytes(a), at_fdcwd, bytes(b), rename_exchange)


def stop_with_faults_and_change_them(fabric, sm):
    """Returns the last event."""
    until((sm.journal_dir / "state").exists)
    fabric.pull("node05")
    fabric.pull("node06")
    fabric.pull("leaf3", 5)
    sm.events.expect_any_order("port.down node05 link_down", "port.down node06 link_down",
                               "link.down leaf3 spine0")
    sm.stop()
    fabric.plug("node05")
    fabric.plug("leaf3", 5)
    fabric.pull("node09")
    return sm.events.expect("sm.stopped")[0]


@pytest.mark.parametrize("damage", [cut_in_half, lambda file: file.unlink()])
def test_damaged_state_is_rebuilt_and_every_change_is_told(fabric, sm, damage):
    last = stop_with_faults_and_change_them(fabric, sm)
    half = damage(sm.journal_dir / "state")
    sm.start()
    replay = sm.stream(f"after={last['id']}")
    replay.expect("hello", "sm.master")
    replay.expect_any_order("link.up leaf3 spine0", "port.up node05", "port.down node09 link_down")
    assert sm.states()["node06"] == "down"
    assert "it is rebuilt" in sm.log() and "it is rebuilt" in str(sm.status()["warnings"])
    if half:
        assert (sm.journal_dir / "state.unreadable").read_bytes() == half
    sm.finish()


def test_without_any_state_there_is_a_gap_and_known_faults_stay(fabric, sm):
    last = stop_with_faults_and_change_them(fabric, sm)
    cut_in_half(sm.journal_dir / "state")
    cut_in_half(sm.journal_dir / "state.previous")
    sm.start()
    sm.stream(f"after={last['id']}").expect("hello", "gap", "state node06 down", "synced")
    assert "subscribers get a gap" in str(sm.status()["warnings"])
    sm.finish()
    assert sorted(brief(json.loads(line)) for line in sm.journal()[5:]) == [
        "link.up leaf3 spine0", "port.up node05", "sm.master", "sm.stopped"]


def test_state_outlasts_a_long_storm_of_notices_and_a_kill(fabric, sm):
    fabric.pull("node05")
    [down] = sm.events.take(1)
    fabric.send_traps("node03", sm, 257)
    until(lambda: b"trap.notice" in sm.journal()[-1] and (sm.journal_dir / "state").exists())
    sm.kill()
    notice = sm.journal()[-1]
    run, seq = json.loads(notice)["id"].split(":")
    [file] = sm.journal_dir.glob("*.jsonl")
    size, last = file.stat().st_size, int(seq) + 170_000
    with file.open("ab") as out:
        out.writelines(notice.replace(f"{run}:{seq}".encode(), f"{run}:{n}".encode())
                       for n in range(int(seq) + 1, last + 1))
    sm.configure(main="journal_size = 1G")
    fabric.pull("node06")
    try:
        sm.start()
        sm.stream(f"after={run}:{last}").expect(
            "hello", "sm.master", "port.down node06 link_down", "synced")
        assert sm.ports()["node05"]["since"] == down["time"]
    finally:
        # Every line that is left is checked against the schema, which is slow.
        with file.open("ab") as out:
            out.truncate(size)


@pytest.mark.parametrize("damage", [lambda text: b"", lambda text: bytes(len(text)),
                                    lambda text: text[:-3]], ids=["empty", "zeros", "cut"])
def test_damaged_cursors_give_a_gap_and_the_state(fabric, damage):
    tcp = Tcp()
    sm = fabric.manager(conf=f"[subscriber late]\nurl = {tcp.url}").start()
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    cursors = sm.journal_dir / "cursors"
    until(cursors.exists)
    sm.stop()
    cursors.write_bytes(damage(cursors.read_bytes()))
    tcp.listen().serve()
    sm.start()
    tcp.expect("gap", "state node05 down", "synced")
    sm.await_log("subscriber late gets a gap")
    assert "the saved cursors are damaged" in str(sm.status()["warnings"])
    fabric.pull("node06")
    tcp.expect("port.down node06 link_down")


@pytest.mark.parametrize("obstacle", ["a slow disk", "a folder that cannot be opened"])
def test_what_was_open_is_taken_up_when_the_disk_answers(fabric, obstacle):
    hook = Webhook()
    sm = fabric.manager(conf=f"[subscriber hook]\nurl = {hook.url}").start()
    fabric.pull("node05")
    fabric.pull("node06")
    down = {event["port"]["host"]: event["time"] for event in sm.events.take(2)}
    sm.cli("silence", "node12", "--for", "1h", "--reason", "old", "--state-dir", sm.state_dir)
    sm.stop()
    hook.through("sm.stopped")
    fabric.plug("node06")
    state, aside = sm.journal_dir / "state", sm.folder / "aside"
    saved = state.read_bytes()
    if obstacle == "a slow disk":
        state.unlink()
        os.mkfifo(state)
    else:
        sm.journal_dir.rename(aside)
        sm.journal_dir.touch()
    sm.start()
    fabric.pull("node09")
    sm.events.expect("port.down node09 link_down")
    assert "node05" not in sm.states()
    if obstacle == "a slow disk":
        state.write_bytes(saved)
    else:
        # Both names change at once, or the engine might make a new folder in between.
        exchange(aside, sm.journal_dir)
    until(lambda: "node05" in sm.states())
    assert sm.ports()["node05"]["since"] == down["node05"]
    assert [s["reason"] for s in sm.get("/v1/silences")["silences"]] == ["old"]
    hook.through("state node05 down")
    until(lambda: "port.up node06" in [brief(json.loads(line)) for line in sm.journal()])
    until(state.is_file)
    sm.stop()
    sm.start()
    assert [sm.states()[n] for n in ("node05", "node06", "node09")] == ["down", "up", "down"]


def test_event_that_a_full_disk_has_lost_leaves_a_gap(fabric):
    hook = Webhook()
    sm = fabric.manager(conf=f"[subscriber hook]\nurl = {hook.url}")
    sm.state_dir.mkdir()
    # The disk has to outlast OpenSM, so another process keeps it mounted.
    with subprocess.Popen(["unshare", "--mount", "sh", "-c",
                           f"mount -t tmpfs -o size=256k none {sm.state_dir} && echo && exec cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline()
        sm.state_dir = Path(f"/proc/{keeper.pid}/root{sm.state_dir}")
        sm.configure(f"[subscriber hook]\nurl = {hook.url}")
        sm.start()
        fabric.pull("node05")
        sm.events.expect("port.down node05 link_down")
        sm.stop()
        hook.through("sm.stopped")
        filler = sm.state_dir / "filler"
        with contextlib.suppress(OSError):
            filler.write_bytes(bytes(1 << 20))
        fabric.plug("node05")
        sm.launch()
        hook.through("port.up node05")
        sm.stop()
        hook.through("sm.stopped")
        fabric.pull("node05")
        filler.unlink()
        sm.start()
        hook.expect("gap", "state node05 down", "synced")
        until(lambda: not (sm.state_dir / sm.guid / "behind").exists())
        sm.stop()


def test_very_first_status_is_true(sm):
    def status_at_once():
        for _ in range(1000):
            with contextlib.suppress(ConnectionError):
                return sm.status()

    for _ in range(5):
        sm.stop()
        sm.launch()
        status = until(status_at_once)
        assert status["helpers"]["prober"]["running"] and status["switches"]["up"] == 6
        sm.await_status(lambda s: s["role"] == "master")


def test_moved_uplink_is_closed_and_what_is_long_gone_stays_down(fabric, sm):
    fabric.pull("leaf1", 5)
    sm.events.expect("link.down leaf1 spine0")
    fabric.sim.do('Link "leaf1"[7] "spine0"[2]')
    sm.sweep()
    sm.events.expect("link.forgotten leaf1 spine0", "link.up leaf1 spine0",
                     "link.moved spine0 leaf1")
    assert "(until " in sm.cli("why", "node05").stdout and sm.status()["links"]["down"] == 0
    fabric.pull("leaf2", 5)
    fabric.pull("node05")
    sm.events.expect_any_order("link.down leaf2 spine0", "port.down node05 link_down")
    sm.stop()
    state = sm.journal_dir / "state"
    long_ago = str(date.today() - timedelta(9))
    state.write_text(re.sub(r'(?<="since":")\d{4}-\d\d-\d\d', long_ago, state.read_text()))
    sm.start()
    sm.await_status(lambda s: s["links"]["down"] == 1)
    assert sm.states()["node05"] == "down"
    fabric.plug("leaf2", 5)
    fabric.plug("node05")
    sm.sweep()
    sm.stop()
    assert sorted(brief(json.loads(line)) for line in sm.journal()[-4:-1]) == [
        "link.up leaf2 spine0", "port.up node05", "sm.master"]
