"""Standbys and ibheraldd on 2,048 hosts."""
import signal
import tempfile
import time
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from harness import NO_SWEEPS, TAKE_NOTICES, Fabric, brief
from rig import SHAPES, now
from simulation.topology import fat_tree


@contextmanager
def large_fabric():
    with tempfile.TemporaryDirectory() as folder:
        fabric = Fabric(Path(folder), fat_tree(*SHAPES[2048], digits=4))
        try:
            yield fabric
        finally:
            fabric.close()


def rates(sm):
    """Link probes, and all probes, a second."""
    before, began = sm.status()["probes"], time.monotonic()
    time.sleep(4)
    after, took = sm.status()["probes"], time.monotonic() - began
    link, host = ((after[kind] - before[kind]) / took for kind in ("link", "host"))
    return link, link + host


def slowest(sm, faults):
    """Makes each fault at once, and returns the microseconds until the last has been told."""
    began, waiting = now(), set(faults)
    for make in faults.values():
        make()
    while waiting:
        event = sm.events.frame()
        waiting.discard(brief(event))
    return datetime.fromisoformat(event["time"]).timestamp() * 1e6 - began


def time_alone(sm, event, make):
    # Each trap calls for 65 reads, and a run of them would use up the budget.
    time.sleep(0.3)
    return slowest(sm, {event: make})


def pulls(fabric, port):
    """One on every fourth leaf, so that one of them has just had its turn."""
    names = [f"node{leaf * 32 + port:04}" for leaf in range(2, 64, 4)]
    return {f"port.down {name} link_down": lambda name=name: fabric.pull(name) for name in names}


def standby(report):
    with large_fabric() as fabric:
        master = fabric.stock_opensm("node0000", ["sm_priority 10", *NO_SWEEPS])
        sm = fabric.manager("node1024", opensm=[
            "sminfo_polling_timeout 5000", "polling_retry_number 3", *NO_SWEEPS]).start("standby")
        sm.await_hosts(2048)
        report.fact("Standby, 2,048 hosts: link probes a second; against its limit",
                    f"{rates(sm)[0]:.0f}", "1,000")
        report.fact("Standby: cable pulled beside a live master, the slowest",
                    f"{slowest(sm, pulls(fabric, 1)) / 1000:.0f} ms")
        master.send_signal(signal.SIGKILL)
        times = [slowest(sm, pulls(fabric, 2))]
        load = rates(sm)[1]
        crash = slowest(sm, {"host.down node0100": lambda: fabric.crash("node0100")})
        for port in range(5, 32):
            is_last = sm.status()["role"] == "master"
            times.append(slowest(sm, pulls(fabric, port)))
            if is_last:
                break
        report.fact("Takeover: cable pulled, the slowest; against its limit",
                    f"{max(times) / 1000:.0f} ms", "3000 ms")
        report.fact("Takeover: crashed host; against its limit",
                    f"{crash / 1000:.0f} ms", "5000 ms")
        report.fact("Takeover: probes a second; against its limit", f"{load:.0f}", "5,000")


def takeover(report):
    """With OpenSM's own timers. Each cable is on a leaf of its own."""
    pulled = []
    with large_fabric() as fabric:
        master = fabric.stock_opensm("node0000", ["sm_priority 10"])
        sm = fabric.manager("node1024").start("standby")
        sm.await_hosts(2048)
        master.send_signal(signal.SIGKILL)
        for node in (f"node{leaf * 32 + leaf % 31 + 1:04}" for leaf in range(1, 64)):
            if "Entering MASTER" in sm.log():
                break
            pulled.append((now(), slowest(sm, {f"port.down {node} link_down":
                                               lambda: fabric.pull(node)})))
            time.sleep(0.7)
        sm.events.through("sm.master")
        swept = now()
    thirds = [pulled[i::3] for i in range(3)]
    report.ratio("Cable pulled with the master dead; against the standby's first sweep as master",
                 [[took for _, took in third] for third in thirds],
                 [[swept - at for at, _ in third] for third in thirds], 30, sooner=True)
    report.ratio("The same, for the one that is pulled as the master dies", [[pulled[0][1]]],
                 [[swept - pulled[0][0]]], sooner=True)


def observer(report):
    with large_fabric() as fabric:
        fabric.stock_opensm("node0000", NO_SWEEPS)
        daemon = fabric.observer("node1024").start("observer")
        report.fact("ibheraldd without notices: cable pulled, the slowest; against its limit",
                    f"{slowest(daemon, pulls(fabric, 1)) / 1000:.0f} ms", "5000 ms")
        daemon.stop()
        daemon.start("observer", preload=TAKE_NOTICES).await_hosts()
        return [[time_alone(daemon, *pull) for pull in pulls(fabric, 2 + i).items()]
                for i in range(report.rounds)]
