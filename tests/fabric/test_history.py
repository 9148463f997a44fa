"""One history from several servers, and the times that nobody watched."""
import json
import os
import signal
from datetime import datetime, timedelta, timezone

from harness import NO_SWEEPS, brief, ibherald, loopback, until


def now():
    return datetime.now(timezone.utc).isoformat()


def state_at(time, *source):
    answer = json.loads(ibherald("why", "node05", "--json", "--at", time, *source).stdout)
    return answer["ports"][0]["state"]


def marks(*source):
    return [line for line in ibherald("log", *source).stdout.splitlines() if "nobody" in line]


def test_two_managers_give_one_history(fabric):
    """They take turns as the master, and each has seen an outage that the other has not."""
    first, second = (fabric.manager(node, opensm=NO_SWEEPS) for node in ("node00", "node08"))
    second.start().stop()
    first.start()
    healthy = now()
    fabric.pull("node05")
    [outage] = first.events.expect("port.down node05 link_down")
    fabric.plug("node05")
    first.sweep()
    fabric.pull("node06")
    first.events.expect("port.up node05", "port.down node06 link_down")
    first.stop()
    unwatched = now()
    second.opensm_lines.append("sm_priority 10")
    second.start()
    fabric.pull("node05")
    second.events.expect("port.down node05 link_down")
    first.start("standby")

    both = ["--server", f"{first.address},{second.address}"]
    assert [state_at(time, *both) for time in (healthy, outage["time"], unwatched, now())] == [
        "up", "down", "unknown", "down"]
    assert state_at(outage["time"], "--server", second.address) == "unknown"
    downs = ibherald("log", "--json", "--type", "port.down", *both).stdout.splitlines()
    assert [brief(event).split()[1] for event in map(json.loads, downs)
            if event["type"] == "port.down"] == ["node05", "node06", "node05"]
    assert len(marks(*both)) == 2 and len(marks("--since", unwatched, *both)) == 1
    listed = ibherald("ports", "--down", *both)
    assert [line.split()[0] for line in listed.stdout.splitlines()[1:]] == ["node05", "node06"]
    assert not listed.stderr

    fabric.pull("node00")
    first.events.expect("sm.isolated", "view.lost isolated")
    assert "the view is lost (isolated)" in first.cli("ports", "--down", "nobody").stderr
    assert "the view is lost (isolated)" in first.cli("why", "nobody", status=1).stderr
    assert "nobody has watched" in marks("--server", first.address)[-1]
    away = f"{loopback()}:7865"
    partial = ibherald("why", "node05", "--server", f"{away},{second.address}")
    assert away in partial.stderr and "is down" in partial.stdout


def test_what_two_watchers_both_see_is_shown_once(fabric):
    master = fabric.stock_opensm("node00", NO_SWEEPS)
    watchers = [fabric.observer(node).start("observer") for node in ("node08", "node12")]
    master.terminate()
    fabric.pull("node05")
    for watcher in watchers:
        watcher.events.expect("port.down node05 link_down", "sm.missing")
    log = ibherald("log", "--json", "--server", ",".join(w.address for w in watchers)).stdout
    assert [brief(json.loads(line)) for line in log.splitlines()] == [
        "sm.observer", "sm.observer", "port.down node05 link_down", "sm.missing"]


def test_time_before_the_journal_is_unknown(fabric, sm):
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    weeks_ago = (datetime.now(timezone.utc) - timedelta(weeks=3)).isoformat()
    for source in ["--server", sm.address], ["--state-dir", sm.state_dir]:
        until(lambda: len(sm.journal()) == 2)
        assert state_at(weeks_ago, *source) == "unknown"


def test_crash_leaves_only_the_time_since_it_unwatched(sm):
    quiet = now()
    until(lambda: (sm.journal_dir / "watched").read_text() > quiet)
    sm.kill()
    dead = now()
    sm.start()
    source = ["--server", sm.address]
    assert [state_at(time, *source) for time in (quiet, dead, now())] == ["up", "unknown", "up"]
    assert len(marks(*source)) == 1


def test_time_of_a_freeze_is_unwatched(sm):
    frozen = [sm.process.pid, sm.helper("engine")]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    [lost] = sm.events.expect("view.lost stalled")
    for pid in reversed(frozen):
        os.kill(pid, signal.SIGCONT)
    sm.events.expect("view.restored")
    until(lambda: len(sm.journal()) == 3 and (sm.journal_dir / "watched").exists())
    assert state_at(lost["time"], "--server", sm.address) == "unknown"
    for source in ["--server", sm.address], ["--state-dir", sm.state_dir]:
        [mark] = marks(*source)
        assert "nobody watched" in mark
