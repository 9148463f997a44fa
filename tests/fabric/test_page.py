"""The live page, in Chromium."""
import itertools
import os
import re
import signal
import urllib.parse

import pytest
from browser import Browser
from harness import FAST_COUNTERS, FAST_PROBES, NO_SWEEPS, ROOT, ibherald, until
from selenium.webdriver.common.keys import Keys
from simulation.topology import Topology, fat_tree, rail_fabric

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("chromium"))
    yield browser
    browser.close()


@pytest.fixture
def page(chromium):
    """No script of it may fail, and its policy may refuse nothing."""
    chromium.resize()
    yield chromium
    chromium.driver.get("about:blank")
    assert chromium.complaints() == []


def search(page, text):
    page.run("location.hash = '#/'")
    until(lambda: not page.count("#details"))
    page.run("location.hash = arguments[0]", "#/search/" + urllib.parse.quote(text, safe=""))
    return until(lambda: page.text("#details h2"))


def test_incidents_are_folded_ranked_and_closed(fabric, page):
    sm = fabric.manager(conf=FAST_PROBES + FAST_COUNTERS).start()
    sm.await_hosts()
    sm.await_counters()
    page.open(sm.address)
    page.see("#answer", "All well", "16 host ports, 6 switches and 24 cables", "master", "answers")
    assert page.texts(".tier h3") == ["Spines · 2", "Leaves · 4"] and not page.count(".cable")
    fabric.saturate("node09", 1)
    fabric.crash("node06")
    page.see("#verdict", "1 host has crashed", "1 cable has errors")
    fabric.pull("node04")
    fabric.pull("leaf3")
    page.see("#verdict", "1 switch is down, with 4 host ports", "1 host port is down")
    assert page.texts("#incidents li b") == [
        "Switch leaf3 is down", "node04 is down", "node06 has crashed", "node09 – leaf2 port 2"]
    assert all(re.fullmatch(r"\d+ s", age) for age in page.texts("#incidents time"))
    [line] = [line for line in sm.cli("log").stdout.splitlines() if "switch.down" in line]
    page.see("#timeline", line.split("switch.down")[1].strip())
    page.see("#incidents", line.split("; ")[1])
    assert sorted(page.texts(".cable text")) == ["1 · node04", "2 · node09", "3 · node06"]
    marks = page.run("return [...document.querySelectorAll('#legend .mark')]"
                     ".map(mark => mark.getAttribute('d'))")
    assert len(set(marks)) == 6

    page.see("#worst", "node04 – leaf1 port 1")
    ranked = [row.split()[0] for row in page.texts("#worst tbody tr")]
    assert ranked == [row.split()[0] for row in
                      sm.cli("report").stdout.split("\n\n")[0].splitlines()[1:]]

    ibherald("forget", "leaf3", "node[12-15]", "--state-dir", sm.state_dir)
    ibherald("silence", "node04", "node09", "--for", "1h", "--reason", "new optics",
             "--state-dir", sm.state_dir)
    fabric.revive("node06")
    page.see("#verdict", "All well, but for planned work", "12 host ports, 5 switches")
    page.see("#incidents", "new optics")
    assert page.count("#tiers .silenced") == 2


def test_a_rail_is_not_its_host_and_a_kernel_that_is_not_heard_is_not_well(build, page):
    fabric = build(rail_fabric(1, 3, 4, 0))
    rails = {host: [f"{host}-{n}" for n in range(4)] for host in ("gpu00", "gpu02")}
    fabric.crash(*rails["gpu00"])
    sm = fabric.manager("sm0", conf=FAST_PROBES).start()
    page.open(sm.address)
    page.see("#verdict", "No fault is known", "The kernel of 1 host has not answered")
    fabric.pull("gpu01-3")
    fabric.sim.do(*(f'Unlink "{rail}"' for rail in rails["gpu02"]))
    until(lambda: page.texts("#incidents li b") == [
        "gpu02 is down", "gpu01 has lost mlx5_3 (1 of 4)"])
    until(lambda: page.texts("#worst tbody tr td:first-child") == ["gpu01 – leaf0-3 port 2"])


