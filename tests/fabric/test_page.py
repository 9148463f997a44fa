"""The live page, in Chromium."""
import itertools
import json
import os
import re
import signal
import urllib.parse

import pytest
from browser import Browser
from harness import FAST_COUNTERS, FAST_PROBES, NO_SWEEPS, ROOT, SLOT, ibherald, until
from judges import directed_route
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.ui import Select
from simulation.topology import Topology, fat_tree, rail_fabric
from traffic import Driver, Network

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


def search(page, text, when=""):
    """Gives the title of what is found."""
    page.run("location.hash = '#/'")
    until(lambda: not page.count("#details"))
    page.run("location.hash = arguments[0]", "#/search/" + urllib.parse.quote(text, safe="") + when)
    until(lambda: page.text("#details h2") not in ("", "Asking…"))
    return page.text("#details h2")


def rows(page):
    return [" ".join(row.split()) for row in page.texts("#facts tbody tr")]


def await_titles(page, *titles):
    until(lambda: page.texts("#incidents li b") == list(titles), titles)


@pytest.fixture
def rails(build):
    """gpu00 to gpu03 with four rails, under switches that are named as their maker names them."""
    topology = rail_fabric(1, 4, 4, 0)
    for name, node in topology.nodes.items():
        if node.kind == "Switch":
            node.description = f"MF0;{name}:MQM9701/U1"
    return build(topology)


def test_incidents_are_folded_ranked_and_closed(fabric, page):
    sm = fabric.manager(conf=FAST_PROBES + FAST_COUNTERS).start()
    sm.await_hosts()
    sm.await_counters()
    page.open(sm.address)
    page.see("#answer", "All well", "16 host ports, 6 switches and 24 cables", "master", "answers")
    assert page.texts(".tier h3") == ["Spines · 2", "Leaves · 4"] and not page.count(".cable")
    fabric.saturate("node09", 1)
    fabric.crash("node06")
    page.see("#verdict", "node06 has crashed", "to leaf2 port 2 has errors")
    fabric.pull("node04")
    fabric.pull("leaf3")
    page.see("#verdict", "Switch leaf3 is down, with 4 ports", "node04 is down")
    await_titles(page, "Switch leaf3 is down", "node06 has crashed", "node04 is down",
                 "The link from node09 mlx5_0 to leaf2 port 2 has errors")
    assert all(re.search(r"\d s$", age) for age in page.texts("#incidents time"))
    [line] = [line for line in sm.cli("log").stdout.splitlines() if "switch.down" in line]
    for part in "#timeline", "#incidents":
        page.see(part, line.split("; ")[1])
    assert sorted(page.texts(".tile li")) == ["1 node04", "2 node09", "3 node06"]
    assert page.text("#strip") == "leaf3 down leaf1 2 ports leaf2 1 port"
    marks = page.run("return [...document.querySelectorAll('#legend .mark')]"
                     ".map(mark => mark.getAttribute('d'))")
    assert len(set(marks)) == 7

    page.see("#worst", "node04 mlx5_0 – leaf1 port 1")
    ranked = [row.split()[0] for row in page.texts("#worst tbody tr")]
    assert ranked == [row.split()[0] for row in
                      sm.cli("report").stdout.split("\n\n")[0].splitlines()[1:]]

    ibherald("forget", "leaf3", "node[12-15]", "--state-dir", sm.state_dir)
    ibherald("silence", "node04", "node05", "node09", "--for", "1h", "--reason", "new optics",
             "--state-dir", sm.state_dir)
    fabric.revive("node06")
    page.see("#verdict", "All well, but for planned work", "12 host ports, 5 switches")
    page.see("#incidents", "new optics")
    assert (page.count("#tiers .silenced"), page.count("#tiers .planned")) == (2, 1)
    for host, state in ("node04", "down"), ("node05", "up"):
        search(page, host)
        page.see("#facts", f"Now {state}", "new optics")


