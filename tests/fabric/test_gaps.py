"""What why says of a time for which one engine's journal has lost an event."""
import json
from datetime import datetime, timezone

from harness import ibherald, until


def test_gap_leaves_a_time_unknown_unless_another_engine_has_it_whole(fabric, sm):
    daemon = fabric.observer("node01").start("observer")
    for engine in sm, daemon:
        until(lambda: engine.why("node05")["verdict"] == "healthy")
    since = datetime.now(timezone.utc).isoformat()
    for host in "node09", "node10":
        fabric.pull(host)
        daemon.events.through(f"port.down {host} link_down")
    span = "--since", since, "--until", datetime.now(timezone.utc).isoformat()
    daemon.stop()
    [file] = daemon.journal_dir.glob("*.jsonl")
    file.write_text("".join(line for line in file.read_text().splitlines(keepends=True)
                            if "node09" not in line))
    daemon.start("observer")
    assert daemon.why("node05", *span)["text"].startswith("the journal has a gap there")
    both = ibherald("why", "node05", "--json", *span, "-s", f"{daemon.address},{sm.address}")
    assert json.loads(both.stdout)["verdict"] == "healthy"
