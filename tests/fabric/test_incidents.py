"""What the server concludes for the page: /v1/incidents and /v1/why."""
import json
import re
import urllib.parse

import pytest
from harness import FAST_COUNTERS, FAST_PROBES, ibherald, until
from simulation.topology import fat_tree, rail_fabric


def incidents(sm, query=""):
    return sm.get("/v1/incidents?" + query)["incidents"]


def await_titles(sm, *titles):
    until(lambda: [each["title"] for each in incidents(sm)] == list(titles), titles)


def headline(sm):
    return sm.get("/v1/incidents")["summary"]["headline"]


def test_why_gives_the_answer_of_the_command(build):
    fabric = build(rail_fabric(1, 3, 4, 0))
    sm = fabric.manager("sm0", conf=FAST_PROBES).start()
    sm.await_hosts()
    fabric.pull("gpu01-2")
    [down] = sm.events.take(1)
    for text, when, verdict in [
            ("gpu01", {}, "fault"), ("gpu01 mlx5_0", {}, "healthy"), ("gpu[02-04]", {}, "unknown"),
            ("leaf0-2:2", {"around": down["time"]}, "fault"), ("leaf0-2:7", {}, "unknown"),
            (f"rlid {down['port']['lid']} at {down['time']}", {}, "fault"),
            ("gpu00", {"since": "2020-01-01", "until": "2020-01-02"}, "unknown")]:
        options = [f"--{name}={value}" for name, value in when.items()]
        answers = [sm.get("/v1/why?" + urllib.parse.urlencode({"q": text, **when})),
                   sm.why(text, *options)]
        for answer in answers:
            del answer["from"], answer["until"]
        assert answers[0] == answers[1] and answers[0]["verdict"] == verdict, text


@pytest.mark.parametrize("query, words", [
    ("why", "is needed"), ("why?q=a&at=soon", "is not a time"), ("why?q=a&host=b", "it takes q"),
    ("why?q=a&at=10m&around=10m", "around"), ("why?q=n[1-99999]", "16,384"),
    pytest.param("why?q=" + "x" * 17000, "16 KiB", id="long"), ("incidents?limit=-1", "a limit")])
def test_bad_questions_are_refused(sm, query, words):
    answer = sm.request("/v1/" + query)
    assert answer.status == 400 and words in json.load(answer)["error"]


def test_a_cause_comes_before_what_lies_behind_it(fabric):
    sm = fabric.manager("node00").start()
    fabric.sim.do('Unlink "spine1"')
    await_titles(sm, "Switch spine1 is down")
    fabric.sim.do('Unlink "spine0"[3]', 'Unlink "spine0"[4]', 'Unlink "node01"')
    until(lambda: len(incidents(sm)) >= 4)
    assert [each["type"] for each in incidents(sm)][:3] == ["switch.down"] * 3
    assert sm.get("/v1/incidents?limit=1")["count"] >= 4 and len(incidents(sm, "limit=1")) == 1


def test_a_cable_with_two_problems_is_one_incident(fabric):
    sm = fabric.manager(conf=FAST_COUNTERS).start()
    sm.await_counters()
    fabric.saturate("leaf1", 5)
    assert until(lambda: incidents(sm))[0]["type"] == "link.errors"
    fabric.pull("leaf1", 5)
    until(lambda: incidents(sm)[0]["type"] == "link.down")
    [cable] = incidents(sm)
    assert [fault["type"] for fault in cable["also"]] == ["link.errors"]


def test_a_leaf_that_returns_without_an_uplink_is_not_all_well(fabric, sm):
    sm.await_hosts()
    until(lambda: headline(sm) == "All well")
    fabric.pull("leaf2")
    await_titles(sm, "Switch leaf2 is down")
    fabric.sim.do(*(f'ReLink "leaf2"[{num}]' for num in (1, 2, 3, 4, 5)))
    sm.events.through("switch.up leaf2")
    sm.await_hosts(16)
    assert headline(sm) != "All well"
    fabric.plug("leaf2", 6)
    until(lambda: headline(sm) == "All well")
    [past] = incidents(sm, "since=2020-01-01T00:00:00Z&peer=switch:leaf2")
    assert past["title"] == "Switch leaf2 was down" and "node[08-11]" in past["text"]


def test_the_end_of_a_silence_does_not_count_a_dead_leafs_ports_again(fabric, sm):
    ibherald("silence", "leaf2", "--for", "2s", "--reason", "a", "--state-dir", sm.state_dir)
    fabric.pull("leaf2")
    until(lambda: headline(sm) == "Switch leaf2 is down, with 4 ports" and
          not sm.get("/v1/silences")["silences"])
    assert incidents(sm)[0]["text"].endswith("; 4 ports are down with it: node[08-11]")


def test_a_retired_port_is_no_fault_of_its_switch_or_of_its_host(build):
    fabric = build(rail_fabric(1, 2, 2, 0))
    sm = fabric.manager("sm0", conf=FAST_PROBES).start()
    sm.await_hosts()
    guid = sm.entry("gpu01-1")["guid"]
    fabric.pull("gpu01-1")
    sm.events.expect("port.down gpu01 link_down")
    ibherald("forget", guid, "--state-dir", sm.state_dir)
    sm.events.through("port.forgotten gpu01")
    assert {text: sm.get(f"/v1/why?q={text}")["verdict"] for text in
            ("leaf0-1", "leaf0-1:2", "gpu01", guid)} == {
        "leaf0-1": "healthy", "leaf0-1:2": "unknown", "gpu01": "healthy", guid: "fault"}


def test_a_list_in_one_text_keeps_its_unknown_names_and_a_long_line_is_a_line(fabric, sm):
    fabric.pull("leaf2")
    sm.events.expect_types("switch.down", *["port.down"] * 4)
    for text in "node01 node99", "node01\nnode[98-99]\n":
        answer = sm.get("/v1/why?q=" + urllib.parse.quote(text))
        assert answer["verdict"] == "unknown" and "99" in answer["unknown"][0]["text"]
    line = until(lambda: re.search(".*switch.down.*]", sm.cli("log").stdout))[0]
    assert "switch leaf2 is down" in sm.why(line)["text"]


def test_an_isolated_engine_knows_of_its_own_cable(fabric, sm):
    fabric.pull("node00")
    sm.await_status(lambda status: status.get("reason") == "isolated")
    assert [sm.why(text)["verdict"] for text in ("node00", "leaf0:1", "leaf0:2")] == [
        "fault", "fault", "unknown"]


def test_many_switches_that_go_down_together_are_one_incident(build):
    fabric = build(fat_tree(20, 2, 2))
    sm = fabric.manager().start()
    sm.await_status(lambda status: status["inspected"])
    fabric.sim.do(*(f'Unlink "leaf{n}"' for n in range(11, 20)))
    sm.await_status(lambda status: status["ports"]["down"] == 18)
    answer = sm.get("/v1/incidents")
    incident, = answer["incidents"]
    assert answer["summary"]["headline"] == "9 switches are down, with 18 ports"
    assert incident["text"] == ("9 switches have gone down together: leaf[11-19]; "
                                "18 ports are down with them: node[22-39]")
    assert sm.status()["incidents"] == {"critical": 1, "warning": 0}
    assert sm.cli("check", "--csv", status=1).stdout.count("switch.down") == 9
    assert sm.cli("check", "--bad", status=1).stdout == "node[22-39]\n"
