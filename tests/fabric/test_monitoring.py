"""Debian's Prometheus and Alertmanager, fed by the plugin."""
import json
import os
import re
import signal
import subprocess
import time
from urllib.parse import quote

import pytest
from harness import (FAST_COUNTERS, FAST_PROBES, MASTER, NO_SWEEPS, QUICK_TAKEOVER, ROOT,
                     ibherald, loopback, until)
from pagers import Alertmanager, Chat, fetch
from simulation.simulator import program, stop
from simulation.topology import rail_fabric

pytestmark = pytest.mark.slow
RULES = ROOT / "conf/prometheus-rules.yml"


def test_prometheus_fires_once_and_stays_firing_through_a_takeover(fabric, tmp_path):
    """With the rules as they are, but for how long they wait."""
    def firing():
        return sorted((a["labels"]["alertname"], a["labels"].get("host"), a["activeAt"])
                      for a in fetch(f"http://{address}/api/v1/alerts")["data"]["alerts"]
                      if a["state"] == "firing" and a["labels"]["alertname"].endswith("Down"))

    def scraped_as_master(sm):
        query = f'ibherald_role{{role="master",instance="{sm.address}"}}[5s]'
        found = fetch(f"http://{address}/api/v1/query?query={quote(query)}")["data"]["result"]
        return found and all(value == "1" for _, value in found[0]["values"])

    first = fabric.manager(opensm=["sm_priority 10", *NO_SWEEPS]).start()
    second = fabric.manager("node08", opensm=[
        "sminfo_polling_timeout 2000", "polling_retry_number 2", *NO_SWEEPS]).start("standby")
    (tmp_path / "rules.yml").write_text(re.sub(r"for: \w+", "for: 1s", RULES.read_text()))
    (tmp_path / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "ib", "static_configs": [
            {"targets": [first.address, second.address]}]}]}))
    address = f"{loopback()}:9090"
    fabric.daemon(program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                  f"--web.listen-address={address}", cwd=tmp_path)
    fabric.pull("node05")
    first.events.expect("port.down node05 link_down")
    metrics = first.request("/metrics").read()
    subprocess.run([program("promtool"), "check", "metrics"], input=metrics, check=True)
    assert set(re.findall(rb"node\d\d", metrics)) == {b"node05"}
    fabric.pull("spine1")
    before = until(lambda: len(alerts := firing()) == 2 and alerts, patience=90)
    assert [alert[:2] for alert in before] == [
        ("InfinibandHostDown", "node05"), ("InfinibandSwitchDown", None)]
    first.kill()
    until(lambda: scraped_as_master(second), patience=90)
    assert firing() == before


def test_alert_rules(tmp_path):
    def case(series, expected, after="20m"):
        return {"interval": "1m",
                "input_series": [{"series": s, "values": v} for s, v in series.items()],
                "promql_expr_test": [{
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": after,
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1}
                                    for name in expected]}]}

    def role(name, instance):
        return f'ibherald_role{{job="j",instance="{instance}",role="{name}"}}'

    always, master = "1x30", {role("master", "a"): "1x30"}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [
        case({**master, 'ibherald_port_down{job="j",host="h",guid="1"}': always,
              'ibherald_host_down{job="j",host="h",guid="2"}': always}, ["InfinibandHostDown"]),
        case({**master, 'ibherald_port_down{job="j",instance="a",host="h",guid="1"}': always,
              'ibherald_rail_down{job="j",instance="a",host="h",guid="1"}': always},
             ["InfinibandRailDown"]),
        case({**master, 'ibherald_port_down{job="j",instance="b",host="h",guid="1"}': always,
              'ibherald_switch_down{job="j",instance="b",switch_guid="2"}': always,
              'ibherald_link_down{job="j",instance="b",switch_guid="3",switch_port="1"}': always,
              'ibherald_link_errors{job="j",instance="b",switch_guid="3",switch_port="2"}': always,
              **{f'ibherald_silenced{{job="j",instance="a",{labels}}}': always for labels in (
                  'guid="1"', 'switch_guid="2"', 'switch_guid="3",switch_port="1"')}},
             ["InfinibandLinkErrors"]),
        case({**master, role("isolated", "b"): always,
              'ibherald_port_down{job="j",instance="b",host="h"}': always,
              'ibherald_rail_down{job="j",instance="b",host="g"}': always}, []),
        case({**master, 'ibherald_port_down{job="j",host="rebooting"}': "_x10 1x12"}, []),
        case({**master, 'ibherald_view_lost{job="j",instance="a"}': always}, ["IbheraldViewLost"]),
        case({role("master", "b"): "0x30", role("standby", "b"): always}, ["InfinibandNoMaster"]),
        case({role("master", "b"): "0x30", role("observer", "b"): always,
              'ibherald_master_answers{job="j",instance="b"}': always}, []),
        *(case({**master, f'ibherald_link_{name.lower()}{{job="j",switch="s"}}': always},
               [f"InfinibandLink{name}"])
          for name in ("Down", "Flapping", "Errors", "Unreliable", "Degraded")),
        case({role("master", "a"): "1x500",
              'infiniband_switch_port_transmit_wait_total{job="p"}': "4294967295x500",
              'ibherald_port_utilisation_ratio{job="p",port="2"}': "0.95x500",
              'infiniband_switch_uplink_info{job="p",port="2",uplink_type="SW"}': "1x500"},
             ["InfinibandLinkAlwaysFull", "InfinibandWaitCounterStuck"], "7h"),
        case({role("master", "a"): "1x5 stale"}, ["InfinibandNoMaster"]),
        case({**master, 'up{job="j",instance="b"}': "1x5 0x25", role("standby", "b"): "1x5 stale",
              'up{job="node",instance="c"}': "0x30"}, ["IbheraldNotScraped"]),
        case({**master, role("master", "b"): always}, ["InfinibandTwoMasters"])]}))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)


