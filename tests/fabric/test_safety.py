"""Nothing that befalls the plugin's helpers or its disk harms OpenSM."""
import json
import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest
from harness import brief, gone, status_of, until
from receivers import Tcp


@pytest.mark.parametrize("name", ["prober", "server"])
@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_helper_is_restarted_and_nothing_is_lost(fabric, sm, name, blow):
    cursor, pid = sm.status()["id"], sm.helper(name)
    os.kill(pid, blow)
    fabric.pull("node05")
    sm.sweep()
    until(lambda: not Path(f"/proc/{pid}").exists(), "the old helper to be reaped")
    status = sm.await_status(lambda s: s["helpers"][name]["restarts"] and not s["warnings"])
    assert status["helpers"][name]["restarts"] == 1
    sm.events = sm.stream(f"after={cursor}")
    sm.events.expect("hello", "port.down node05 link_down", "synced")
    sm.finish()


@pytest.mark.parametrize("name", ["prober", "server"])
def test_helper_is_missing_for_a_while(fabric, name):
    sm = fabric.manager()
    helper = sm.relocate() / f"ibherald-{name}"
    helper.rename(helper.with_name("away"))
    sm.launch().await_log("ibherald: sm.master")
    fabric.pull("node05")
    sm.await_log("ibherald: port.down: node05")
    sm.await_log(f"the {name} cannot be started: {helper}: No such file or directory; "
                 "trying again in 0.20 s")
    helper.with_name("away").rename(helper)
    sm.await_status(lambda s: s["helpers"][name]["running"] and s["ports"]["down"] == 1)
    sm.stream("since=2000-01-01").expect("hello", "sm.master", "port.down node05 link_down")


@pytest.mark.parametrize("script, fate", [
    (r"printf '\377\377\377\377\377\377\377\377' >&3", "sent a malformed message"),
    (r"printf '\012\0\0\0\003\0\0\0abc' >&3", "sent a malformed message"),
    (r"printf '%%n\033[2J\n' >&2; yes | head -n 20000 >&2; printf garbage! >&3",
     "sent a malformed message"),
    # One endless line costs the engine so little that even a slow machine reaches the limit.
    ("/usr/bin/python3 -c 'import os; os.set_blocking(2, True)'; exec cat /dev/zero >&2",
     "sent too much")])
def test_server_is_not_trusted(fabric, script, fate):
    sm = fabric.manager()
    (sm.relocate() / "ibherald-server").write_text(f"#!/bin/sh\n{script}\nexec sleep 60\n")
    sm.launch().await_log(f"the server {fate} and was killed")
    sm.await_log("ibherald: sm.master")
    fabric.pull("node05")
    sm.await_log("ibherald: port.down: node05")
    assert "\x1b" not in sm.log() and sm.log().count("server: y") < 10000


def test_server_may_send_up_to_its_limit(fabric):
    sm = fabric.manager()
    (sm.relocate() / "ibherald-server").write_text(
        "#!/usr/bin/python3\nimport os\nos.set_blocking(2, True)\n"
        "with open(2, 'w') as out:\n    print('x' * (7 << 20), 'done', sep='\\n', file=out)\n")
    sm.launch().await_log("the server exited with status 0")
    assert "server: done" in sm.log() and "sent too much" not in sm.log()


def test_port_is_taken_for_a_while(fabric):
    tcp = Tcp().listen().serve()
    sm = fabric.manager(conf=f"[subscriber a]\nurl = {tcp.url}")
    with socket.create_server((sm.ip, sm.port)):
        sm.launch().await_log(f"cannot listen on {sm.address}: Address already in use")
        tcp.expect("sm.master")
    sm.await_status(lambda s: s["role"] == "master")


def test_helpers_inherit_nothing_and_the_server_has_no_privileges(sm):
    def files(pid):
        found = set()
        for fd in Path(f"/proc/{pid}/fd").iterdir():
            try:
                found.add(os.readlink(fd))
            except FileNotFoundError:
                pass
        return found

    def shared(child, parent):
        """Each has its own end of the pipe for its lines, which is left out here."""
        both = files(child) & files(parent)
        assert sum(f.startswith("pipe:") for f in both) == 1
        return {f for f in both if not f.startswith(("pipe:", "anon_inode:"))} - {"/dev/null"}

    engine = sm.helper("engine")
    assert shared(engine, sm.process.pid) == {"/memfd:ibherald (deleted)"}
    assert shared(sm.helper("prober"), engine) == set()
    assert shared(sm.helper("server"), engine) == {str(sm.journal_dir)}
    server = sm.helper("server")
    status = status_of(server)
    assert "0" not in status["Uid"].split() + status["Gid"].split()
    assert not status["Groups"].strip() and status["NoNewPrivs"] == "1"
    assert int(status["CapPrm"], 16) == 0
    assert "umad" not in Path(f"/proc/{server}/maps").read_text()


