"""The checking of the forwarding tables: beside ibdmchk, against its deadline, and at full size."""
import subprocess
import time
from pathlib import Path

from harness import until
from judges import DUMPS, directed_route, renumber, run_ibdmchk
from rig import TOOLS, Rig, now, timed


def audit(folder):
    counts = subprocess.check_output([TOOLS / "audit-routes", folder])
    assert counts.split() == [b"2048", b"0", b"0"]


def wrong_entry(rig, leaf, port):
    """The time until it is told. The entry is for a host on the last leaf."""
    route = directed_route(rig.topology, "node0000", f"leaf{leaf}")
    lid = rig.get("/v1/ports?host=node2047")["ports"][0]["lid"]
    began = now()
    rig.sim.tool("node0000", str(TOOLS / "set-route"), route, str(lid), str(port))
    until(lambda: rig.status()["findings"] == leaf, patience=120)
    return now() - began


def routes(report):
    with Rig(2048) as rig:
        rig.start(product=True, opensm=DUMPS)
        until(lambda: rig.status()["routes"]["checked"])
        time.sleep(10)
        slowest = max(wrong_entry(rig, leaf, 1) for leaf in range(1, 1 + report.rounds))
        rig.start(product=True, opensm=DUMPS)
        until(lambda: rig.status()["routes"]["checked"])
        folder = Path(rig.status()["journal"]["path"])
        rig.stop()
        renumber(rig.folder, 0)
        ours = [[timed(lambda: audit(folder)) for _ in range(5)] for _ in range(report.rounds)]
        theirs = [[timed(lambda: run_ibdmchk(rig.folder))] for _ in range(report.rounds)]
    report.ratio("Checking all pairs and credit loops; against ibdmchk", ours, theirs, 100,
                 sooner=True)
    report.fact("A wrong entry that no trap announces, the slowest; against its limit",
                f"{slowest / 1e6:.1f} s", "30 s")
    took, longest, without, size = map(int, subprocess.check_output(TOOLS / "route-scale").split())
    report.fact("Reading and checking the tables of 48,000 ports, in CPU time; against its limit",
                f"{took / 1e6:.1f} s", "10 s")
    report.fact("The longest that an event could wait meanwhile; against the same with no tables",
                f"{longest / 1000:.1f} ms", f"{without / 1000:.1f} ms")
    report.fact("Memory of the routes, for each switch and LID; against its limit",
                f"{size / 1000:.2f} B", "1.5 B")
