"""How long unchanged programs wait for a dead peer, with the verbs library and without."""
import tempfile
import time
from datetime import datetime
from pathlib import Path

from guests import WAITERS, boot_both, clear_away, leave_waiting, make_image, topology_of_guests
from harness import FAST_PROBES, Fabric
from simulation.simulator import stop

PATIENCE = 30


def time_of_end(guest, start):
    """None if the program still waits when our patience is at an end."""
    deadline = time.time() + PATIENCE
    while time.time() < deadline:
        if "ended with" in guest.shown(start):
            return time.time()
        time.sleep(0.002)
    return None


def wait_with_library(fabric, sm, guests, name):
    sm.await_hosts()
    start = leave_waiting(*guests, name)
    time.sleep(2)
    fabric.crash("node05")
    ended = time_of_end(guests[0], start)
    event = sm.events.through("host.down node05")[-1]
    clear_away(guests, name)
    fabric.revive("node05")
    return ended - datetime.fromisoformat(event["time"]).timestamp()


def wait_without(guests, name):
    start = leave_waiting(*guests, name, loader="")
    began, ended = time.time(), time_of_end(guests[0], start)
    clear_away(guests, name)
    return f"{ended - began:.1f} s" if ended else f"still waits after {PATIENCE} s"


def waits(report):
    with tempfile.TemporaryDirectory() as folder:
        fabric, guests = Fabric(Path(folder), topology_of_guests()), []
        try:
            sm = fabric.manager(conf=FAST_PROBES).start()
            boot_both(make_image(Path(folder)), Path(folder), sm.ip, guests)
            for name in WAITERS:
                slowest = max(wait_with_library(fabric, sm, guests, name)
                              for _ in range(report.rounds))
                report.fact(f"`{name}` exits after the event, the slowest; without the library",
                            f"{slowest * 1000:.0f} ms", wait_without(guests, name))
        finally:
            for guest in guests:
                stop(guest.process)
            fabric.close()
