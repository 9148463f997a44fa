"""What a release stored, and what was built against it, goes on working.

released/COMMIT is the journal folder that the plugin of that commit left behind on the usual
test fabric. Never write it anew: a later release gets a folder of its own. Beside those are the
header and the exported symbols of the last release's library.
"""
import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import FAST_PROBES, PREFIX, ROOT, brief, environment, ibherald, until
from receivers import Webhook

RELEASED = Path(__file__).parent / "released"
LEAF3 = [f"node{n}" for n in range(12, 16)]


def lines_of(folder):
    return [line for file in sorted(folder.glob("*.jsonl"))
            for line in file.read_bytes().splitlines(True)]


STORED = RELEASED / "7fd3816"
LINES = lines_of(STORED)
EVENTS = [json.loads(line) for line in LINES]


def start_on(fabric, stored, conf=""):
    """A manager that is about to start on those files, and the faults that both releases left."""
    sm = fabric.manager(conf=FAST_PROBES + conf)
    # A stock OpenSM gives the ports their LIDs and makes the links Active.
    sm.process = fabric.sim.opensm(sm.folder, sm.node, PREFIX, ["force_log_flush TRUE"])
    sm.await_log("SUBNET UP")
    sm.stop()
    fabric.pull("node06")
    fabric.pull("leaf2", 5)
    fabric.crash("node09")
    fabric.pull("leaf3")
    shutil.copytree(stored, sm.journal_dir)
    return sm


@pytest.fixture
def upgraded(fabric):
    """The state of 7fd3816 has the first three faults. OpenSM was killed before it saved the last
    two, and before it saved that node05 had come back, so those are only in the journal.
    """
    sm = start_on(fabric, STORED)
    fabric.crash("node02")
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


def test_files_of_2303f76_open_whole(fabric):
    stored, hook = RELEASED / "2303f76", Webhook()
    events = [json.loads(line) for line in lines_of(stored)]
    sm = start_on(fabric, stored, f"[subscriber late]\nurl = {hook.url}")
    fabric.saturate("leaf1", 5)
    # The stored silence has a fixed end, which only this copy is spared.
    silences = sm.journal_dir / "silences"
    silences.write_text(silences.read_text().replace('"until":"2027', '"until":"2227'))
    sm.start()
    assert hook.take(len(events) - 2) == events[2:]
    hook.expect("sm.master")
    [silence] = sm.get("/v1/silences")["silences"]
    assert (silence["targets"], silence["reason"]) == ("node06", "new optics")
    assert sm.ports()["node06"]["silence"] == silence["id"]
    incidents = sm.get("/v1/incidents")["incidents"]
    assert [each["type"] for each in incidents] == [
        "switch.down", "host.down", "link.down", "link.errors", "port.down"]
    # That release's state does not say since when a cable has had errors.
    assert {each["from"] for each in incidents if each["type"] != "link.errors"} <= {
        event["time"] for event in events}
    shown = ibherald("log", "--json", "--type", "*", "--state-dir", stored)
    assert shown.stdout.encode() == b"".join(lines_of(stored))


def test_watched_of_2303f76_bounds_the_time_that_nobody_watched(tmp_path):
    stored = shutil.copytree(RELEASED / "2303f76", tmp_path / "journal")
    # Without its later events, the journal is that of an engine which was killed while idle.
    [file] = stored.glob("*.jsonl")
    file.write_bytes(b"".join(lines_of(stored)[:3]))
    watched = (stored / "watched").read_text()[:23].replace("T", " ")
    assert f"fabric since {watched}" in ibherald("log", "--state-dir", stored).stdout


def test_library_keeps_the_released_symbols_and_constants():
    listed = subprocess.check_output(["nm", "-D", "--defined-only", "--with-symbol-versions",
                                      PREFIX / "lib/libibherald-client.so"], text=True)
    assert set((RELEASED / "symbols").read_text().split()) <= set(listed.split())

    def declarations(header):
        code = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        return {" ".join(found.split()) for found in re.findall(
            r"IBHERALD_\w+ = \d+|#define IBHERALD_.*|^\w[^;{}#]*\(.*?\);", code, re.M)}

    released = declarations(RELEASED / "client.h")
    assert len(released) > 30 and released <= declarations(ROOT / "include/ibherald/client.h")


@pytest.mark.slow
def test_example_of_the_man_page_built_with_the_released_header(fabric, sm, tmp_path):
    page = (ROOT / "docs/man/libibherald-client.3").read_text()
    source = page.partition(".SH EXAMPLE")[2].split(".EX\n")[1].partition(".EE")[0]
    (tmp_path / "example.c").write_text(source.replace("\\-", "-").replace("\\e", "\\"))
    (tmp_path / "ibherald").symlink_to(RELEASED)
    subprocess.run(["cc", "-I.", "example.c", f"-L{PREFIX}/lib", "-libherald-client"],
                   cwd=tmp_path, check=True)
    example = fabric.daemon(tmp_path / "a.out", "node[04-07]",
                            env=environment(IBHERALD_SERVER=sm.address))
    sm.await_status(lambda status: status["streams"]["open"] == 2)
    fabric.pull("node05")
    until(lambda: example.poll() == 0)
    assert "no link to leaf1 port 2" in (fabric.folder / "a.out.out").read_text()
