"""The live page on 2,048 hosts."""
import json
import statistics
import tempfile
import time
import urllib.request
from datetime import datetime

from browser import Browser
from rig import IP, Rig

# Notes when each new headline has been painted, and the longest time without a turn for input.
NOTES = """
window.headlines = [];
window.longestPause = 0;
new MutationObserver(() => {
  const text = document.querySelector('#verdict h1')?.textContent;
  if (!text || text === window.lastHeadline) return;
  window.lastHeadline = text;
  const note = () => headlines.push([text, Date.now(), performance.now()]);
  requestAnimationFrame(() => setTimeout(note));
}).observe(document, {subtree: true, childList: true, characterData: true});
let turn = performance.now();
setInterval(() => {
  longestPause = Math.max(longestPause, performance.now() - turn);
  turn = performance.now();
}, 10);
"""


def painted(browser, headline):
    """Waits within the page, so that asking takes no time from it."""
    return browser.driver.execute_async_script("""
        const [wanted, done] = arguments;
        const timer = setInterval(() => {
          const found = headlines.find(([text]) => text.includes(wanted));
          if (found) { clearInterval(timer); headlines.length = 0; done(found); }
        }, 50);""", headline)


def time_of_last(kind):
    address = f"http://{IP}:7865/v1/events?since=2000-01-01&type={kind}"
    with urllib.request.urlopen(address) as lines:
        for frame in map(json.loads, lines):
            if frame["type"] == "synced":
                break
            if frame["type"] == kind:
                last = frame
    return datetime.fromisoformat(last["time"]).timestamp() * 1000


def time_to_load(browser):
    browser.open(f"{IP}:7865")
    return painted(browser, "All well")[2] * 1000


def time_to_read_stream(browser):
    return browser.run("""return (async () => {
        const began = performance.now(), decoder = new TextDecoder();
        const reader = (await fetch('v1/events?state=all&with=links,switches')).body.getReader();
        while (!decoder.decode((await reader.read()).value.slice(-99)).includes('synced'));
        reader.cancel();
        return (performance.now() - began) * 1000; })()""")


def time_to_show_pull(rig, browser):
    shown = []

    def wait():
        shown.append(painted(browser, " is down")[1] - time_of_last("port.down"))
        return 0

    rig.fault(rig.victim(), wait)
    painted(browser, "All well")
    return shown[0]


def lose_half(rig, browser):
    """Each cable goes by itself, so that there are as many incidents."""
    browser.run("longestPause = 0")
    rig.sim.do(*(f'Unlink "node{n:04}"' for n in range(1, 2048, 2)))
    late = painted(browser, "1024 ports are down")[1] - time_of_last("port.down")
    time.sleep(1)
    pause = browser.run("return longestPause")
    browser.open(f"{IP}:7865")
    return late, pause, painted(browser, "1024 ports are down")[2]


def page(report):
    with Rig(2048) as rig, tempfile.TemporaryDirectory() as folder:
        browser = Browser(folder)
        try:
            browser.driver.execute_cdp_cmd("Page.addScriptToEvaluateOnNewDocument",
                                           {"source": NOTES})
            rig.start(product=True)
            time.sleep(12)  # for the first pass over the counters
            rounds = [[(time_to_load(browser), time_to_read_stream(browser)) for _ in range(3)]
                      for _ in range(report.rounds)]
            report.ratio("The page is usable, 2,048 hosts; against only receiving its stream",
                         *([[pair[i] for pair in pairs] for pairs in rounds] for i in (0, 1)))
            shown = [time_to_show_pull(rig, browser) for _ in range(4 * report.rounds)]
            report.fact("The page shows a pull after its event: median; slowest; against its limit",
                        f"{statistics.median(shown):.0f} ms; {max(shown):.0f} ms", "100 ms")
            report.fact("Half the hosts fail: the last is shown; the longest pause; a new load",
                        "{:.0f} ms; {:.0f} ms; {:.0f} ms".format(*lose_half(rig, browser)),
                        "1000 ms")
        finally:
            browser.close()