@pytest.mark.parametrize("end", ["stop", "kill"])
def test_helpers_end_with_opensm_even_when_frozen(sm, end):
    helpers = [sm.helper(name) for name in ("engine", "prober", "server")]
    for pid in helpers:
        os.kill(pid, signal.SIGSTOP)
    getattr(sm, end)()
    until(lambda: all(map(gone, helpers)), "the helpers to end")


def test_service_manager_stops_everything_at_once(sm):
    streams = [sm.stream() for _ in range(20)]
    os.killpg(sm.process.pid, signal.SIGTERM)
    for stream in streams:
        assert list(map(brief, stream.rest())) == ["hello", "synced", "sm.stopped"]
    assert sm.process.wait() == 0 and brief(json.loads(sm.journal()[-1])) == "sm.stopped"


def test_trap_storm_is_limited_and_hides_no_fault(fabric, sm):
    notices = sm.stream("type=trap.notice")
    notices.through("synced")
    fabric.send_traps("node09", sm, 257, count=6000)
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    traps = [event["trap"] for event in notices.take(11)]
    assert [t["suppressed"] for t in traps[:10]] == [0] * 10 and traps[10]["suppressed"] > 100
    sm.finish()


def test_m_key_is_shown_nowhere(fabric):
    sm = fabric.manager(opensm=["m_key 0x5ec2e75ec2e75ec2"]).start()
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    shown = [line for line in sm.log().splitlines() if "ibherald:" in line] + [str(sm.status())]
    for name in "engine", "prober", "server":
        shown += [Path(f"/proc/{sm.helper(name)}/{f}").read_text() for f in ("cmdline", "environ")]
    assert "5ec2e7" not in "".join(shown) + str(sm.journal())


@pytest.fixture
def small_disk(fabric):
    """A manager whose state_dir is a file system of its own, and a way to act on that."""
    sm = fabric.manager()
    sm.state_dir.mkdir()
    sm.mount(f"-t tmpfs -o size=256k none {sm.state_dir}")

    def inside(command):
        subprocess.run(["nsenter", "-t", str(sm.process.pid), "-m", "sh", "-c", command],
                       check=False, capture_output=True)
    return sm, inside


def test_full_disk(fabric, small_disk):
    sm, inside = small_disk
    sm.start()
    cursor = sm.status()["id"]
    inside(f"cat /dev/zero > {sm.state_dir}/filler")
    events = []
    for leaf in "leaf1", "leaf2", "leaf3":
        fabric.pull(leaf)
        events += sm.events.take(5)
        sm.sweep()
    sm.await_status(lambda s: "No space left" in s["journal"].get("problem", ""))
    sm.await_log("the journal is not being written: No space left")
    os.kill(sm.helper("server"), signal.SIGKILL)
    sm.events.rest()
    assert sm.stream(f"after={cursor}").take(16)[1:] == events
    inside(f"rm {sm.state_dir}/filler")
    sm.await_log("the journal is being written again")
    sm.journal_dir = Path(f"/proc/{sm.process.pid}/root{sm.journal_dir}")
    until(lambda: list(map(json.loads, sm.journal()))[1:] == events)


def test_read_only_disk(fabric):
    sm = fabric.manager()
    sm.state_dir.mkdir()
    sm.mount(f"-t tmpfs -o ro none {sm.state_dir}")
    sm.start().await_log("the journal is not being written: Read-only file system")
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    assert "Read-only" in sm.cli("status", "--check", status=1).stdout
    sm.finish()


def test_hanging_disk(fabric):
    """The journal's thread opens a pipe that nobody reads, in place of its file."""
    sm = fabric.manager()
    sm.journal_dir.mkdir(parents=True)
    os.mkfifo(sm.journal_dir / "state.new")
    sm.start().await_log("the journal is not being written: the disk is hanging")
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    sm.await_status(lambda s: "hanging" in s["journal"].get("problem", ""))
    sm.finish()


def test_disk_hangs_from_the_start(fabric):
    sm = fabric.manager()
    sm.journal_dir.mkdir(parents=True)
    os.mkfifo(sm.journal_dir / "state")
    sm.start()
    assert "the saved state cannot be read now" in sm.log()
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    sm.finish()


@pytest.mark.parametrize("obstacle", ["a hanging disk", "a frozen engine"])
def test_exit_waits_no_longer_than_the_manual_says(fabric, obstacle):
    """A busy machine can only add to the time, so the shortest of a few tries is judged."""
    def exit_time(name):
        sm = fabric.manager(name=name)
        sm.journal_dir.mkdir(parents=True)
        os.mkfifo(sm.journal_dir / "state.new")
        sm.start()
        if obstacle == "a frozen engine":
            os.kill(sm.helper("engine"), signal.SIGSTOP)
        began = time.monotonic()
        sm.stop()
        return time.monotonic() - began

    # The plugin waits 0.85 s, and OpenSM needs a little time of its own.
    assert any(0.5 < exit_time(f"try{n}") < 1 for n in range(4))
