"""Debian's Slurm and NATS, fed by the plugin."""
import base64
import binascii
import errno
import json
import os
import re
import shutil
import socket
import ssl
import subprocess
import tempfile
from contextlib import suppress

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from harness import FAST_PROBES, NO_SWEEPS, PATIENCE, ROOT, loopback, until
from receivers import certificate
from simulation.simulator import program
from simulation.topology import fat_tree
from slurm import Slurm
from subscriber import Subscriber

pytestmark = pytest.mark.slow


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
    assert slurm.reason("node05") == (
        "ibherald: node05 mlx5_0 port 1 is down: no link to leaf1 port 2 "
        f"(port.down, {fabric.topology.port_guid('node05')})")
    fabric.pull("node10")
    slurm.await_said("node10 is down and stays in service, as 3 drains a minute is the limit")
    assert not slurm.reason("node10")

    slurm.control("update", "NodeName=node06", "State=DRAIN", "Reason=mine now")
    for node in "node01", "node06", "node05":
        fabric.plug(node)
    slurm.await_said("undrained node05")
    slurm.await_said("node06 is up, but its reason is no longer ours")
    assert [slurm.reason(f"node0{n}") for n in (1, 5, 6)] == ["fan", None, "mine now"]
    assert "(host.down, " in slurm.reason("node09")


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


def test_absent_server_gives_no_time_to_take_a_name(build):
    t = fat_tree(4, 4, 2, spare=1)
    t.host("liar", description="node05 mlx5_1")
    fabric = build(t)
    sm, standby = fabric.manager().start(), fabric.observer("node08").start("observer")
    slurm = Slurm(fabric, sm)
    slurm.env["IBHERALD_SERVER"] += "," + standby.address
    standby.stop()
    slurm.start_handler()
    fabric.pull("node06")
    slurm.await_said("drained node06")
    fabric.sim.do('Link "liar"[1] "leaf3"[7]')
    slurm.await_said("also calls itself node05")
    standby.start("observer").await_status(lambda status: status["inspected"])
    fabric.pull("node07")
    slurm.await_said("drained node07")
    fabric.pull("liar")
    fabric.pull("node09")
    slurm.await_said("drained node09")
    assert not slurm.reason("node05")


@pytest.mark.parametrize("appended", ["", " : Not responding"])
def test_node_that_slurm_has_called_down_stays_down(fabric, appended):
    """ReturnToService is 0. Debian's Slurm leaves our reason as it is; newer ones append."""
    sm = fabric.manager().start()
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    slurm = Slurm(fabric, sm, timeout=12)
    # With no slurmd, this is what starts the node's timeout.
    slurm.control("update", "NodeName=node05", "State=DOWN", "Reason=new")
    slurm.control("update", "NodeName=node05", "State=RESUME")
    slurm.start_handler()
    slurm.await_said("drained node05")
    until(lambda: "State=DOWN" in slurm.control("show", "node", "node05"), "the timeout", 120)
    slurm.control("update", "NodeName=node05", f"Reason={slurm.reason('node05')}{appended}")
    fabric.plug("node05")
    slurm.await_said("undrained node05, which Slurm still has as DOWN")
    state = re.search(r"State=(\S+)", slurm.control("show", "node", "node05"))[1]
    assert "DOWN" in state and "DRAIN" not in state
    assert slurm.reason("node05") == "Not responding"


def test_description_with_a_trailing_dot_names_its_node(build):
    t = fat_tree(2, 2, 1, spare=1)
    t.host("dotted", description="node839. mlx5_0")
    fabric = build(t)
    fabric.sim.do('Link "dotted"[1] "leaf1"[4]')
    slurm = Slurm(fabric, fabric.manager().start(), nodes=[839])
    slurm.start_handler()
    subprocess.run([*slurm.handler, "--accept", "node839"], env=slurm.env, check=True)
    fabric.pull("dotted")
    slurm.await_said("drained node839")


