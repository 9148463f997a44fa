"""Debian's Prometheus, Slurm and NATS, fed by the plugin."""
import base64
import json
import os
import re
import socket
import ssl
import subprocess
import urllib.request
from urllib.parse import quote

import pytest
from harness import FAST_PROBES, NO_SWEEPS, PREFIX, ROOT, environment, loopback, until
from receivers import certificate
from simulation.simulator import program
from simulation.topology import fat_tree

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
        case({role("master", "a"): "1x5 stale"}, ["InfinibandNoMaster"]),
        case({**master, role("master", "b"): always}, ["InfinibandTwoMasters"])]}))
    subprocess.run([program("promtool"), "test", "rules", tmp_path / "test.yml"], check=True)


class Slurm:
    """A slurmctld with sixteen nodes and no slurmd, and the handler."""

    def __init__(self, fabric, sm):
        self.fabric, folder = fabric, fabric.folder
        (folder / "munge.key").write_bytes(os.urandom(64))
        fabric.daemon(program("munged"), "-F", "-f", f"--socket={folder}/munge", *(
            f"--{name}-file={folder}/munge.{name}" for name in ("key", "pid", "log", "seed")))
        until((folder / "munge").exists)
        (folder / "slurm.conf").write_text(
            f"ClusterName=test\nSlurmctldHost={socket.gethostname().split('.')[0]}(127.0.0.1)\n"
            f"SlurmctldPort={20000 + os.getpid() % 10000}\nAuthInfo=socket={folder}/munge\n"
            f"CommunicationParameters=NoCtldInAddrAny\nSlurmUser=root\nSlurmdTimeout=0\n"
            f"StateSaveLocation={folder}\nSlurmctldPidFile={folder}/slurmctld.pid\n"
            "RebootProgram=/bin/true\nProctrackType=proctrack/linuxproc\nMailProg=/bin/true\n"
            + "".join(f"NodeName=node{n:02} NodeAddr={loopback()} State=IDLE\n" for n in range(16))
            + "PartitionName=all Nodes=ALL Default=YES\n")
        self.env = environment(SLURM_CONF=str(folder / "slurm.conf"), IBHERALD_SERVER=sm.address,
                               PATH=f"{PREFIX}/bin:{os.environ['PATH']}")
        fabric.daemon(program("slurmctld-wlm"), "-D", env=self.env)
        until(lambda: "UP" in self.control("ping", check=False))
        self.handler = [ROOT / "contrib/slurm/ibherald-slurm", "--state-file", folder / "own.json"]

    def start_handler(self, *options):
        self.fabric.daemon(*self.handler, "--resume-after", "1", *options, env=self.env)
        until((self.fabric.folder / "own.json").exists)

    def control(self, *args, check=True):
        return subprocess.run(["scontrol", *args], env=self.env, check=check, text=True,
                              capture_output=True).stdout

    def reason(self, node):
        found = re.search(r"Reason=(.*) \[", self.control("show", "node", node))
        return found and found[1]

    def await_said(self, words):
        until(lambda: words in (self.fabric.folder / "ibherald-slurm.out").read_text(), words)