def test_a_rail_is_not_its_host_and_a_kernel_that_is_not_heard_is_not_well(rails, page):
    ports = {host: [f"{host}-{n}" for n in range(4)] for host in ("gpu00", "gpu02")}
    rails.crash(*ports["gpu00"])
    sm = rails.manager("sm0", conf=FAST_PROBES).start()
    page.open(sm.address)
    page.see("#verdict", "gpu00 has never answered")
    rails.pull("gpu01-2")
    rails.sim.do(*(f'Unlink "{port}"' for port in ports["gpu02"]))
    rails.crash("gpu03-1")
    await_titles(page, "gpu02 is down", "gpu01 has lost mlx5_2 (1 of 4)",
                 "gpu03 has lost mlx5_1 (1 of 4)", "gpu00 has never answered")
    until(lambda: page.texts("#worst tbody tr td:first-child") == ["gpu01 mlx5_2 – leaf0-2 port 2"])
    for text in "gpu01", f"rlid {rails.managers[0].entry('gpu01-2')['lid']} timed out":
        assert search(page, text) == "gpu01"
        page.see(".finding", "fault", "leaf0-2:MQM9701/U1 port 2")
        assert rows(page)[0].startswith("gpu01 mlx5_2 down leaf0-2 port 2")


def test_no_kernel_is_heard_so_all_is_not_well(fabric, page):
    page.open(fabric.manager(conf="[probe]\nhost_interval = off\n").start().address)
    page.see("#verdict", "No fault is known", "The kernel of 16 hosts has not answered")


def test_page_and_command_give_the_same_answers(rails, page):
    sm = rails.manager("sm0", conf=FAST_PROBES).start()
    sm.await_hosts()
    lids = {name: sm.entry(name)["lid"] for name in ("gpu01-0", "gpu01-2")}
    rails.pull("gpu01-2")
    [down] = sm.events.take(1)
    rails.pull("leaf0-3", 5)
    sm.events.expect("link.down MF0;leaf0-3:MQM9701/U1 MF0;spine0:MQM9701/U1")
    page.open(sm.address)
    logged = [line for line in sm.cli("log").stdout.splitlines() if "port.down" in line]
    verdicts = set()
    for text, when in [(text, "") for text in [
            "gpu01", "GPU00.example.org", "gpu01:mlx5_0", "gpu01 mlx5_2", "gpu[00-03]", "sm1",
            "sm[0-5]", "leaf0-2", "MF0;leaf0-1:MQM9701/U1", "leaf0-2:2", "leaf0-3 port 5",
            "leaf0-1:8", "spine1", str(lids["gpu01-2"]), down["port"]["gid"], "nonsense",
            f"[sm1:23:0:23] SEND s-e [rqpn 0x7 rlid {lids['gpu01-0']}]", "sm1: rlid 999 failed",
            f"[ 8123.456789] sm1: dlid={lids['gpu01-0']}", "a+b&c=d#e%", *logged]] + [
            ("gpu01", "at=" + down["time"]), ("gpu01", "at=2020-01-01T00:00:00Z")]:
        search(page, text, when and "?" + when)
        answer = sm.why(text, *(when and ["--" + when]))
        verdicts.add(answer["verdict"])
        assert page.text(".finding").lower() == f"{answer['verdict']} {answer['text']}".lower()
        for line in (line for key in ("faults", "also", "nearby", "unknown", "unchecked", "notes")
                     for line in answer[key]):
            assert line["text"].lower() in page.text("#why").lower(), text
    assert verdicts == {"fault", "healthy", "unknown"}


def test_a_long_list_has_its_faults_first(build, page):
    fabric = build(fat_tree(8, 32, 1, digits=3))
    sm = fabric.manager("node000").start()
    fabric.pull("node250")
    sm.events.expect("port.down node250 link_down")
    page.open(sm.address)
    assert search(page, "node[000-255]") == "256 matches"
    assert rows(page)[:2] == ["node250 down leaf7 port 27", "node000 up leaf0 port 1"]


