"""What a release stored, and what was built against it, goes on working.

released/COMMIT is the journal folder that the plugin of that commit left behind on the usual
test fabric. Never write it anew: a later release gets a folder of its own.
"""
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import FAST_PROBES, PREFIX, ROOT, Program, brief, environment, ibherald, until
from receivers import Webhook

RELEASE = "7fd3816"
STORED = Path(__file__).parent / "released" / RELEASE
LINES = [line for file in sorted(STORED.glob("*.jsonl"))
         for line in file.read_bytes().splitlines(True)]
EVENTS = [json.loads(line) for line in LINES]
LEAF3 = [f"node{n}" for n in range(12, 16)]


@pytest.fixture
def upgraded(fabric):
    """A manager that is about to start on the stored files, and the fabric as it was left.

    The state has the first three faults. OpenSM was killed before it saved the last two, and
    before it saved that node05 had come back, so those are only in the journal.
    """
    sm = fabric.manager(conf=FAST_PROBES)
    # A stock OpenSM gives the ports their LIDs and makes the links Active.
    sm.process = fabric.sim.opensm(sm.folder, sm.node, PREFIX, ["force_log_flush TRUE"])
    sm.await_log("SUBNET UP")
    sm.stop()
    fabric.pull("node06")
    fabric.pull("leaf2", 5)
    fabric.crash("node09")
    fabric.pull("leaf3")
    fabric.crash("node02")
    shutil.copytree(STORED, sm.journal_dir)
    return sm


def test_stored_journal_is_replayed_whole(upgraded):
    sm = upgraded.start()
    for query, lines in ("since=2000-01-01", LINES), (f"after={EVENTS[2]['id']}", LINES[3:]):
        stream = sm.stream(f"type=*&{query}")
        stream.through("synced")
        assert stream.raw[1:len(lines) + 1] == lines
    shown = ibherald("log", "--json", "--type", "*", "--state-dir", STORED)
    assert shown.stdout.encode() == b"".join(LINES)


def test_stored_state_is_kept_and_each_fault_in_it_is_closed(fabric, upgraded):
    sm = upgraded.start()
    told = sm.stream(f"after={EVENTS[-1]['id']}").expect("hello", "sm.master", "synced")
    assert told[1]["id"].endswith(f":{len(EVENTS) + 1}")
    last = {brief(e): e for e in EVENTS}
    ports = sm.ports()
    assert {name: p["reason"] for name, p in ports.items() if p["reason"]} == {
        "node06": "link_down", "node09": "no_answer", "node02": "no_answer",
        **dict.fromkeys(LEAF3, "unreachable")}
    assert ports["node06"]["since"] == last["port.down node06 link_down"]["time"]
    assert ports["node05"]["since"] == last["port.up node05"]["time"]
    assert ports["node12"]["cause"] == last["switch.down leaf3"]["id"]
    sm.await_status(lambda s: (s["links"]["down"], s["switches"]["down"]) == (1, 1))

    fabric.revive("node09", "node02")
    sm.events.expect_any_order("host.up node09", "host.up node02")
    for cable, closing in [(["node06"], ["port.up node06"]),
                           (["leaf2", 5], ["link.up leaf2 spine0"]),
                           (["leaf3"], ["switch.up leaf3", *(f"port.up {n}" for n in LEAF3)])]:
        fabric.plug(*cable)
        sm.events.expect(*closing)
    sm.finish()


def test_stored_cursor_resumes_its_subscriber(upgraded):
    hook = Webhook()
    upgraded.configure(f"[subscriber late]\nurl = {hook.url}")
    upgraded.start()
    missed = [event for event in EVENTS[2:] if event["type"] != "trap.notice"]
    assert hook.take(len(missed)) == missed
    hook.expect("sm.master")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The release's command and library, and a program that was built against them."""
    folder = tmp_path_factory.mktemp("release")
    subprocess.run(["bash", "-euo", "pipefail", "-c", f"""
        git -c safe.directory='*' -C {ROOT} archive {RELEASE} | tar -x
        autoreconf -i
        ./configure --disable-plugin --prefix=$PWD/prefix CFLAGS=-O0
        make -j3 install
        cc tests/tools/subscriber.c -Iprefix/include -Lprefix/lib -libherald-client -o subscriber
        """], cwd=folder, check=True, timeout=600)
    return folder


@pytest.fixture(params=["its own library", "today's library"])
def library(request, release):
    return str((release / "prefix" if "own" in request.param else PREFIX) / "lib")


@pytest.mark.slow
def test_released_command(fabric, sm, release, library):
    command = release / "prefix/bin/ibherald"

    def run(*args):
        return subprocess.run([command, *args], env=environment(LD_LIBRARY_PATH=library),
                              check=True, capture_output=True, text=True, timeout=30).stdout

    watch = fabric.run(command, "watch", "--json", "--server", sm.address, LD_LIBRARY_PATH=library)
    watch.expect("hello", "synced")
    fabric.pull("node05")
    fabric.pull("leaf2")
    assert watch.take(6) == sm.events.take(6)
    until(lambda: sm.journal()[-1] == sm.events.raw[-1])

    server = ("--server", sm.address)
    status = run("status", "--check", *server)
    for words in "11 up, 5 down, 0 unknown", "running, 0 restarts":
        assert words in status
    until(lambda: "5 up, 1 down" in run("status", *server))
    assert len(run("ports", "--down", *server).splitlines()) == 1 + 5
    assert "is down (link_down)" in run("why", "node05", *server)
    for source in server, ("--state-dir", sm.state_dir):
        assert run("log", "--json", *source).encode() == b"".join(sm.journal())
        assert "4 ports are down with it: node[08-11]" in run("log", *source)


@pytest.mark.slow
def test_program_built_against_the_released_library(fabric, sm, release, library):
    program = Program(release / "subscriber", sm.address, LD_LIBRARY_PATH=library)
    fabric.processes.append(program.process)
    program.tell("watch node05")
    program.through("peer.up node05")
    assert f"{library}/libibherald-client" in Path(f"/proc/{program.process.pid}/maps").read_text()
    fabric.pull("node05")
    program.expect("port.down node05 link_down", "peer.down node05")
    fabric.plug("node05")
    program.expect("port.up node05", "peer.up node05")
    sm.stop()
    program.through("servers.lost")