def test_slurm_nodes_are_drained_and_resumed(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    slurm = Slurm(fabric, sm)
    slurm.control("update", "NodeName=node01", "State=DRAIN", "Reason=fan")
    slurm.control("create", "reservation", "Nodes=node02", "Flags=MAINT", "StartTime=now",
                  "Duration=60", "Users=root")
    slurm.control("reboot", "node03")
    until(lambda: "MAINT" in slurm.control("show", "node", "node02"), "the reservation", 90)
    slurm.start_handler("--drains-per-minute", "3")
    for node in "node01", "node02", "node03":
        fabric.pull(node)
        slurm.await_said(f"{node} is down, and is left alone")
    assert (slurm.reason("node01"), slurm.reason("node02")) == ("fan", None)

    fabric.pull("node05")
    fabric.pull("node06")
    fabric.crash("node09")
    for node in "node05", "node06", "node09":
        slurm.await_said(f"drained {node}")
    assert slurm.reason("node05") == \
        f"ibherald: link_down, port {fabric.topology.port_guid('node05')} on leaf1 port 2"
    fabric.pull("node10")
    slurm.await_said("node10 is down, but 3 drains a minute is the limit")
    assert not slurm.reason("node10")

    slurm.control("update", "NodeName=node06", "State=DRAIN", "Reason=mine now")
    for node in "node01", "node06", "node05":
        fabric.plug(node)
    slurm.await_said("resumed node05")
    slurm.await_said("node06 is up, but its reason is no longer ours")
    assert [slurm.reason(f"node0{n}") for n in (1, 5, 6)] == ["fan", None, "mine now"]
    assert slurm.reason("node09").startswith("ibherald: no_answer")


def test_host_that_takes_anothers_name_drains_nobody(build):
    t = fat_tree(4, 4, 2, spare=1)
    t.host("liar", description="node05 mlx5_1")
    fabric = build(t)
    sm = fabric.manager().start()
    slurm = Slurm(fabric, sm)
    slurm.start_handler()
    fabric.sim.do('Link "liar"[1] "leaf3"[7]')
    slurm.await_said(f"port {t.port_guid('liar')} on leaf3 port 7 also calls itself node05")
    fabric.pull("liar")
    fabric.pull("node06")
    slurm.await_said("drained node06")
    assert not slurm.reason("node05")

    fabric.plug("liar")
    until(lambda: {p["state"] for p in sm.get("/v1/ports?host=node05")["ports"]} == {"up"})
    subprocess.run([*slurm.handler, "--accept", "node05"], env=slurm.env, check=True)
    fabric.pull("liar")
    slurm.await_said("drained node05")


def test_slurm_unit_is_valid(tmp_path):
    unit = (ROOT / "contrib/slurm/ibherald-slurm.service").read_text()
    (tmp_path / "a.service").write_text(unit.replace("/usr/local/sbin", f"{ROOT}/contrib/slurm"))
    done = subprocess.run([program("systemd-analyze"), "verify", tmp_path / "a.service"],
                          capture_output=True, text=True, check=True)
    assert "a.service" not in done.stderr


def jetstream(ip, subject, payload="", tls=None, login=None):
    """One request, in just enough of the NATS protocol."""
    with socket.create_connection((ip, 4222), 5) as plain:
        plain.recv(65536)
        link = (tls.wrap_socket(plain, server_hostname=ip) if tls else plain).makefile("rwb")
        link.write(f"CONNECT {json.dumps({'verbose': False, **(login or {})})}\r\nSUB in 1\r\n"
                   f"PUB $JS.API.{subject} in {len(payload)}\r\n{payload}\r\n".encode())
        link.flush()
        while not (line := link.readline()).startswith(b"MSG"):
            if not line:
                raise ConnectionError("closed")
        return json.loads(link.read(int(line.split()[-1])))


def stored_messages(ip, count, **options):
    until(lambda: jetstream(ip, "STREAM.INFO.ibherald", **options).get("state", {})
          .get("messages", 0) >= count, f"{count} messages", 120)
    assert jetstream(ip, "STREAM.INFO.ibherald", **options)["state"]["messages"] == count
    messages = [jetstream(ip, "STREAM.MSG.GET.ibherald", json.dumps({"seq": n + 1}), **options)
                ["message"] for n in range(count)]
    return [(m["subject"], base64.b64decode(m["data"])) for m in messages]


def test_nats_cluster_loses_a_node_in_mid_stream(build):
    fabric = build(fat_tree(4, 60, 1))
    ips, servers = [loopback() for _ in range(3)], {}
    for ip in ips:
        servers[ip] = fabric.daemon(
            program("nats-server"), "-js", "-sd", fabric.folder / ip, "-a", ip, "-n", ip,
            "--cluster_name", "test", "--cluster", f"nats://{ip}:6222", "--routes",
            ",".join(f"nats://{other}:6222" for other in ips if other != ip))
    sm = fabric.manager(conf=f"[subscriber bus]\nurl = nats://{','.join(ips)}\nfabric = east",
                        opensm=NO_SWEEPS).start()
    stored_messages(ips[0], 1)
    info = jetstream(ips[0], "STREAM.INFO.ibherald")
    assert info["config"]["num_replicas"] == 3
    for leaf in "leaf1", "leaf2", "leaf3":
        fabric.pull(leaf)
        sm.events.take(1)
        if leaf == "leaf2":
            servers.pop(info["cluster"]["leader"]).kill()
        sm.events.take(60)
        sm.sweep()
    until(lambda: sm.status()["subscribers"][0]["behind"] == 0, patience=120)
    subjects, lines = zip(*stored_messages(next(iter(servers)), 1 + 3 * 61))
    assert list(lines) == sm.journal()
    assert subjects[2] == f"ibherald.east.port.down.{fabric.topology.port_guid('node60')}"

    # Without its cursor the next run offers everything again, and none is stored twice.
    sm.stop()
    (sm.journal_dir / "cursors").write_text(f"cursors 1\nbus {json.loads(lines[0])['id']}\n")
    sm.start()
    until(lambda: sm.status()["subscribers"][0]["behind"] == 0, patience=120)
    assert [m[1] for m in stored_messages(next(iter(servers)), len(lines) + 2)] == sm.journal()


def test_nats_with_tls_and_a_password(fabric, tmp_path):
    ip = loopback()
    cert, key = certificate(tmp_path, "nats", ip)
    other = certificate(tmp_path, "other", ip)[0]
    fabric.daemon(program("nats-server"), "-js", "-sd", tmp_path, "-a", ip, "--user", "u",
                  "--pass", "s3cret", "--tls", "--tlscert", cert, "--tlskey", key)
    (tmp_path / "right").write_text("u:s3cret\n")
    (tmp_path / "wrong").write_text("u:guess\n")
    sm = fabric.manager(conf="".join(
        f"[subscriber s{n}]\nurl = nats://{ip}\nca_file = {ca}\n"
        f"credentials_file = {tmp_path}/{login}\n" for n, (ca, login) in enumerate(
            [(cert, "right"), (cert, "wrong"), (other, "right")]))).start()
    [(_, line)] = stored_messages(ip, 1, tls=ssl.create_default_context(cafile=cert),
                                  login={"user": "u", "pass": "s3cret"})
    assert [line] == sm.journal()
    status = sm.await_status(lambda s: [x["ok"] for x in s["subscribers"]] == [True, False, False])
    assert "s3cret" not in str(status) + sm.log()
