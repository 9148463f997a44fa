"""Debian's Prometheus and Alertmanager, fed by the plugin."""
import json
import re
import shutil
import subprocess
import urllib.request
from urllib.parse import quote

import pytest
from harness import FAST_COUNTERS, NO_SWEEPS, ROOT, ibherald, loopback, until
from receivers import Webhook
from simulation.simulator import program, stop

pytestmark = pytest.mark.slow
RULES = ROOT / "conf/prometheus-rules.yml"


def fetch(url):
    with urllib.request.urlopen(url, timeout=10) as answer:
        return json.load(answer)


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
    first.events.take(1)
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
    def case(series, expected):
        return {"interval": "1m",
                "input_series": [{"series": s, "values": v} for s, v in series.items()],
                "promql_expr_test": [{
                    "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
                    "eval_time": "20m",
                    "exp_samples": [{"labels": f'{{alertname="{name}"}}', "value": 1}
                                    for name in expected]}]}

    def role(name, instance):
        return f'ibherald_role{{job="j",instance="{instance}",role="{name}"}}'

    always, master = "1x30", {role("master", "a"): "1x30"}
    (tmp_path / "test.yml").write_text(json.dumps({"rule_files": [str(RULES)], "tests": [
        case({**master, 'ibherald_port_down{job="j",host="h",guid="1"}': always,
              'ibherald_host_down{job="j",host="h",guid="2"}': always}, ["InfinibandHostDown"]),
        case({**master, 'ibherald_port_down{job="j",host="rebooting"}': "_x10 1x12"}, []),
        case({**master, 'ibherald_view_lost{job="j",instance="a"}': always}, ["IbheraldViewLost"]),
        case({role("master", "b"): "0x30", role("standby", "b"): always}, ["InfinibandNoMaster"]),
        case({role("master", "b"): "0x30", role("observer", "b"): always,
              'ibherald_master_answers{job="j",instance="b"}': always}, []),
        *(case({**master, f'ibherald_link_{name.lower()}{{job="j",switch="s"}}': always},
               [f"InfinibandLink{name}"])
          for name in ("Down", "Flapping", "Errors", "Unreliable", "Degraded")),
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
    example = (ROOT / "conf/prometheus.yml").read_text().replace("15s", "1s")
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
    figures = [shown[panel["title"]][0]["value"][1] for panel in panels if panel["type"] == "stat"]
    assert figures == ["1", "0", "1", "1", "4", "0"]
    assert sorted(row["metric"]["problem"] for row in shown["Cables in trouble"]) == [
        "down", "errors", "saturated"]


class Alertmanager:
    """It has one receiver, which is told of each alert by itself, and of its end."""

    def __init__(self, fabric):
        self.fabric, self.hook, self.address = fabric, Webhook(), f"{loopback()}:9093"
        (fabric.folder / "alertmanager.yml").write_text(json.dumps({
            "route": {"receiver": "a", "group_by": ["..."], "group_wait": "0s",
                      "group_interval": "1s"},
            "receivers": [{"name": "a", "webhook_configs": [{"url": self.hook.url}]}]}))
        self.conf = (f"[subscriber am]\nurl = http://{self.address}/api/v2/alerts\n"
                     "format = alertmanager\n")
        self.start()

    def start(self):
        shutil.rmtree(self.fabric.folder / "alerts", ignore_errors=True)
        # Debian's build wants its templates in /usr/share, and the package is only unpacked.
        self.process = self.fabric.daemon(
            "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /usr/share && exec "$@"',
            ROOT / "build/programs/usr/share",
            program("prometheus-alertmanager"), "--config.file=alertmanager.yml",
            "--storage.path=alerts", "--cluster.listen-address=",
            f"--web.listen-address={self.address}", cwd=self.fabric.folder)

    def firing(self):
        return sorted(map(name_of, fetch(f"http://{self.address}/api/v2/alerts")))

    def pages(self, count):
        alerts = []
        while len(alerts) < count:
            alerts += [f"{a['status']} {name_of(a)}"
                       for a in json.loads(self.hook.queue.get(timeout=60))["alerts"]
                       if a["labels"]["alertname"].endswith("Down")]
        return sorted(alerts)


def name_of(alert):
    labels = alert["labels"]
    return labels.get("host") or labels.get("switch") or labels["alertname"]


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
