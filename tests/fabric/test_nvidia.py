"""Bit errors, modules and virtual ports, under a responder that answers as NVIDIA's hardware."""
import csv
import json
import re
import subprocess

import pytest
from answers import PDDR, PPCNT, RESPONDER, Answers
from harness import ibherald, preload_library, until
from test_doctor import complaints, doctor

pytestmark = pytest.mark.slow
QUICK = "[counters]\nbit_error_interval = 500ms\n"


@pytest.fixture
def answers(fabric):
    fabric.stock_opensm("node00")
    return Answers(fabric.folder)


def lid_of(daemon, switch):
    return daemon.get(f"/v1/switches?peer=switch:{switch}")["switches"][0]["lid"]


def found(daemon):
    return {(fault["type"], fault["place"]) for fault in daemon.get("/v1/faults")["faults"]}


def test_readings_agree_with_perfquery_and_mstflints_layouts(fabric, answers):
    daemon = fabric.observer("node08", conf=QUICK).start("observer", **answers.options)
    leaf = lid_of(daemon, "leaf1")
    answers.fec(leaf, 2, uncorrectable=7, corrected=12345)
    answers.bit_errors(leaf, 2, raw=(3, 9), effective=(4, 14), symbol=(5, 17))
    answers.virtual_port(daemon.entry("node05")["lid"], 1, 0x1122334455667788)
    until(lambda: daemon.link("leaf1:2").get("bit_errors", {}).get("peer", {}) and
          daemon.link("leaf1:2")["bit_errors"]["peer"].get("symbol") == "5e-17")
    until(lambda: daemon.link("leaf1:2")["bit_errors"]["peer"].get("uncorrectable_blocks"))
    ours = daemon.link("leaf1:2")["bit_errors"]["peer"]
    theirs = subprocess.check_output(
        ["perfquery", "-T", str(leaf), "2"], cwd=fabric.folder, text=True,
        env={**fabric.sim.environment("node01"), "ANSWERS": str(answers.folder),
             "LD_PRELOAD": f"{RESPONDER} {preload_library()}"})
    assert re.search(r"PortFECUncorrectableBlockCtr:\.+(\d+)", theirs)[1] == "7"
    assert (ours["uncorrectable_blocks"], ours["raw"], ours["effective"]) == (7, "3e-09", "4e-14")
    assert daemon.link("leaf1:2")["modules"]["peer"] == {
        "vendor": "Mellanox", "part": "MFS1S00-H010E", "serial": "", "celsius": 51,
        "received_dbm": [-1, -2, -3, -4], "sent_dbm": [0, 1, 2, 3]}
    counters, module = answers.asked(PPCNT, "ppcnt_reg_ext"), answers.asked(PDDR, "pddr_reg_ext")
    assert {name for name, value in counters.items() if value} == {"local_port", "pnat", "grp"}
    assert (counters["pnat"], counters["grp"], module["pnat"], module["page_select"]) == (
        1, 0x16, 1, 3)
    until(lambda: daemon.get("/v1/ports?guid=0x1122334455667788")["ports"])
    until(lambda: "at 48 of 48 ends" in daemon.cli("status").stdout)