def test_details_have_an_address_and_a_past(fabric, page):
    sm = fabric.manager(conf=FAST_COUNTERS).start()
    sm.await_counters()
    for step in fabric.pull, fabric.plug, fabric.pull, fabric.plug:
        step("node05")
        sm.events.take(1)
    page.open(sm.address)
    page.see("#verdict", "All well")
    cell = page.driver.find_element("xpath", "//a[span='leaf1']//*[text()='2']")
    cell.click()
    page.see("#details", "node05 – leaf1 port 2")
    page.open(sm.address, page.run("return location.hash"))
    page.see("#details", "node05 port 1", "leaf1 port 2", "4x EDR", "SymbolErrorCounter")
    until(lambda: page.count(".plot .down") == 2 and page.count("#details .events li") == 4)

    totals = itertools.count(200, 200)

    def erring():
        fabric.count("leaf1", 2, SymbolErrorCounter=min(next(totals), 60000))
        return page.count(".plot .erring")

    until(erring)
    page.see("#details", "SymbolErrorCounter rose by", "at leaf1 port 2")
    assert search(page, "spine0") == "spine0" and page.count(".cable.faint") == 4


def test_search_takes_what_why_takes(build, page):
    topology = fat_tree(4, 4, 2, spare=3)
    topology.nodes["leaf2"].description = "MF0;leaf2:MQM8700/U1"
    topology.host("rail", "leaf0", "node05 mlx5_1")
    for name in "twin1", "twin2":
        topology.host(name, "leaf1", "ubuntu mlx5_0")
    sm = build(topology).manager().start()
    port = sm.ports()["node06"]
    page.open(sm.address)
    page.see("#verdict", "All well")
    for text in ["NODE06", "node06.cluster.example", "node06-ib0", port["guid"], port["gid"],
                 port["node_guid"][2:], str(port["lid"]), hex(port["lid"]), f"LID {port['lid']}",
                 "fe80::202:c903:0:" + port["guid"][-2:], "host:node06"]:
        assert search(page, text) == "node06", text
    for text in "leaf2", "MF0;leaf2:MQM8700/U1", "switch:leaf2", topology.port_guid("leaf2"):
        assert search(page, text) == "leaf2", text
    assert search(page, "leaf2:2") == "node09 – leaf2 port 2"
    assert search(page, "node05") == "node05" and page.count("#details .counters, .facts") >= 2
    assert search(page, "ubuntu") == search(page, "node01, leaf3") == "2 matches"
    assert search(page, "node[04-07,11]") == "5 matches" and search(page, "spin") == "2 matches"
    assert search(page, "[node01:23:0:23] ib_mlx5_log.c:177 DCI QP 0xd wqe[6]: SEND s-e "
                        f"[rqpn 0x7 rlid {port['lid']}]") == "2 matches"
    page.see("#details", f"Taken from the line: lid {port['lid']}, node01.")
    for text, remark in [("Got completion from peer 192.0.2.5<36315> with error 12", "why 192.0"),
                         ("::ffff:192.0.2.5", "RoCE"), ("n[1-99999999]", "16,384"), ("%", "%")]:
        assert search(page, text) == "Nothing on the fabric matches"
        page.see("#details", remark)


def test_nothing_is_healthy_while_the_server_or_the_view_is_lost(fabric, sm, page):
    fabric.pull("node06")
    page.open(sm.address, "#/search/node05")

    def healthy():
        return page.count("#tiers .up, #details .up") or "up since" in page.text("#details .facts")

    def expect_loss(headline):
        page.see("#verdict", headline)
        assert not healthy() and headline in page.driver.title

    def expect_recovery():
        page.see("#verdict", "1 host port is down")
        assert healthy()

    expect_recovery()
    # A frozen server keeps its connections, so only the heartbeats tell.
    frozen = [sm.process.pid, sm.helper("engine"), sm.helper("server")]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    expect_loss("The server is lost")
    page.see("#incidents", "as last heard", "node06 is down")
    for pid in reversed(frozen):
        os.kill(pid, signal.SIGCONT)
    expect_recovery()
    fabric.pull("node00")
    expect_loss("The view is lost")
    fabric.plug("node00")
    sm.sweep()
    expect_recovery()
    sm.kill()
    expect_loss("The server is lost")
    sm.start()
    expect_recovery()


def test_says_when_no_master_answers(fabric, page):
    master = fabric.stock_opensm("node00", NO_SWEEPS)
    page.open(fabric.observer("node08").start("observer").address)
    page.see("#answer", "All well", "observer", "answers")
    master.kill()
    page.see("#answer", "No master answers", "does not answer")


def test_two_hosts_back_to_back(build, page):
    topology = Topology()
    topology.host("a")
    topology.host("b", "a")
    fabric = build(topology)
    page.open(fabric.manager("a").start().address)
    page.see("#verdict", "All well")
    assert page.texts(".tile span") == ["a", "b"]
    fabric.pull("b")
    page.see("#incidents", "b is down")


