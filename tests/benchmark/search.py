"""ibherald why, report and log on a full journal, beside grep."""
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
from datetime import datetime, timedelta, timezone
from pathlib import Path

from harness import Fabric
from rig import BUILD
from simulation.topology import fat_tree

MIB = 1 << 20


def outage_lines(sm):
    """The text of a down and an up for every port, with places for the id and the time."""
    lines = []
    for port in sm.get("/v1/ports")["ports"]:
        ends = {"port": {key: port[key] for key in
                         ("guid", "gid", "lid", "lmc", "num", "node_guid", "name", "host")},
                "peer": port["peer"]}
        lines.append([json.dumps({
            "v": 1, "id": "0000000a:%d", "time": "%s", "sm": sm.guid, **kind,
            "evidence": ["trap_128", "port_info"], **ends,
            "text": f"{port['name']} port 1 is down: no link to {port['peer']['name']} port 1"},
            separators=(",", ":")) + "\n"
            for kind in ({"type": "port.down", "reason": "link_down"}, {"type": "port.up"})])
    return lines


def fill(folder, lines, size):
    """Puts thirty days of outages before the real events. Returns a time in their middle."""
    for file in folder.glob("*.jsonl"):
        number, rest = file.name.split("-", 1)
        file.rename(folder / f"{int(number) + 8:010}-{rest}")
    chance, seq, count = random.Random(0), 0, size // (len(lines[0][0]) + 30) // 16
    now = datetime.now(timezone.utc)
    step = timedelta(days=30) / (16 * count)
    [wanted] = [pair for pair in lines if "node0100" in pair[0]]
    for number in range(1, 9):
        with open(folder / f"{number:010}-0000000a-{seq + 1}.v1.jsonl", "w") as file:
            for left in range(count, 0, -1):
                for line in chance.choice(lines) if left > 1 else wanted:
                    seq += 1
                    at = now - timedelta(days=30, minutes=10) + seq * step
                    file.write(line % (seq, at.strftime("%Y-%m-%dT%H:%M:%S.%fZ")))
    return (now - timedelta(days=15)).strftime("%Y-%m-%dT%H:%MZ")


def run(*argv):
    """Returns its microseconds and its most resident bytes."""
    began = time.perf_counter()
    process = subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    found = process.stdout.read()
    assert process.wait() == 0 and b"node0100" in found, found
    took = (time.perf_counter() - began) * 1e6
    # A child of ours would be charged with our own memory.
    peak = subprocess.run(["/usr/bin/time", "-f", "%M", *argv], capture_output=True, check=True)
    return took, int(peak.stderr.split()[-1]) * 1024


def search(report):
    for size in 64, 640:
        with tempfile.TemporaryDirectory() as folder:
            fabric = Fabric(Path(folder), fat_tree(64, 32, 32, digits=4))
            try:
                measure(report, fabric, size)
            finally:
                fabric.close()


def measure(report, fabric, size):
    sm = fabric.manager("node0000", main="journal_size = 1G").start()
    lines = outage_lines(sm)
    sm.stop()
    middle = fill(sm.journal_dir, lines, size * MIB)
    files = sorted(sm.journal_dir.glob("*.jsonl"))
    os.sync()
    sm.start()
    why, journal = ["why", "node0100", "--around", middle], ["--state-dir", sm.state_dir]
    for name, words in [("`why` through the server", [*why, "-s", sm.address]),
                        ("`why` from the journal", [*why, *journal]),
                        ("`report`", ["report", *journal]),
                        ("`log HOST --since 2d`", ["log", "node0100", "--since", "2d", *journal])]:
        command = [BUILD / "prefix/bin/ibherald", *words]
        rounds = [[(run(*command), run("grep", "-F", "node0100", *files)) for _ in range(5)]
                  for _ in range(report.rounds)]
        report.ratio(f"{name}, {size} MiB of 2,048 hosts' events; against grep -F",
                     [[ours[0] for ours, _ in pairs] for pairs in rounds],
                     [[grep[0] for _, grep in pairs] for pairs in rounds], 2)
        peak = max(ours[1] for pairs in rounds for ours, _ in pairs)
        report.fact("Its memory; against its limit", f"{peak / 1e6:.1f} MB", "32 MB")
    # Closing a fabric checks each event against the schema, which takes minutes for so many.
    sm.stop()
    shutil.rmtree(sm.journal_dir)
