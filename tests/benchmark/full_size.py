"""Fabrics that are too large for ibsim: answers, a great loss, and the time of each round."""
import json
import subprocess
import tempfile
import time

from browser import Browser
from page import NOTES, painted
from rig import TOOLS, memory, now, timed
from world import POD_PORTS, World

SMALL, LARGE = 4096, 32768
# Each size has what `status` asks for once notices have come.
CONFS = {SMALL: "[probe]\nrate = 9000\n",
         LARGE: "[probe]\nrate = 50000\nhost_interval = 2s\n[counters]\ninterval = 20s\n"}
QUESTIONS = {"`check`": ["check"], "`why` of one host": ["why", "n5"],
             "`why` of 64 hosts": ["why", "n[0-63]"]}


def resident(world):
    """That of the engine and the server, each of which holds the forwarding tables once."""
    status = world.status()
    switches = status["switches"]["up"]
    tables = 2 * switches * (world.ports + switches)
    return sum(memory(status["helpers"][name]["pid"]) for name in ("engine", "server")) - tables


def measure(world, number):
    """One round of samples of each figure."""
    with world.subscribe() as stream:
        samples = {"A pulled cable": [
            time.sleep(0.1) or world.time_pull(stream, 40 + (30 * number + n) * 37)
            for n in range(30)]}
    world.await_status(lambda status: not status["incidents"]["critical"])
    for name, words in QUESTIONS.items():
        samples[name] = [timed(lambda: world.cli(*words)) for _ in range(5)]
    samples["A scrape"] = [timed(lambda: world.read("/metrics")) for _ in range(5)]
    assert world.cli("why", "n[0-63]").startswith("healthy")
    return samples


def lose_half(world, browser):
    """Gives the time until all is one incident, and until the page shows it; its longest pause;
    and the time of a new load."""
    browser.open(world.address)
    painted(browser, "All well")
    browser.run("longestPause = 0")
    wanted = f"with {world.ports // 2} ports"
    began = now()
    world.order("cut", world.ports // POD_PORTS // 2)
    world.await_status(lambda status: status["ports"]["down"] == world.ports // 2)
    answer = json.loads(world.read("/v1/incidents"))
    told = now() - began
    assert answer["count"] == 1 and wanted in answer["summary"]["headline"]
    shown = painted(browser, wanted)[1] - began / 1000
    time.sleep(10)
    pause = browser.run("return longestPause")
    assert not browser.run("return headlines")
    browser.open(world.address)
    return told / 1000, shown, pause, painted(browser, wanted)[2]


def full_size(report):
    rounds, sizes = {SMALL: [], LARGE: []}, {}
    with World(SMALL, CONFS[SMALL]) as small, World(LARGE, CONFS[LARGE], 7866) as large, \
            tempfile.TemporaryDirectory() as folder:
        for world in small, large:
            world.await_status(lambda status: status["inspected"])
            # The first notice slows the patrol, which leaves the tables their full share.
            with world.subscribe() as stream:
                world.time_pull(stream, 3)
            world.await_status(lambda status: status["routes"]["checked"])
        for number in range(report.rounds):
            for world in small, large:
                sizes[world.ports] = resident(world)
                rounds[world.ports].append(measure(world, number))
        assert not small.status()["warnings"] + large.status()["warnings"]
        for name in rounds[LARGE][0]:
            report.ratio(f"{name}, 32,768 ports; against 4,096",
                         *([each[name] for each in rounds[ports]] for ports in (LARGE, SMALL)),
                         2 if name == "A pulled cable" else 10)
        report.ratio("Memory of the engine and the server, less the tables; the same",
                     [[sizes[LARGE] / 1000]], [[sizes[SMALL] / 1000]], 10, unit="MB")
        browser = Browser(folder)
        try:
            browser.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                           {"source": NOTES})
            told, *page = lose_half(large, browser)
        finally:
            browser.close()
        assert not any(helper["restarts"] for helper in large.status()["helpers"].values())
    report.ratio("Half of 32,768 ports fail, until that is one incident; against its limit",
                 [[told * 1000]], [[2e6]], 1)
    report.fact("The page then: until it shows that; its longest pause; a new load",
                "{:.0f} ms; {:.0f} ms; {:.0f} ms".format(*page))


def round_times(report):
    """45 pods and their switches take 48,368 of a subnet's 49,151 LIDs."""
    for pods, rate, stretch in ((2, 5000, 1), (16, 5000, 1), (16, 35000, 1),
                                (45, 5000, 1), (45, 50000, 2)):
        *times, needed = map(int, subprocess.check_output(
            [TOOLS / "round-times", *map(str, (pods, rate, stretch))]).split())
        report.fact(f"Rounds on {pods * POD_PORTS:,} ports at a rate of {rate:,}, with {stretch} "
                    "times the intervals: hosts; counters; tables after a sweep; tables at rest",
                    "; ".join(f"{each / 1000:.1f} s" for each in times), f"it asks for {needed:,}")