def test_report_is_enough_for_a_claim_and_a_new_cable_ends_the_fault(fabric, answers):
    daemon = fabric.observer("node08", conf=QUICK).start("observer", **answers.options)
    leaf = lid_of(daemon, "leaf1")
    until(lambda: daemon.status()["inspected"] and daemon.link("leaf1:2").get("modules"))
    answers.module(leaf, 2, "MT2019X1", vendor="=cmd\x1b[2J")
    answers.bit_errors(leaf, 2, raw=(6, 5))
    until(lambda: found(daemon) == {("check.bit_errors", "leaf1:2")})
    until(lambda: "bit_errors; serial MT2019X1" in daemon.cli("links", "--problems").stdout)
    assert daemon.why("node05")["verdict"] == "fault"
    assert daemon.cli("check", "node05", status=1) and daemon.cli("check", "node06")
    rows = list(csv.DictReader(daemon.cli("links", "leaf1:2", "--modules", "--csv")
                               .stdout.splitlines()))
    assert [(row["serial"], row["raw_ber"]) for row in rows] == [
        ("MT2019X1", "6e-05"), ("", "2e-11")]
    assert rows[0]["vendor"] == "'=cmd?[2J"
    daemon.stop()
    claim = ibherald("report", "--state-dir", daemon.state_dir).stdout
    assert ("leaf1 port 2: =cmd?[2J MFS1S00-H010E, serial MT2019X1, 51 C, "
            "receives -1 -2 -3 -4 dBm, sends 0 1 2 3 dBm; raw BER 6e-05") in claim
    answers.module(leaf, 2, "MT2020Y2")
    answers.bit_errors(leaf, 2)
    daemon.start("observer", **answers.options)
    until(lambda: not found(daemon))
    until(lambda: [cable["problems"] for cable in json.loads(
        daemon.cli("report", "--json").stdout)["cables"]] == [["replaced"]])
    assert re.search("leaf1 port 2, before it was replaced: .*serial MT2019X1.*raw BER 6e-05",
                     daemon.cli("report").stdout)
    assert "in place of serial MT2019X1" in daemon.cli("log", "--type", "link.cleared").stdout


def test_record_of_a_module_outlasts_restarts_and_follows_it(fabric, answers):
    daemon = fabric.observer("node08", conf=QUICK).start("observer", **answers.options)
    leaf = lid_of(daemon, "leaf1")

    def restart_with(port, serial):
        daemon.stop()
        answers.module(leaf, port, serial)
        answers.bit_errors(leaf, port)
        daemon.start("observer", **answers.options)
        until(lambda: serial in daemon.cli("links", f"leaf1:{port}", "--modules").stdout)
    answers.module(leaf, 2, "BAD")
    answers.bit_errors(leaf, 2, raw=(6, 5))
    until(lambda: found(daemon) == {("check.bit_errors", "leaf1:2")})
    until(lambda: "serial BAD" in daemon.cli("links", "--problems").stdout)
    restart_with(2, "NEW")
    until(lambda: daemon.status()["inspected"] and not found(daemon))
    restart_with(3, "BAD")
    until(lambda: found(daemon) == {("check.bit_errors", "leaf1:3")})
    restart_with(4, "OTHER")
    until(lambda: daemon.status()["inspected"])
    assert found(daemon) == {("check.bit_errors", "leaf1:3")}


def diagnosis(fabric, answers, *args, status):
    """The doctor is told which OpenSM is this fabric's, as other tests have theirs running."""
    return doctor(fabric, "--opensm-conf", fabric.folder / "node00/opensm.conf", *args,
                  **answers.options, status=status)


def test_doctor_says_what_each_model_answers(fabric, answers):
    (answers.folder / f"a-51-{PDDR:x}-0-0").unlink()
    shown = diagnosis(fabric, answers, status=None)
    assert re.search(r"Quantum .*6 of 6 that were asked give their counters; "
                     r"the first of them answers "
                     r"MlnxExtPortInfo, PortInfoExtended, FEC counters, PPCNT.*; "
                     r"the first does not answer PDDR", shown)
    assert re.search("ConnectX-6 .*; the first of them answers PortInfoExtended", shown)


@pytest.mark.parametrize("files, words", [(["blocked"], "datagrams are blocked"),
                                          (["blocked", "virtual"], "is a virtual function")])
def test_port_that_cannot_manage_is_explained(fabric, answers, files, words):
    for name in files:
        (answers.folder / name).touch()
    daemon = fabric.observer("node08").launch(**answers.options)
    until(lambda: words in str(daemon.status()["warnings"]))
    shown = diagnosis(fabric, answers, "--json", "-s", daemon.address, status=1)
    assert [line for line in complaints(shown) if words in line and " server: " not in line]
