"""Who is let in, and the limits on those who are."""
import json
import os
import resource
import signal
import ssl
import subprocess
from pathlib import Path

import pytest
from harness import SANITIZER, ibherald, loopback, until
from receivers import Webhook, certificate
from simulation.topology import fat_tree


def answer_to(sm, request, source=None):
    with sm.connect(source) as client:
        client.sendall(request)
        return client.makefile("rb").read()


def limit(sm, option):
    """Lowers a limit of the running server, as its own user may."""
    process = Path(f"/proc/{sm.helper('server')}").stat()
    subprocess.run(["prlimit", "--pid", str(sm.helper("server")), option], check=True,
                   user=process.st_uid, group=process.st_gid)


def test_open_address_needs_a_guard(tmp_path):
    conf = tmp_path / "conf"
    conf.write_text("[server]\nlisten = 0.0.0.0:7865\n")
    assert ibherald("check-config", conf, status=1).stderr == (
        f"{conf}:2: listen: 0.0.0.0:7865 is not loopback, so it needs at least one of allow, "
        "token_file or tls_client_ca\n")
    conf.write_text("[server]\nlisten = 0.0.0.0:7865\nallow = 192.0.2.0/24\n")
    ibherald("check-config", conf)


def test_allow_list(fabric):
    sm = fabric.manager(server="allow = 127.0.0.1, 127.255.0.0/17").start()
    assert sm.request("/v1/status", source="127.255.127.9").status == 200
    assert sm.request("/v1/status", source="127.255.128.9").status == 403


def test_only_a_browser_must_know_the_server_by_a_safe_name(sm):
    browsers = [{"User-Agent": "Mozilla/5.0"}, {"User-Agent": "curl", "Accept-Language": ""},
                {"Origin": "null"}, {"Sec-Fetch-Mode": "cors", "Sec-Fetch-Site": "same-origin"}]
    programs = [{}, {"User-Agent": "Prometheus/2.42"},
                {"User-Agent": "node", "Accept-Language": "*", "Sec-Fetch-Mode": "cors"}]

    def status(host, headers):
        return sm.request("/v1/status", {"Host": host, **headers}).status

    for host in "other.example:7865", "127.0.0.1.other.example", "localhost.other.example", "[":
        assert {status(host, headers) for headers in browsers} == {403}
        assert {status(host, headers) for headers in programs} == {200}
    for host in "LOCALHOST:8000", "a.localhost", "[::1]:7865", "192.0.2.1", os.uname().nodename:
        assert {status(host, headers) for headers in browsers} == {200}
    assert "script-src 'self'" in sm.request("/").headers["Content-Security-Policy"]


def test_tokens_are_needed_reloaded_and_never_shown(fabric, tmp_path):
    tokens, hook = tmp_path / "tokens", Webhook()
    hook.status = 500
    tokens.write_text("# one a line\r\nfirst-s3cret\r\n")
    tokens.chmod(0o600)
    url = hook.url.replace("//", "//user:s3cret@") + "/s3cret"
    sm = fabric.manager(server=f"token_file = {tokens}", conf=f"[subscriber a]\nurl = {url}")
    sm.headers = {"Authorization": "Bearer first-s3cret"}
    sm.start()
    for route in "/v1/events", "/v1/ports", "/v1/status", "/metrics", "/none":
        for wrong in {}, {"Authorization": "Bearer first-s3cre"}, {"Authorization": "Bearer "}:
            assert sm.request(route, wrong).status == 401
    assert "--token-file" in sm.cli("status", status=3).stderr
    sm.cli("status", "--token-file", tokens)
    tokens.write_text("second-s3cret\n")
    assert sm.events.rest() == []
    assert sm.request("/v1/status").status == 401
    sm.headers = {"Authorization": "Bearer second-s3cret"}
    sm.await_log("subscriber a")
    shown = [sm.log(), str(sm.status()), sm.request("/metrics").read().decode(),
             Path(f"/proc/{sm.helper('server')}/cmdline").read_text(),
             ibherald("check-config", sm.conf_file).stdout]
    assert "s3cret" not in "".join(shown)


def test_tls_never_falls_back_and_survives_a_bad_certificate(fabric, tmp_path):
    sm = fabric.manager()
    cert, key = certificate(tmp_path, "server", sm.ip)
    sm.configure(server=f"tls_cert = {cert}\ntls_key = {key}")
    sm.tls = ssl.create_default_context(cafile=cert)
    sm.start()
    try:
        assert b"HTTP" not in answer_to(sm, b"GET /v1/status HTTP/1.0\r\n\r\n")
    except ConnectionResetError:
        pass
    assert "https://" in sm.cli("status", status=3).stderr
    assert "certificate" in ibherald("status", "-s", f"https://{sm.address}", status=3).stderr
    assert "node15" in sm.cli("ports", "--ca-file", cert).stdout

    new_cert, new_key = certificate(tmp_path, "new", sm.ip)
    new_key.rename(key)
    sm.await_log("does not go with")
    assert "does not go with" in ibherald("check-config", sm.conf_file, status=1).stderr
    os.kill(sm.helper("server"), signal.SIGKILL)
    sm.await_status(lambda s: s["helpers"]["server"]["restarts"] == 1)
    sm.tls = ssl.create_default_context(cafile=new_cert)
    new_cert.rename(cert)
    sm.await_status(lambda s: not s["warnings"])


