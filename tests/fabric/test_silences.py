"""Silences at several engines, and those that begin later."""
import json
from datetime import datetime, timedelta

import pytest
from harness import NO_SWEEPS, ibherald, until


def saved(*managers):
    until(lambda: all((sm.journal_dir / "state").exists() for sm in managers), "the saved state")


def silences(sm):
    return sm.get("/v1/silences")["silences"]


def await_targets(sm, *targets):
    until(lambda: tuple(s["targets"] for s in silences(sm)) == targets, "the silences")


@pytest.fixture
def pair(fabric):
    first = fabric.manager(opensm=["sm_priority 10", *NO_SWEEPS]).start()
    second = fabric.manager("node08", opensm=NO_SWEEPS).start("standby")
    saved(first, second)
    return first, second


def test_every_engine_that_is_given_is_reached(fabric, pair):
    first, second = pair
    both = ["--server", f"{first.address},{second.address}"]
    second.cli("silence", "node04", "--for", "1h")
    ibherald("silence", "node05", "--for", "1h", *both)
    await_targets(first, "node05")
    await_targets(second, "node04", "node05")
    listed = json.loads(ibherald("silence", "--json", *both).stdout)["silences"]
    assert [(s["engine"], s["id"]) for s in listed] == [
        (first.address, 1), (second.address, 1), (second.address, 2)]
    assert ibherald("silence", *both).stdout.count(second.address) == 2
    assert "different silences" in ibherald("silence", "--end", "1", *both, status=2).stderr
    ibherald("silence", "--end", "2", *both)
    await_targets(first)
    await_targets(second, "node04")

    fabric.pull("node06")
    for sm in pair:
        sm.events.through("port.down node06 link_down")
    ibherald("forget", "node06", *both)
    for sm in pair:
        sm.events.through("port.forgotten node06")


def test_an_engine_that_is_not_reached_is_named(fabric, pair, tmp_path):
    first, second = pair
    second.cli("silence", "node05", "--for", "1h")
    second.stop()
    folder = tmp_path / "both"
    folder.mkdir()
    for sm in pair:
        (folder / sm.guid).symlink_to(sm.journal_dir)
    for node, name, where in [
            ("node06", second.address, ["--server", f"{second.address},{first.address}"]),
            ("node07", second.guid, ["--state-dir", folder])]:
        said = ibherald("silence", "node05", "--for", "1h", "--reason", "it's new", *where,
                        status=1).stderr
        assert f"the engine {name} lacks the silence" in said
        assert "sudo ibherald silence node05 --for 1h --reason 'it'\\''s new'" in said
        await_targets(first, "node05")
        assert name in ibherald("silence", "--end", "node05", *where, status=1).stderr
        await_targets(first)
        fabric.pull(node)
        first.events.through(f"port.down {node} link_down")
        done = ibherald("forget", node, *where, status=1)
        assert done.stdout == f"Forgotten: {node}\n" and name in done.stderr


def test_an_engine_on_another_host_is_named(fabric):
    """Its state folder is a mount that only it sees."""
    here = fabric.manager(opensm=["sm_priority 10", *NO_SWEEPS]).start()
    there = fabric.manager("node08", opensm=NO_SWEEPS)
    there.state_dir.mkdir()
    there.mount(f"-t tmpfs tmpfs {there.state_dir}")
    there.start("standby")
    saved(here)
    said = ibherald("silence", "leaf1", "--for", "1h", "--server",
                    f"{there.address},{here.address}", status=1).stderr
    assert f"--server {there.address}" in said and here.address not in said
    await_targets(here, "leaf1")
    assert "on the host of each" in there.cli("silence", "leaf1", "--for", "1h", status=3).stderr


def test_a_planned_silence_silences_nothing_before_its_time(fabric, sm):
    saved(sm)
    listed = sm.cli("silence", "node05", "--from", "2h", "--for", "1h").stdout
    assert "planned from" in listed
    sm.stop()
    sm.start()
    assert sm.cli("silence").stdout == listed
    [plan] = silences(sm)
    since, end = (datetime.fromisoformat(plan[key][:-1]) for key in ("since", "until"))
    assert plan["planned"] and end - since == timedelta(hours=1)
    assert json.loads((sm.journal_dir / "silences").read_text())["v"] == 1
    fabric.pull("node05")
    assert "silenced" not in sm.events.frame() and "silence" not in sm.ports()["node05"]
    sm.cli("silence", "--end", "node05")
    await_targets(sm)
    for time, complaint in [("soon", "not a time"), ("2h ago", "over already"), ("60w", "366")]:
        assert complaint in sm.cli("silence", "node05", "--from", time, "--for", "1h",
                                   status=2).stderr
    sm.finish()


def test_a_planned_silence_begins_by_itself(fabric, sm):
    saved(sm)
    sm.cli("silence", "node05", "--from", "2s", "--for", "1h")
    until(lambda: sm.ports()["node05"].get("silence") == 1, "the silence")
    fabric.pull("node05")
    assert sm.events.frame()["silenced"] == "planned work"
    assert "planned" not in silences(sm)[0]


def test_report_counts_a_cable_from_the_end_of_its_silence(fabric, sm):
    def cables():
        return json.loads(sm.cli("report", "--json").stdout)["cables"]

    sm.cli("silence", "leaf1:5", "--for", "1h")
    fabric.pull("leaf1", 5)
    sm.events.expect("link.down leaf1 spine0")
    assert not cables()
    sm.cli("silence", "--end", "leaf1:5")
    [ended] = sm.events.expect_types("silence.ended")
    [cable] = until(cables)
    assert (cable["outages"], cable["last_failure"]) == (1, ended["time"])