def test_the_example_takes_a_token_and_feeds_every_panel(fabric, tmp_path):
    def query(expression):
        return fetch(f"http://{address}/api/v1/query?query={quote(expression)}")["data"]["result"]

    (tmp_path / "ibherald.token").write_text("secret\n")
    (tmp_path / "other.token").write_text("another\n")
    sm = fabric.manager(server=f"token_file = {tmp_path}/ibherald.token",
                        conf=FAST_COUNTERS + "[subscriber a]\nurl = udp://127.0.0.1:9\n")
    sm.headers = {"Authorization": "Bearer secret"}
    sm.start().await_counters()
    refusing = fabric.observer("node08", server=f"token_file = {tmp_path}/other.token").launch()
    until(lambda: refusing.request("/metrics").status == 401)
    (tmp_path / RULES.name).write_text(re.sub(r"for: \w+", "for: 1s", RULES.read_text()))
    example = (ROOT / "conf/prometheus.yml").read_text().replace("15s", "1s").replace("60s", "1s")
    (tmp_path / "prometheus.yml").write_text(
        "global: {evaluation_interval: 1s}\n"
        + example.replace("sm1:7865", sm.address).replace("sm2:7865", refusing.address))
    address = f"{loopback()}:9090"
    fabric.daemon(program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=data",
                  f"--web.listen-address={address}", cwd=tmp_path)
    [alert] = until(lambda: query('ALERTS{alertname="IbheraldNotScraped",alertstate="firing"}'),
                    patience=90)
    assert alert["metric"]["instance"] == refusing.address
    until(lambda: query("ibherald_role"))
    fabric.pull("leaf3")
    fabric.pull("leaf1", 5)
    fabric.saturate("leaf0", 2)
    until(lambda: query("ibherald_link_errors") and query("ibherald_link_down"))
    panels = json.loads((ROOT / "conf/grafana-dashboard.json").read_text())["panels"]
    shown = {panel["title"]: until(lambda: query(target["expr"].replace("$job", "ibherald")),
                                   panel["title"])
             for panel in panels for target in panel["targets"]}
    subprocess.run([program("promtool"), "check", "metrics"], check=True,
                   input=sm.request("/metrics/ports").read())
    figures = [shown[panel["title"]][0]["value"][1] for panel in panels if panel["type"] == "stat"]
    assert figures == ["1", "0", "1", "1", "4", "0"]
    assert sorted(row["metric"]["problem"] for row in shown["Cables in trouble"]) == [
        "down", "errors", "saturated"]