def test_client_certificates(fabric, tmp_path):
    sm = fabric.manager()
    cert, key = certificate(tmp_path, "server", sm.ip)
    friend, stranger = certificate(tmp_path, "friend"), certificate(tmp_path, "stranger")
    sm.configure(server=f"tls_cert = {cert}\ntls_key = {key}\ntls_client_ca = {friend[0]}")
    sm.tls = ssl.create_default_context(cafile=cert)
    sm.tls.load_cert_chain(*friend)
    sm.start()
    sm.cli("status", "--ca-file", cert, status=3)
    for (own_cert, own_key), status in (stranger, 3), (friend, 0):
        sm.cli("log", "--ca-file", cert, "--cert-file", own_cert, "--key-file", own_key,
               status=status)


def test_limits_on_connections(fabric):
    sm = fabric.manager(server="max_connections = 8\nmax_connections_per_address = 3").start()
    one = loopback()
    held = [sm.request("/v1/events", source=one) for _ in range(3)]
    assert sm.request("/v1/events", source=one).status == 429
    held += [until(lambda: (r := sm.request("/v1/events", source=loopback())).status == 200 and r)
             for _ in range(4)]
    refusal = sm.request("/v1/events", source=loopback())
    assert refusal.status == 503 and "max_connections" in json.load(refusal)["error"]
    held.pop().close()
    until(lambda: sm.request("/v1/status", source=loopback()).status == 200)


def test_limits_on_a_request(sm):
    silent = sm.connect()
    silent.sendall(b"GET /v1/st")
    assert answer_to(sm, b"GET /v1/status HTTP/1.1\r\nX: " + b"x" * 200000).startswith(
        b"HTTP/1.1 431")
    assert answer_to(sm, b"POST /v1/events HTTP/1.1\r\n\r\n").startswith(b"HTTP/1.1 405")
    lids = ",".join(map(str, range(1, 4097)))
    assert len(sm.get(f"/v1/ports?lid={lids}")["ports"]) == 16
    for query in f"lid={lids},5000", "host=" + ",".join(["a*"] * 257), "host=" + "*" * 129:
        assert sm.request(f"/v1/ports?{query}").status == 400
    talker = sm.connect()
    talker.sendall(b"GET /v1/events HTTP/1.1\r\n\r\n")
    with pytest.raises(ConnectionError):
        for _ in range(10000):
            talker.sendall(b"x" * 65536)
    assert silent.recv(100).startswith(b"HTTP/1.1 408")


def test_server_raises_its_file_limit_and_survives_reaching_it(fabric):
    sm = fabric.manager()
    sm.before = ("prlimit", "--nofile=200:400")
    assert sm.start().status()["streams"]["limit"] > 200
    limit(sm, "--nofile=40")
    crowd = [sm.connect() for _ in range(100)]
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    for client in crowd:
        client.close()
    assert sm.status()["helpers"]["server"]["restarts"] == 0


@pytest.mark.slow
def test_crowd_that_connects_at_once_to_a_starved_server_is_admitted_slowly(build):
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    sm = build(fat_tree(16, 32, 2)).manager().start()
    server = sm.helper("server")
    # They are all there when it next runs, and each has a long list of peers.
    os.kill(server, signal.SIGSTOP)
    crowd = [sm.connect(f"127.255.0.{n % 5 + 1}") for n in range(2000)]
    for client in crowd:
        client.sendall(b"GET /v1/events?state=live&peer=node[001-999] HTTP/1.1\r\n\r\n")
    os.sched_setaffinity(server, {min(os.sched_getaffinity(0))})
    for _ in range(8):
        rival = sm.fabric.daemon("sh", "-c", "while :; do :; done")
        os.sched_setaffinity(rival.pid, os.sched_getaffinity(server))
    os.kill(server, signal.SIGCONT)
    sm.fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    for client in crowd:
        assert client.recv(12) == b"HTTP/1.1 200"
        client.close()
    assert sm.helper("server") == server


def test_greedy_clients_under_a_cap_on_memory(fabric, sm):
    """Filters for 400 MB are asked of a server that may have 350."""
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    if not SANITIZER:  # whose own shadow memory is far beyond any such cap
        limit(sm, f"--data={350 << 20}")
    request = f"GET /v1/events?lid={','.join(map(str, range(1, 4097)))} HTTP/1.1\r\n\r\n".encode()
    crowd, answers = [], set()
    for n in range(2500):
        crowd.append(sm.connect(f"127.255.0.{n % 5 + 1}"))
        crowd[-1].sendall(request)
        answers.add(crowd[-1].recv(12))
    assert answers == {b"HTTP/1.1 200", b"HTTP/1.1 503"}
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    for client in crowd:
        client.close()
    sm.await_status(lambda s: s["streams"]["open"] == 1 and not s["helpers"]["server"]["restarts"])
