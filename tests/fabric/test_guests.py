"""What needs real kernels."""
import re

import pytest
from guests import (GIDS, VERBS, WAITERS, boot_both, clear_away, leave_waiting, make_image,
                    topology_of_guests)
from harness import FAST_PROBES
from simulation.simulator import stop

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    return make_image(tmp_path_factory.mktemp("image"))


@pytest.fixture
def boot(image, tmp_path):
    guests = []
    yield lambda server=None: boot_both(image, tmp_path, server, guests)
    for guest in guests:
        stop(guest.process)


def test_live_kernel_answers_the_probe_and_a_panicked_one_does_not(boot):
    asker, peer = boot()
    probe, outcome = f"host-probe {GIDS[1]} {GIDS[2]} 5", r"\d answered.*timed out"
    assert asker.run(probe, outcome)[0] == "5 answered with status 0x000c, 0 timed out"
    peer.run("panic", "Kernel panic")
    assert asker.run(probe, outcome)[0] == "0 answered with status 0x0000, 5 timed out"


def test_rdma_example_stops_writing_on_ibheralds_word(fabric, boot):
    """The peer's guest stays alive, so nothing else could have stopped the writes."""
    sm = fabric.manager(conf=FAST_PROBES).start()
    writer, target = boot(sm.ip)
    target.run("rdma-writer 192.0.2.2 &", "listening")
    writer.run("IBHERALD_SERVER=198.51.100.100 rdma-writer 192.0.2.2 node05", "node05 is up")
    writer.wait("writing")
    sm.await_hosts()
    fabric.crash("node05")
    writer.wait(r"node05 is down: no_answer\s+stopped after \d+ writes: Work Request Flushed")


def test_unchanged_programs_stop_waiting(build, boot):
    fabric = build(topology_of_guests())
    sm = fabric.manager(conf=FAST_PROBES).start()
    waiter, peer = boot(sm.ip)
    nccls_ways = f"NCCL_IBVERBS_LIB={VERBS}", "LD_LIBRARY_PATH=/lib/ibherald-verbs"
    for name, *loader in [("load-verbs", way) for way in nccls_ways] + list(zip(WAITERS)):
        sm.await_hosts()
        start = leave_waiting(waiter, peer, name, *loader)
        # The last cannot even have its disconnection answered.
        if name == "rping":
            peer.run("panic", "Kernel panic")
        sm.await_probes(50)
        assert "ended with" not in waiter.shown(start), name
        fabric.crash("node05")
        waiter.wait(rf"(?s)ibherald: failing 1 queue pair to gid:{GIDS[2]}: the host behind "
                    r"node05.*ended with \d+\s", start)
        assert waiter.shown(start).count("ibherald:") == 1
        if name != "rping":
            assert re.search(r"Flushed|status 5", waiter.shown(start))
            clear_away([waiter, peer], name)
            fabric.revive("node05")