@pytest.mark.parametrize("name", ["ibherald-slurm", "ibherald-slurm-silence"])
def test_slurm_unit_is_valid(tmp_path, name):
    unit = (ROOT / f"contrib/slurm/{name}.service").read_text()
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
        sm.events.expect(f"switch.down {leaf}")
        if leaf == "leaf2":
            servers.pop(info["cluster"]["leader"]).kill()
        sm.events.expect_types(*["port.down"] * 60)
        sm.sweep()
    until(lambda: sm.status()["subscribers"][0]["behind"] == 0, patience=120)
    subjects, lines = zip(*stored_messages(next(iter(servers)), 1 + 3 * 61))
    until(lambda: list(lines) == sm.journal())
    assert subjects[2] == f"ibherald.east.port.down.{fabric.topology.port_guid('node60')}"

    # Without its cursor the next run offers everything again, and none is stored twice.
    sm.stop()
    (sm.journal_dir / "cursors").write_text(f"cursors 1\nbus {json.loads(lines[0])['id']}\n")
    sm.start()
    until(lambda: sm.status()["subscribers"][0]["behind"] == 0, patience=120)
    stored = [m[1] for m in stored_messages(next(iter(servers)), len(lines) + 2)]
    until(lambda: stored == sm.journal())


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
    until(lambda: [line] == sm.journal())
    status = sm.await_status(lambda s: [x["ok"] for x in s["subscribers"]] == [True, False, False])
    assert "s3cret" not in str(status) + sm.log()


def test_nats_trusts_no_authority_but_ca_file(fabric, tmp_path):
    ip = loopback()
    cert, key = certificate(tmp_path, "nats", ip)
    other = certificate(tmp_path, "other", ip)[0]
    fabric.daemon(program("nats-server"), "-js", "-sd", tmp_path, "-a", ip, "--tls",
                  "--tlscert", cert, "--tlskey", key)
    sm = fabric.manager(conf="".join(
        f"[subscriber s{n}]\nurl = nats://{ip}\nca_file = {ca}\nfabric = f{n}\n"
        for n, ca in enumerate([cert, other])))
    # The server's own certificate is now one of the system's authorities.
    with tempfile.NamedTemporaryFile() as system:
        os.chmod(system.name, 0o644)
        shutil.copyfile(cert, system.name)
        sm.before = ("env", f"SSL_CERT_FILE={system.name}")
        sm.start()
        tls = ssl.create_default_context(cafile=cert)
        stored_messages(ip, 1, tls=tls)
        failures = sm.status()["subscribers"][1]["failures"]
        sm.await_status(lambda s: s["subscribers"][1]["failures"] > failures + 1)
    assert [m[0].split(".")[1] for m in stored_messages(ip, 1, tls=tls)] == ["f0"]


def test_nats_handshake_that_hangs_is_given_up(fabric, tmp_path):
    ip = loopback()
    with socket.create_server((ip, 4222)) as listener:
        sm = fabric.manager(conf=f"[subscriber bus]\nurl = nats://{ip}\n"
                                 f"ca_file = {certificate(tmp_path, 'nats', ip)[0]}").start()
        listener.settimeout(PATIENCE)
        hello = b""
        while not hello:
            link = listener.accept()[0]
            link.sendall(b'INFO {"tls_required":true,"max_payload":1048576}\r\n')
            with suppress(ConnectionError):
                hello = link.recv(1)
        assert hello == b"\x16"
        listener.accept()
        assert not sm.status()["subscribers"][0]["ok"]


