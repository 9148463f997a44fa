"""The engine runs outside OpenSM, so nothing that befalls it, or its files, is OpenSM's."""
import ctypes
import fcntl
import json
import os
import re
import signal
import struct
import subprocess
import threading
from pathlib import Path

import pytest
from harness import FAST_PROBES, NO_SWEEPS, ROOT, brief, ibherald, loopback, until
from receivers import Tcp, Webhook, certificate

LIBC = ctypes.CDLL(None, use_errno=True)
PLUGIN = ROOT / "build/plain/prefix/lib/libibherald.so"


def output(*argv):
    return subprocess.run(argv, check=True, capture_output=True, text=True).stdout


def test_plugin_is_small_and_can_read_no_file():
    assert int(output("size", PLUGIN).splitlines()[1].split()[0]) < 32 << 10
    assert re.findall(r"NEEDED.*\[(.*?)\.so", output("readelf", "-d", PLUGIN)) == ["libc"]
    imports = re.findall(r" U (\w+)", output("nm", "-D", PLUGIN))
    assert "osm_log" in imports
    assert [name for name in imports if re.search("open|json|stat", name)] == [
        "posix_spawn_file_actions_addopen"]


def await_next_engine(sm, cursor, role="master"):
    """Returns what it has told since the cursor, and opens sm.events anew."""
    sm.await_status(lambda s: s["helpers"]["engine"]["restarts"] == 1 and s["role"] == role)
    sm.events = sm.stream(f"after={cursor}")
    return [brief(e) for e in sm.events.through("synced")[1:-1]]


def await_disk(sm):
    """Returns the cursor, once the state and every event are on disk."""
    cursor = sm.status()["id"]
    until(lambda: (sm.journal_dir / "state").exists() and cursor.encode() in sm.journal()[-1])
    return cursor


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP, signal.SIGTERM])
def test_engine_is_replaced_and_no_change_is_lost(fabric, sm, blow):
    fabric.pull("node06")
    sm.events.expect("port.down node06 link_down")
    sm.sweep()
    cursor, engine = await_disk(sm), sm.helper("engine")
    os.kill(engine, blow)
    fabric.pull("node05")
    fabric.plug("node06")
    sm.sweep()
    until(lambda: not Path(f"/proc/{engine}").exists(), "the old engine to be reaped")
    assert sorted(await_next_engine(sm, cursor)) == [
        "port.down node05 link_down", "port.up node06", "sm.master"]
    sm.finish()


def test_next_engine_does_not_believe_tables_that_are_out_of_date(fabric):
    sm = fabric.manager(conf=FAST_PROBES, opensm=NO_SWEEPS).start()
    sm.await_hosts()
    fabric.crash("node02")
    sm.events.expect("host.down node02")
    fabric.pull("node05")
    fabric.pull("leaf2")
    sm.events.expect_any_order("port.down node05 link_down", "switch.down leaf2",
                               "port.down node08 unreachable", "port.down node09 unreachable",
                               "port.down node10 unreachable", "port.down node11 unreachable")
    cursor, engine = await_disk(sm), sm.helper("engine")
    os.kill(engine, signal.SIGSTOP)
    fabric.pull("node06")
    os.kill(engine, signal.SIGKILL)
    assert await_next_engine(sm, cursor) == ["sm.master", "port.down node06 link_down"]
    assert sm.status()["ports"] == {"up": 10, "down": 6, "unknown": 0}
    assert sm.ports()["node02"]["host_state"] == "down"
    sm.finish()


def test_next_engine_of_a_standby_sees_the_fabric(fabric):
    fabric.manager(opensm=["sm_priority 10", *NO_SWEEPS]).start()
    standby = fabric.manager("node08", conf=FAST_PROBES).start("standby")
    os.kill(standby.helper("engine"), signal.SIGKILL)
    standby.await_status(lambda s: s["helpers"]["engine"]["restarts"] and s["hosts"]["up"] == 16)
    assert standby.status()["role"] == "standby" and not standby.status()["view_lost"]