def test_details_have_an_address_and_a_past(fabric, page):
    sm = fabric.manager(conf=FAST_COUNTERS).start()
    sm.await_counters()
    for step, kind in [(fabric.pull, "port.down"), (fabric.plug, "port.up")] * 2:
        step("node05")
        sm.events.expect_types(kind)
    page.open(sm.address)
    page.see("#verdict", "All well")
    cell = page.driver.find_element("xpath", "//a[span='leaf1']//*[text()='2']")
    cell.click()
    page.see("#details", "node05 mlx5_0 – leaf1 port 2")
    page.open(sm.address, page.run("return location.hash"))
    page.see("#details", "healthy", "node05 mlx5_0 port 1", "4x EDR", "SymbolErrorCounter")
    until(lambda: page.count(".plot .down") == 2 and page.count("#details .past li") == 2)
    assert re.search(r"\d\d:\d\d.* now", page.text(".axis text"))
    page.run("document.querySelector('.plot a[href]').focus()")
    page.press(Keys.ENTER)
    page.see(".finding", "fault", "node05 mlx5_0 port 1 was down")
    assert page.run("return document.forms.when.time.value")
    page.driver.find_element("id", "present").click()
    page.see(".finding", "healthy")
    page.run("document.forms.when.time.value = '2020-01-01T12:00'; "
             "document.forms.when.requestSubmit()")
    page.see(".finding", "unknown", "The journal begins only at", "11:50:00 to")
    page.run("document.forms.when.word.value = 'at'; document.forms.when.requestSubmit()")
    page.see(".finding", "12:00:00 to 2020-01-01 12:00:59")

    totals = itertools.count(200, 200)

    def erring():
        fabric.count("leaf1", 2, SymbolErrorCounter=min(next(totals), 60000))
        return page.count(".plot .erring")

    until(erring)
    page.see("#details", "SymbolErrorCounter rose by", "at leaf1 port 2")
    assert search(page, "spine0") == "spine0" and page.count(".cable.faint") == 4
    search(page, "leaf1")
    page.see(".plot", "Its ports")
    assert not page.count(".plot [data-key=Down] rect")


def test_a_link_to_what_has_gone_says_so(fabric, sm, page):
    guid = sm.ports()["node05"]["node_guid"]
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    ibherald("forget", "node05", "--state-dir", sm.state_dir)
    sm.events.through("port.forgotten node05")
    page.open(sm.address, f"#/host/{guid}")
    page.see(".finding", "fault", "node05 mlx5_0 port 1 is down")
    page.see("#details h2", "1 match")
    page.see("#why", "forgotten since, as retired or replaced: node05 mlx5_0")
    page.open(sm.address, f"#/cable/{fabric.topology.port_guid('leaf1')}:2")
    page.see(".finding", "unknown", "No cable is known in leaf1 port 2")


def test_search_finds_the_subject(build, page):
    topology = fat_tree(4, 4, 2, spare=3)
    topology.nodes["leaf2"].description = "MF0;leaf2:MQM8700/U1"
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
    assert search(page, "leaf2:2") == "node09 mlx5_0 – leaf2 port 2"
    assert search(page, "ubuntu") == search(page, "node01, leaf3") == "2 matches"
    assert search(page, "node[14-20]") == "2 matches"
    page.see("#why", "unknown", "node[16-20]")
    assert search(page, "spin") == "Nothing on the fabric matches"
    assert page.texts("#facts .chips a") == ["spine0", "spine1"]
    for text, remark in [("::ffff:192.0.2.5", "RoCE"), ("n[1-99999999]", "16,384"),
                         ("x" * 20000, "16 KiB")]:
        search(page, text)
        page.see("#why", remark)


def test_focus_and_search_box_keep_their_subject(fabric, sm, page):
    fabric.pull("node05")
    page.open(sm.address)
    await_titles(page, "node05 is down")
    page.run("document.querySelector('#incidents li a').focus()")
    fabric.pull("leaf3")
    await_titles(page, "Switch leaf3 is down", "node05 is down")
    page.press(Keys.ENTER)
    page.see("#details h2", "node05")
    for host in "node06", "node07":
        page.press("/", host, Keys.ENTER)
        page.see("#details h2", host)
    page.driver.back()
    page.see("#details h2", "node06")
    assert page.run("return search.elements[0].value") == "node06"


