"""The reading of traffic beside ibqueryerrors, and the score of the diagnosis."""
import subprocess
import tempfile
import time
import urllib.request
from collections import Counter
from contextlib import suppress
from pathlib import Path

from harness import Fabric, until
from rig import IP, Rig, now
from scoring import SHAPES, score

QUIET = "[probe]\nhost_interval = off\n[routes]\nread = off\n"
# The diagnosis was tuned on other seeds.
SEEDS = range(1000)


def make_all_wait(rig, ticks):
    """One waiting port makes its switch be read port by port, which is the costliest case."""
    rig.sim.do(*(f'PerformanceSet "{name}"[1] PortCounters.PortXmitWait={ticks}'
                 for name, node in rig.topology.nodes.items() if node.kind == "Switch"))


def one_pass(rig):
    """A sum that is at its maximum says nothing, so every port is read in every pass."""
    def reads():
        return rig.status()["counters"]["reads"], time.monotonic()

    make_all_wait(rig, 2 ** 32 - 1)
    rig.start(product=True, conf=QUIET.replace("\n", "\nrate = 20000\n", 1)
              + "[counters]\ninterval = 5s\n")
    time.sleep(6)
    before, began = reads()
    time.sleep(10)
    after, ended = reads()
    return (after - before) / (ended - began) * rig.status()["counters"]["interval_ms"] / 1000


def scrape():
    began = now()
    with urllib.request.urlopen(f"http://{IP}:7865/metrics/ports") as answer:
        while answer.read1(1 << 20):
            pass
    return now() - began


def query_errors(rig):
    """Gives the datagrams and the time of both forms together."""
    before, began = rig.packets_sent(), now()
    for options in [], ["--counters"]:
        # It ends with status 1 if any port has a counter above its threshold.
        with suppress(subprocess.CalledProcessError):
            rig.sim.tool("node0000", "ibqueryerrors", *options)
    took = now() - began
    return rig.packets_sent() - before, took


def pulls(rig, conf):
    rig.start(product=True, conf=conf)
    until(lambda: rig.status()["inspected"], patience=120)
    return [rig.fault(rig.victim(), lambda: rig.hear(b'"type":"port.down"'))[0] for _ in range(12)]


def traffic(report):
    passes, scrapes, datagrams, times, during, without = ([] for _ in range(6))
    with Rig(2048) as rig:
        for _ in range(report.rounds):
            passes.append([one_pass(rig)])
            scrapes.append([scrape() for _ in range(9)])
            rig.stop()
            sent, took = query_errors(rig)
            datagrams.append([sent])
            times.append([took])
            # At the default rate these passes follow each other without a pause.
            during.append(pulls(rig, ""))
            without.append(pulls(rig, "[counters]\ninterval = off\n"))
    report.ratio("Datagrams for a pass over errors and traffic; against both ibqueryerrors",
                 passes, datagrams, 0.5, unit="thousand")
    report.ratio("A scrape of /metrics/ports; against those two", scrapes, times, 10, sooner=True)
    report.ratio("Cable pulled during a pass; against no pass", during, without, 1)


def congestion(report):
    def row(name, counts):
        shares = [f"{100 * counts[part] / counts[whole]:.1f}%" for part, whole in (
            ("first", "cases"), ("found", "roots"), ("sure and right", "sure"))]
        report.fact(f"Congestion on {name}: true root first; roots found; right when sure",
                    "; ".join(shares),
                    f"{counts['cases']} cases; {counts['false alarms']} alarms in {counts['calm']}")

    total = Counter()
    for name, shape in SHAPES.items():
        with tempfile.TemporaryDirectory() as folder:
            fabric = Fabric(Path(folder), shape())
            counts = score(fabric, SEEDS)
            fabric.close()
        row(name, counts)
        total += counts
    row("all three", total)