def test_next_engine_keeps_the_settings_that_were_in_force(fabric):
    tcp = Tcp().listen().serve()
    conf = f"[subscriber a]\nurl = {tcp.url}"
    sm = fabric.manager(conf=conf).start()
    first_state_dir, sm.state_dir = sm.state_dir, sm.folder / "later"
    sm.configure(conf)
    sm.await_log("the new state_dir takes effect when OpenSM is restarted")
    sm.configure(conf, main="colour = red")
    sm.await_log("the old settings stay in force")
    cursor = await_disk(sm)
    os.kill(sm.helper("engine"), signal.SIGKILL)
    fabric.pull("node05")
    assert await_next_engine(sm, cursor) == ["sm.master", "port.down node05 link_down"]
    tcp.through("port.down node05 link_down")
    assert "unknown key" in str(sm.status()["warnings"])
    assert first_state_dir.exists() and not sm.state_dir.exists()


def test_engine_is_missing_for_a_while(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS)
    engine = sm.relocate() / "ibherald-engine"
    engine.rename(engine.with_name("away"))
    sm.launch().await_log("SUBNET UP")
    sm.await_log(f"the engine cannot be started: {engine}: No such file or directory; "
                 "trying again in 0.20 s")
    engine.with_name("away").rename(engine)
    sm.await_status(lambda s: s["role"] == "master" and s["ports"]["up"] == 16)


def test_fault_whose_trap_overflows_is_found(fabric):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    engine, thawed = sm.helper("engine"), threading.Event()
    pidfd_getfd, channel = 438, 3
    borrowed = LIBC.syscall(pidfd_getfd, os.pidfd_open(engine), channel, 0)
    assert borrowed >= 0, os.strerror(ctypes.get_errno())

    def vouch_for_it():
        """However long the storm takes, the tap is not to replace the frozen engine."""
        while not thawed.wait(0.1):
            os.write(borrowed, b"alive")
        os.close(borrowed)

    threading.Thread(target=vouch_for_it, daemon=True).start()
    os.kill(engine, signal.SIGSTOP)
    fabric.send_traps("node09", sm, 257, count=6000)
    fabric.pull("node05")
    sm.await_log("num:128")
    # Once OpenSM has answered this, it has handed the switch's trap to the tap.
    fabric.send_traps("node09", sm, 257, count=64)
    os.kill(engine, signal.SIGCONT)
    *before, event = sm.events.through("port.down node05 link_down")
    thawed.set()
    # The server notices the frozen engine if the storm takes some seconds.
    assert list(map(brief, before)) in ([], ["view.lost stalled"])
    assert event["evidence"] == ["port_info"]
    status = sm.await_status(lambda s: s["plugin"]["observations_lost"] > 1000)
    assert status["helpers"]["engine"]["restarts"] == 0
    sm.await_log("traps came faster than they could be handled")


def test_token_file_that_is_a_pipe_is_refused(fabric, tmp_path):
    tokens = tmp_path / "tokens"
    os.mkfifo(tokens)
    sm = fabric.manager(server=f"token_file = {tokens}").launch()
    complaint = f"cannot read {tokens}: it is a pipe, not a file"
    sm.await_log("ibherald: sm.master")
    assert complaint in sm.log()
    assert complaint in ibherald("check-config", sm.conf_file, status=1).stderr
    tokens.unlink()
    tokens.write_text("secret\n")
    sm.headers = {"Authorization": "Bearer secret"}
    sm.await_status(lambda s: s["ports"]["up"] == 16)