def test_times_have_their_zone_and_day_and_a_lapse_is_marked(fabric, sm, page):
    sm.stop()
    sm.start()
    page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": "Asia/Kolkata"})
    try:
        page.open(sm.address, "#/search/node05")
        page.see("#engine", "UTC+05:30")
        page.see("#why", "The times in this answer are the server’s")
        page.see("#timeline", "Not watched")
        page.run("const today = Date.prototype.toDateString; let calls = 0;"
                 "Date.prototype.toDateString = function () { return today.call(this) + calls++; }")
        until(lambda: re.match(r"\d{4}-\d\d-\d\d ", page.text("#timeline time")))
    finally:
        page.driver.execute_cdp_cmd("Emulation.setTimezoneOverride", {"timezoneId": ""})


def test_nothing_is_healthy_while_the_server_or_the_view_is_lost(fabric, sm, page):
    fabric.pull("node06")
    page.open(sm.address, "#/search/node05")

    def healthy():
        return page.count("#tiers .up, #details .up") or "up since" in page.text("#details .facts")

    def expect_loss(headline):
        page.see("#verdict", headline)
        assert not healthy() and headline in page.driver.title

    def expect_recovery():
        page.see("#verdict h1", "node06 is down")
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
    page.see("#incidents", "it is cabled to leaf0 port 1")
    fabric.plug("node00")
    sm.sweep()
    expect_recovery()
    sm.kill()
    expect_loss("The server is lost")
    sm.start()
    expect_recovery()


def test_stream_that_the_server_ends_is_resumed_with_no_word_of_a_loss(fabric, sm, page):
    fabric.pull("node06")
    page.open(sm.address)
    page.see("#verdict h1", "node06 is down")
    until(lambda: page.run("return performance.now()") > 3000)
    page.run("""
        window.titles = new Set();
        new MutationObserver(() => titles.add(document.title))
          .observe(document.head, {subtree: true, childList: true});
        const {prototype} = ReadableStreamDefaultReader, {read} = prototype;
        prototype.read = async () => {
          prototype.read = read;
          window.hasEnded = true;
          return {done: true};
        };""")
    until(lambda: page.run("return window.hasEnded"))
    until(lambda: page.count("#tiers .up"))
    fabric.plug("node06")
    page.see("#verdict h1", "All well")
    titles = page.run("return [...titles]")
    assert titles and not [title for title in titles if "lost" in title or "Connect" in title]


def test_says_when_no_master_answers(fabric, page):
    master = fabric.stock_opensm("node00", NO_SWEEPS)
    page.open(fabric.observer("node08").start("observer").address)
    page.see("#answer", "All well", "observer", "answers")
    fabric.pull("leaf3")
    page.see("#verdict", "Switch leaf3 is down")
    master.kill()
    page.see("#answer", "No master answers · Switch leaf3 is down", "does not answer")
    assert "No master answers" in page.driver.title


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