def test_tiers_of_an_untidy_tree(build, page):
    topology = fat_tree(3, 3, 2, spare=2)
    topology.host("manager", "spine0")
    topology.host("sharp", "spine1", "Mellanox Technologies Aggregation Node")
    topology.switch("new-leaf", 4)
    for spine in "spine0", "spine1":
        topology.cable("new-leaf", spine)
    page.open(build(topology).manager().start().address)
    page.see("#tiers", "Spines · 2 spine0", "Leaves · 4 leaf0")


def test_keyboard_phone_and_dark(sm, page):
    page.open(sm.address)
    page.see("#verdict", "All well")
    page.press("/", "node05", Keys.ENTER)
    page.see("#details h2", "node05")
    page.press(Keys.ESCAPE)
    until(lambda: not page.count("#details"))
    page.press(Keys.TAB, Keys.ARROW_DOWN, Keys.HOME, Keys.END, Keys.ARROW_LEFT, Keys.ENTER)
    page.see("#details h2", "leaf2")
    page.press(Keys.TAB, Keys.TAB, Keys.ENTER)
    page.see("#details h2", "node08 – leaf2 port 1")

    background = "return getComputedStyle(document.body).backgroundColor"
    light = page.run(background)
    page.resize(360, 740, "dark")
    assert page.run(background) != light
    until(lambda: page.run("return document.documentElement.scrollWidth") == 360)


def test_token_is_asked_for_and_goes_only_in_a_header(fabric, page, tmp_path):
    tokens = tmp_path / "tokens"
    tokens.write_text("s3cret\n")
    tokens.chmod(0o600)
    sm = fabric.manager(server=f"token_file = {tokens}")
    sm.headers = {"Authorization": "Bearer s3cret"}
    page.open(sm.start().address, "#/search/node05")
    page.see("#login", "needs a token")
    page.press("wrong", Keys.ENTER)
    page.see("#login", "refused")
    page.press("s3cret", Keys.ENTER)
    page.see("#details h2", "node05")
    page.driver.refresh()
    page.see("#verdict", "All well")
    asked = page.run("return performance.getEntries().map(entry => entry.name).join()")
    assert "v1/status" in asked
    assert "s3cret" not in asked + page.driver.current_url + page.driver.page_source + sm.log()
    tokens.write_text("another\n")
    page.see("#login", "refused")
    assert not page.count(".tile")


def test_names_stay_text(build, page):
    name = "<img src=x onerror=alert(1)><b>'&amp;"
    topology = fat_tree(2, 2, 1)
    topology.nodes["leaf1"].description = topology.nodes["node03"].description = name
    fabric = build(topology)
    page.open(fabric.manager().start().address, f"#/switch/{topology.port_guid('leaf1')}")
    page.see("#details h2", name)
    fabric.pull("node03")
    for part in "#incidents", "#timeline", "#worst":
        page.see(part, name)
    attempt = "try { document.body.innerHTML = 'a'; } catch (error) { return error.name; }"
    assert not page.count("img") and page.run(attempt) == "TypeError"
    assert "TrustedHTML" in page.complaints()[0]


def test_a_rebound_name_is_refused(fabric, page):
    sm = fabric.manager()
    sm.ip, sm.port = "127.0.0.1", 20000 + os.getpid() % 10000
    sm.address = f"{sm.ip}:{sm.port}"
    sm.configure()
    sm.start()
    page.open(f"other-site.test:{sm.port}")
    page.see("body", "a browser must ask for localhost")
    assert page.run("return fetch('/v1/ports', arguments[0]).then(answer => answer.status)", {
        "headers": {"Accept-Language": "*", "User-Agent": "a"}, "referrerPolicy": "no-referrer"}
    ) == 403


def test_hidden_tab_gives_up_its_stream_and_keeps_its_title(fabric, sm, page):
    def hide(is_hidden):
        page.run("Object.defineProperty(document, 'hidden',"
                 " {value: arguments[0], configurable: true});"
                 "document.dispatchEvent(new Event('visibilitychange'))", is_hidden)

    page.open(sm.address)
    page.see("#verdict", "All well")
    hide(True)
    sm.await_status(lambda s: s["streams"]["open"] == 1)
    fabric.pull("node05")
    until(lambda: page.driver.title == "Something is wrong – ibherald")
    hide(False)
    page.see("#timeline", "node05 mlx5_0 port 1 is down")


def test_every_file_is_built_in_and_preloaded(sm):
    index = sm.request("/").read().decode()
    for file in (ROOT / "plugin/server/www").iterdir():
        assert sm.request(f"/page/{file.name}").read() == file.read_bytes()
        assert file.name == "index.html" or f'"page/{file.name}"' in index