def test_nats_cluster_of_two_takes_two_fabrics_on_one_stream_with_a_token(fabric, tmp_path):
    ips = [loopback(), loopback()]
    for ip, other in ips, ips[::-1]:
        fabric.daemon(program("nats-server"), "-js", "-sd", tmp_path / ip, "-a", ip, "-n", ip,
                      "--auth", "t0ken", "--cluster_name", "test", "--cluster", f"nats://{ip}:6222",
                      "--routes", f"nats://{other}:6222")
    (tmp_path / "token").write_text("t0ken\n")
    fabric.manager(conf="".join(
        f"[subscriber {name}]\nurl = nats://{','.join(ips)}\nfabric = {name}\n"
        f"credentials_file = {tmp_path}/token\n" for name in ("east", "west"))).start()
    login = {"auth_token": "t0ken"}
    assert sorted(m[0].split(".")[1] for m in stored_messages(ips[0], 2, login=login)) == [
        "east", "west"]
    assert jetstream(ips[0], "STREAM.INFO.ibherald", login=login)["config"]["num_replicas"] == 2


class NatsKey:
    """An operator, an account or a user, which can sign the claims of those below it."""

    def __init__(self, letter):
        self.seed, kind = os.urandom(32), ord(letter) - ord("A") << 3
        self.key = Ed25519PrivateKey.from_private_bytes(self.seed)
        self.public = self.spell(
            bytes([kind]) + self.key.public_key().public_bytes(Encoding.Raw, PublicFormat.Raw))
        self.secret = self.spell(bytes([18 << 3 | kind >> 5, (kind & 31) << 3]) + self.seed)

    @staticmethod
    def spell(data):
        checked = data + binascii.crc_hqx(data, 0).to_bytes(2, "little")
        return base64.b32encode(checked).decode().rstrip("=")

    def sign(self, subject, kind, **claims):
        def part(data):
            return base64.urlsafe_b64encode(data).decode().rstrip("=")

        body = ".".join(part(json.dumps(value).encode()) for value in (
            {"typ": "JWT", "alg": "ed25519-nkey"},
            {"iss": self.public, "sub": subject.public, "iat": 1, "name": kind,
             "nats": {"type": kind, "version": 2, **claims}}))
        return f"{body}.{part(self.key.sign(body.encode()))}"


def test_nats_with_a_creds_file(fabric, tmp_path):
    ip, (operator, system, account, user) = loopback(), map(NatsKey, "OAAU")
    limits = dict.fromkeys(["subs", "data", "payload"], -1)
    roomy = {**limits, "wildcards": True, **dict.fromkeys(
        ["conn", "mem_storage", "disk_storage", "streams", "consumer"], -1)}
    (tmp_path / "nats.conf").write_text(json.dumps({
        "operator": operator.sign(operator, "operator"), "system_account": system.public,
        "resolver": "MEMORY", "resolver_preload": {
            system.public: operator.sign(system, "account"),
            account.public: operator.sign(account, "account", limits=roomy)}}, indent=1))
    fabric.daemon(program("nats-server"), "-js", "-sd", tmp_path, "-a", ip,
                  "-c", tmp_path / "nats.conf")
    for name, signer in ("right", user), ("wrong", NatsKey("U")):
        (tmp_path / name).write_text("".join(
            f"-----BEGIN {title}-----\n{text}\n------END {title}------\n\n" for title, text in (
                ("NATS USER JWT", account.sign(user, "user", **limits)),
                ("USER NKEY SEED", signer.secret))))
    sm = fabric.manager(conf="".join(
        f"[subscriber {name}]\nurl = nats://{ip}\ncredentials_file = {tmp_path}/{name}\n"
        for name in ("right", "wrong"))).start()
    status = sm.await_status(lambda s: [(x["ok"], x["delivered"]) for x in s["subscribers"]]
                             == [(True, 1), (False, 0)])
    assert user.secret not in str(status) + sm.log()
    right, wrong = (Subscriber(fabric, f"nats://{ip}", IBHERALD_TOKEN_FILE=f"{tmp_path}/{name}")
                    for name in ("right", "wrong"))
    right.program.through("synced")
    assert wrong.program.expect("servers.lost")[0]["errno"] == errno.EACCES