def test_token_file_that_hangs_holds_up_neither_opensm_nor_events(fabric, tmp_path):
    """While the test has a lease on the file, opening it blocks, as on a dead NFS server."""
    tokens = tmp_path / "tokens"
    tokens.write_text("secret\n")
    with open(tokens, "r+") as lease:
        fcntl.fcntl(lease, fcntl.F_SETSIG, signal.SIGURG)
        fcntl.fcntl(lease, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        sm = fabric.manager(server=f"token_file = {tokens}").launch()
        sm.await_log("SUBNET UP")
        sm.await_log(f"reading {tokens} hangs")
        sm.await_log("ibherald: sm.master")
        fabric.pull("node05")
        sm.await_log("ibherald: port.down: node05")
    sm.headers = {"Authorization": "Bearer secret"}
    assert not sm.await_status(lambda s: s["ports"]["down"] == 1)["warnings"]


class Opens:
    """Counts how often each file of a folder is opened."""

    def __init__(self, folder):
        in_open, in_close = 0x20, 0x18
        self.fd, self.names = LIBC.inotify_init1(os.O_NONBLOCK), []
        # With the closes between them, the kernel does not fold two opens into one.
        assert LIBC.inotify_add_watch(self.fd, bytes(folder), in_open | in_close) >= 0

    def count(self, name):
        try:
            events = os.read(self.fd, 1 << 20)
        except BlockingIOError:
            events = b""
        while events:
            _, mask, _, size = struct.unpack("iIII", events[:16])
            self.names += [events[16:16 + size].rstrip(b"\0").decode()] * (mask == 0x20)
            events = events[16 + size:]
        return self.names.count(name)


def test_file_is_read_once_and_again_only_when_it_has_changed(fabric, tmp_path):
    ip = loopback()
    cert = certificate(tmp_path, "hook", ip)
    hook = Webhook(cert, ip)
    conf = "".join(f"[subscriber s{n}]\nurl = {hook.url}\nca_file = {cert[0]}\n" for n in range(3))
    sm = fabric.manager(conf=conf)
    authority, own = Opens(tmp_path), Opens(sm.folder)
    sm.start()
    hook.expect(*["sm.master"] * 3)
    sm.await_probes(48)
    assert (own.count("ibherald.conf"), authority.count("hook.pem")) == (1, 1)

    sm.configure(conf + FAST_PROBES)
    sm.await_status(lambda s: s["probes"]["host_interval_ms"] == 100)
    assert (own.count("ibherald.conf"), authority.count("hook.pem")) == (2, 1)

    other = certificate(tmp_path, "other")[0]
    other.rename(cert[0])
    sm.await_log(f"read {sm.conf_file} again", 2)
    assert (own.count("ibherald.conf"), authority.count("hook.pem")) == (2, 2)


def test_server_says_that_the_view_is_lost_while_engine_and_opensm_are_frozen(fabric):
    tcp = Tcp().listen().serve()
    sm = fabric.manager(conf=f"[subscriber a]\nurl = {tcp.url}", opensm=NO_SWEEPS).start()
    fabric.pull("node05")
    tcp.expect("sm.master", "port.down node05 link_down")
    sm.events.expect("port.down node05 link_down")
    frozen = [sm.process.pid, sm.helper("engine")]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    try:
        fabric.pull("node06")
        for receiver in sm.events, tcp:
            [lost] = receiver.expect("view.lost stalled")
        assert (lost["ports"], lost["hosts"]) == (14, 14)
        assert (sm.states()["node05"], sm.states()["node06"]) == ("down", "unknown")
        assert b"ibherald_view_lost 1" in sm.request("/metrics").read()
        assert sm.request("/healthz").status == 503
        assert "lost: stalled" in sm.cli("status", "--check", status=1).stdout
    finally:
        for pid in reversed(frozen):
            os.kill(pid, signal.SIGCONT)
    for receiver in sm.events, tcp:
        receiver.expect("port.down node06 link_down", "view.restored")
    assert list(sm.states().values()).count("up") == 14
    sm.cli("status", "--check")
    sm.stream(f"after={lost['id']}").expect(
        "hello", "port.down node06 link_down", "view.restored", "synced")
    sm.finish()
    assert [brief(json.loads(line)) for line in sm.journal()[2:5]] == [
        "view.lost stalled", "port.down node06 link_down", "view.restored"]