@pytest.mark.parametrize("leaves", [8, 24, 96])
def test_the_picture_has_room_for_every_switch(build, page, leaves):
    page.open(build(fat_tree(leaves, 1, 2, spare=32)).manager().start().address)
    until(lambda: page.count(".tile") == leaves + 2)
    bottom = "return [...document.querySelectorAll(arguments[0])].pop().getBoundingClientRect()"
    assert page.run(bottom, ".tile")["bottom"] <= page.run(bottom, "#picture")["bottom"]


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
    page.press(Keys.TAB, Keys.TAB, Keys.ARROW_DOWN, Keys.HOME, Keys.END, Keys.ARROW_LEFT,
               Keys.ENTER)
    page.see("#details h2", "leaf2")
    page.run("document.querySelector('#facts tbody a').focus()")
    page.press(Keys.ENTER)
    page.see("#details h2", "node08 mlx5_0 – leaf2 port 1")

    background = "return getComputedStyle(document.body).backgroundColor"
    light = page.run(background)
    page.resize(360, 740, "dark")
    assert page.run(background) != light
    until(lambda: page.run("return document.documentElement.scrollWidth") == 360)
    page.run("scrollTo(0, 9999); location.hash = '#/search/leaf1'")
    page.see("#details h2", "leaf1")
    box = "return document.querySelector(arguments[0]).getBoundingClientRect()"
    assert 0 <= page.run(box, "#details h2")["top"] < 370
    assert min(page.run(box, ".close")[side] for side in ("width", "height")) >= 44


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
    page.run("token.value = 'x'.repeat(70000)")
    page.press(Keys.ENTER)
    page.see("#login", "at most 1,024 bytes")
    page.press(" s3cret  # for the page", Keys.ENTER)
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
    sm.ip, sm.port = "127.0.0.1", 26000 + SLOT
    sm.address = f"{sm.ip}:{sm.port}"
    sm.configure(server="allow = 127.0.0.0/8\nnames = fabric.test")
    sm.start()
    page.open(f"other-site.test:{sm.port}")
    page.see("body", "a browser must ask for localhost")
    assert page.run("return fetch('/v1/ports', arguments[0]).then(answer => answer.status)", {
        "headers": {"Accept-Language": "*", "User-Agent": "a"}, "referrerPolicy": "no-referrer"}
    ) == 403
    page.open(f"fabric.test:{sm.port}")
    page.see("#verdict", "All well")
    assert all("Cross-Origin-Opener-Policy" in complaint for complaint in page.complaints())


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
    until(lambda: page.driver.title == "node05 is down – ibherald")
    ibherald("silence", "node05", "--for", "1h", "--reason", "a", "--state-dir", sm.state_dir)
    until(lambda: page.driver.title == "All well, but for planned work – ibherald")
    hide(False)
    page.see("#timeline", "node05 mlx5_0 port 1 is down")
    hide(True)
    sm.await_status(lambda s: s["streams"]["open"] == 1)
    sm.kill()
    page.see("#verdict", "The server is lost")
    said = page.text("#verdict")
    page.driver.execute_async_script("setTimeout(arguments[0], 2500)")
    hide(False)
    assert page.text("#verdict") == said


def test_every_file_is_built_in_and_preloaded(sm):
    index = sm.request("/").read().decode()
    for file in (ROOT / "plugin/server/www").glob("[!M]*"):
        assert sm.request(f"/page/{file.name}").read() == file.read_bytes()
        assert file.name == "index.html" or f'"page/{file.name}"' in index


def test_search_for_two_hosts_draws_the_routes(fabric, page):
    sm = fabric.manager(opensm=NO_SWEEPS).start()
    there, back = json.loads(sm.cli("path", "--json", "node08", "node13").stdout)["paths"]
    page.open(sm.address)
    search(page, "node08,node13")
    until(lambda: page.count(".route") == 2)
    for shown, path in zip(page.texts(".route"), (there, back)):
        assert re.findall(r"(\S+) in (\d), out (\d)", shown) == [
            (hop["name"], str(hop["in"]), str(hop["out"])) for hop in path["hops"]]
    fabric.misroute(sm.node, directed_route(fabric.topology, sm.node, "leaf2"), there["lid"], 7)
    page.see(".route", "broken", "to port 7, which has no link")
    page.see("#verdict", "leaf2")


def test_traffic_colours_the_fabric_and_a_tree_leads_to_its_root(build, page):
    fabric = build(fat_tree(4, 4, 1))
    sm = fabric.manager(conf="[counters]\ninterval = 400ms\n").start()
    network = Network.read(fabric, "node01")
    driver = Driver(fabric, network)
    driver.set(network.explain([("node08", "node05", 90), ("node06", "node05", 90)])[0])
    page.open(sm.address)
    page.see("#answer", "All well")
    Select(page.driver.find_element("id", "colours")).select_by_value("utilisation")
    page.see("#legend", "from 90%")
    until(lambda: sorted(page.texts(".tile .heat4 text")) == ["2"])
    search(page, "node08")
    page.see("#why", "congested", "many send to node05")
    page.see("#facts", "Congestion on 5 cables has its root at node05", "node08 mlx5_0 to leaf2")
    assert (page.count(".cable.stalled"), page.count(".cable.root")) == (5, 1)
    assert page.count(".hour rect.waiting") >= 2
    driver.stop()