def test_alerts_fire_once_and_last_through_a_restart_and_a_takeover(fabric):
    am = Alertmanager(fabric)
    first = fabric.manager(conf=am.conf, opensm=["sm_priority 10"]).start()
    for node in "node05", "node06":
        fabric.pull(node)
    assert am.pages(2) == ["firing node05", "firing node06"]
    first.kill()
    fabric.plug("node06")
    first.start()
    assert am.pages(1) == ["resolved node06"]

    second = fabric.manager("node08", conf=am.conf, opensm=[
        "sminfo_polling_timeout 2000", "polling_retry_number 2"]).start("standby")
    second.await_status(lambda s: not s["view_lost"])
    fabric.pull("spine1")
    assert am.pages(1) == ["firing spine1"]
    first.kill()
    second.await_status(lambda s: s["role"] == "master" and not s["warnings"])
    until(lambda: am.firing() == ["node05", "spine1"])
    fabric.plug("node05")
    assert am.pages(1) == ["resolved node05"]

    ibherald("silence", "spine1", "--for", "1h", "--state-dir", second.state_dir)
    assert am.pages(1) == ["resolved spine1"]
    ibherald("silence", "--end", "all", "--state-dir", second.state_dir)
    assert am.pages(1) == ["firing spine1"]
    stop(am.process)
    am.start()
    assert am.pages(1) == ["firing spine1"]
    fabric.plug("spine1")
    assert am.pages(1) == ["resolved spine1"]


def test_alerts_that_nobody_renews_end_once_their_fault_is_over(fabric):
    """The master dies with a lost view and two faults, of which one is mended unseen by it."""
    am = Alertmanager(fabric)
    master = fabric.manager(conf=am.conf, opensm=MASTER).start()
    for node in "node05", "node06":
        fabric.pull(node)
    frozen = [master.process.pid, master.helper("engine")]
    until(lambda: am.firing() == ["node05", "node06"])
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    until(lambda: "IbheraldViewLost" in am.firing())
    master.kill()
    os.kill(frozen[1], signal.SIGKILL)
    fabric.plug("node05")
    fabric.manager("node08", conf=am.conf).start()
    # This engine has never seen node06, so it cannot know that to be over.
    until(lambda: am.firing() == ["node06"], patience=120)


def test_an_isolated_engine_does_not_fire_what_another_has_seen_mended(fabric):
    am = Alertmanager(fabric)
    fabric.manager(conf=am.conf, opensm=MASTER).start()
    standby = fabric.manager("node08", conf=am.conf, opensm=QUICK_TAKEOVER).start("standby")
    fabric.pull("node05")
    until(lambda: am.firing() == ["node05"])
    fabric.pull("node00")
    standby.await_status(lambda s: s["role"] == "master")
    fabric.plug("node05")
    standby.sweep()
    until(lambda: "node05" not in am.firing())
    # Alerts are renewed every 30 s.
    standby.await_time(16)
    standby.await_time(16)
    assert am.pages_so_far().count("firing node05") == 1 and "node05" not in am.firing()


def test_a_host_that_is_back_with_one_rail_keeps_its_alert(build):
    fabric = build(rail_fabric(1, 3, 3, 0))
    am = Alertmanager(fabric)
    sm = fabric.manager("sm0", conf=FAST_PROBES + am.conf).start()
    sm.await_hosts()
    rails = [f"gpu00-{n}" for n in range(3)]
    fabric.crash(*rails)
    until(lambda: am.firing() == ["gpu00"])
    fabric.sim.do(*(f'Unlink "{rail}"' for rail in rails))
    fabric.revive(*rails)
    until(lambda: sm.get("/v1/hosts?host=gpu00")["hosts"][0]["state"] == "down")
    fabric.plug(rails[0])
    sm.events.through("host.up gpu00")
    sm.await_time(10)
    assert am.firing() == ["gpu00"]


def test_a_rolling_reboot_pages_for_the_hosts_that_stay_away(build):
    fabric = build(rail_fabric(4, 25, 3, 1))
    am, chat = Alertmanager(fabric), Chat()
    sm = fabric.manager("sm0", conf=FAST_PROBES + am.conf + chat.conf).start()
    sm.await_hosts()
    away = ["gpu37", "gpu71"]
    for first in range(0, 100, 10):
        hosts = [f"gpu{n:02}" for n in range(first, first + 10)]
        rails = [f"{host}-{n}" for host in hosts for n in range(4)]
        back = [rail for rail in rails if rail.split("-")[0] not in away]
        fabric.crash(*rails)
        fabric.sim.do(*(f'Unlink "{rail}"' for rail in rails))
        time.sleep(1)
        fabric.sim.do(*(f'ReLink "{rail}"' for rail in back))
        sm.sweep()
        time.sleep(1)
        fabric.revive(*back)
        sm.await_hosts()
    until(lambda: am.firing() == away, patience=120)
    fired = {page for page in am.pages_so_far() if page.startswith("firing")}
    assert len(fired) <= len(away) + 2
    until(lambda: away[1].removeprefix("gpu") in chat.message())
    assert len(chat.raw) + chat.queue.qsize() <= 6
    assert json.loads(sm.cli("report", "--json").stdout)["cables"] == []
