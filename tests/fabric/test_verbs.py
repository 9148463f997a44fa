"""libibherald-verbs.so over a stand-in for the adapter. test_guests.py has real programs."""
import subprocess

import pytest
from harness import (FAST_PROBES, LOOK_UP_NOW, PREFIX, ROOT, SANITIZER, loopback, sanitized,
                     sanitizer_reports, status_of, until)
from receivers import certificate
from simulation.topology import rail_fabric

LIBRARY = PREFIX / "lib/libibherald-verbs.so"


@pytest.fixture(scope="module")
def verbs_user(tmp_path_factory):
    folder, source = tmp_path_factory.mktemp("verbs"), ROOT / "tests/fabric/programs"
    (folder / "map").write_text("IBVERBS_1.1 { global: ibv_*; };\n")
    subprocess.run(f"cc -shared -fPIC -Wl,--version-script=map {source}/fake-verbs.c -o fake.so && "
                   f"cc {source}/verbs-user.c {folder}/fake.so", shell=True, check=True, cwd=folder)
    return folder / "a.out"


class User:
    def __init__(self, fabric, program, server, **env):
        self.errors = fabric.folder / f"stderr{len(fabric.processes)}"
        options = {name: value + ":die_after_fork=0" * (name == "TSAN_OPTIONS")
                   for name, value in sanitized().items() if name.endswith("OPTIONS")}
        self.program = fabric.run(
            "sh", "-c",
            f'LD_PRELOAD="{LOOK_UP_NOW} {SANITIZER} {LIBRARY}" exec {program} 2>{self.errors}',
            IBHERALD_SERVER=server, LD_LIBRARY_PATH="", **options, **env)

    def do(self, *lines):
        for line in lines:
            self.program.tell(line)
            self.program.through("done")

    def failed(self, count):
        return sorted(frame["qp"] for frame in self.program.expect(*["failed"] * count))

    def finish(self):
        """Returns its standard error, and asserts that no other queue pair was failed."""
        self.program.process.stdin.close()
        assert self.program.process.wait(30) == 0 and self.program.rest() == []
        assert not sanitizer_reports(self.errors.read_text())
        return self.errors.read_text()


@pytest.fixture
def sm(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    sm.lids = {name: port["lid"] for name, port in sm.ports().items()}
    return sm


def test_only_what_still_leads_to_the_dead_peer_is_failed(fabric, sm, verbs_user):
    dead, flapping, alive = (sm.lids[f"node0{n}"] for n in (5, 6, 7))
    user = User(fabric, verbs_user, sm.address, IBHERALD_GRACE="1h", IBHERALD_CRASH_GRACE="0",
                OWN_GUID=sm.guid)
    user.do(*(f"connect {qp} {dead}" for qp in range(1, 6)), "destroy 2 0", "reset 3 0",
            "reset 4 0", f"connect 4 {alive}", f"misconnect 5 {alive}", f"connect 6 {flapping}",
            f"two-paths 7 {dead}", "connect 8 999")
    fabric.pull("node06")
    sm.events.expect("port.down node06 link_down")
    fabric.crash("node05")
    assert user.failed(2) == [1, 5]
    [crash] = sm.events.take(1)
    assert user.finish() == f"ibherald: failing 2 queue pairs to lid:{dead}: {crash['text']}\n"


def test_lost_link_counts_after_the_grace_and_a_peer_may_come_back(fabric, sm, verbs_user):
    lid = sm.lids["node05"]
    user = User(fabric, verbs_user, sm.address, IBHERALD_GRACE="100ms", OWN_GUID=sm.guid)
    for qp in 1, 2:
        user.do(f"connect {qp} {lid}")
        fabric.pull("node05")
        assert user.failed(1) == [qp]
        fabric.plug("node05")
        sm.events.through("port.up node05")
    assert user.finish().count("no link to leaf1 port 2") == 2


def test_child_watches_its_own_queue_pairs(fabric, sm, verbs_user):
    user = User(fabric, verbs_user, sm.address, IBHERALD_GRACE="0", OWN_GUID=sm.guid)
    user.do(f"connect 1 {sm.lids['node05']}")
    sm.await_status(lambda s: s["streams"]["open"] == 2)
    sm.await_probes(50)
    user.do("fork 0 0", f"connect 2 {sm.lids['node05']}")
    fabric.crash("node05")
    assert user.failed(2) == [1, 2]
    user.finish()


def test_threads_that_reuse_and_destroy_queue_pairs(fabric, sm, verbs_user):
    user = User(fabric, verbs_user, sm.address, IBHERALD_GRACE="0", OWN_GUID=sm.guid)
    user.do(f"churn {sm.lids['node05']} {sm.lids['node06']}")
    fabric.pull("node05")
    assert {frame["lid"] for frame in user.program.take(15)} == {sm.lids["node05"]}
    assert not sanitizer_reports(user.errors.read_text())


def test_queue_pair_is_never_failed_before_its_own_retries_end(fabric, sm, verbs_user):
    users = [User(fabric, verbs_user, sm.address, IBHERALD_GRACE="0", OWN_GUID=sm.guid, **env)
             for env in ({}, {"IBHERALD_IGNORE_RETRIES": "yes"})]
    # They only receive, or try for 2 s, for 19 minutes and for ever.
    for user in users:
        user.do(*(f"connect {qp} {sm.lids['node05']}" for qp in (1, 2, 3, 4)), "send 2 16",
                "send 3 25", "send 4 0")
    fabric.pull("node05")
    assert (users[0].failed(1), users[0].failed(1)) == ([1], [2])
    assert users[1].failed(4) == [1, 2, 3, 4]
    assert users[0].finish().count("failing 1 queue pair") == 2


def test_one_silent_rail_and_a_peer_that_has_just_rebooted_are_spared(build, verbs_user):
    fabric = build(rail_fabric(1, 2, rails=2, storage=0))
    sm = fabric.manager("sm0", conf=FAST_PROBES).start()
    sm.await_hosts()
    lid = sm.entry("gpu01-0")["lid"]
    user = User(fabric, verbs_user, sm.address, IBHERALD_GRACE="0", OWN_GUID=sm.guid)
    user.do(f"connect 1 {lid}")
    fabric.crash("gpu01-0")
    sm.events.expect("host.down gpu01")
    sm.await_time(1)
    assert user.errors.read_text() == ""
    fabric.crash("gpu01-1")
    assert user.failed(1) == [1]
    user.do(f"connect 2 {lid}")
    sm.await_time(1)
    fabric.revive("gpu01-0", "gpu01-1")
    sm.events.through("host.up gpu01")
    user.finish()


def test_peer_behind_the_same_cut_is_spared_and_a_dry_run_fails_nothing(fabric, sm, verbs_user):
    beside, elsewhere = (User(fabric, verbs_user, sm.address, IBHERALD_GRACE="0",
                              IBHERALD_DRY_RUN=dry, OWN_GUID=fabric.topology.port_guid(own))
                         for own, dry in (("node04", "0"), ("node01", "1")))
    for user in beside, elsewhere:
        user.do(f"connect 1 {sm.lids['node05']}")
    fabric.pull("leaf1", 5)
    fabric.pull("leaf1", 6)
    until(lambda: "dry run: would fail 1 queue pair" in elsewhere.errors.read_text())
    sm.await_time(1)
    assert beside.finish() == "" and len(elsewhere.finish().splitlines()) == 1


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("rule, words", [("allow = 192.0.2.0/24", "allow"),
                                         ("max_connections_per_address = 1", "many connections")])
def test_refusal_is_said(fabric, verbs_user, tmp_path, rule, words, tls):
    sm = fabric.manager()
    cert, key = certificate(tmp_path, "server", sm.ip)
    key.chmod(0o600)
    sm.configure(server=rule + f"\ntls_cert = {cert}\ntls_key = {key}" * tls)
    sm.launch().await_log("listening on")
    users = [User(fabric, verbs_user, sm.address, IBHERALD_CA_FILE=str(cert) * tls)
             for _ in range(2)]
    for user in users:
        user.do("connect 1 5")
    until(lambda: any(words in user.errors.read_text() for user in users))


def test_nothing_happens_with_no_server_or_a_lost_view(fabric, sm, verbs_user):
    for server in loopback(), "no..such", sm.address:
        user = User(fabric, verbs_user, server, IBHERALD_GRACE="0", OWN_GUID=sm.guid)
        user.do("reset 1 0")
        threads = int(status_of(user.program.process.pid)["Threads"])
        user.do(f"connect 1 {sm.lids['node05']}")
        assert int(status_of(user.program.process.pid)["Threads"]) > threads
        sm.await_probes(50)
        if server == sm.address:
            fabric.pull("node00")
            sm.await_status(lambda s: s["view_lost"])
        assert user.finish() == ""


def test_wrong_settings_are_named(fabric, verbs_user):
    user = User(fabric, verbs_user, loopback(), IBHERALD_GRACE="soon", IBHERALD_TOKEN_FILE="/none")
    user.do("connect 1 5")
    until(lambda: "not watched" in user.errors.read_text())
    assert user.finish().splitlines() == [
        "ibherald: IBHERALD_GRACE=soon is not a time such as 0 or 30s; using 60s",
        "ibherald: cannot read /none: No such file or directory; queue pairs are not watched"]


def test_it_stands_in_front_of_nothing_that_posts_or_polls():
    symbols = subprocess.check_output(["nm", "-D", LIBRARY], text=True).splitlines()
    assert [line.split()[-1].split("@")[0] for line in symbols if " T " in line] == [
        "ibv_close_device", "ibv_destroy_qp", "ibv_modify_qp",
        "rdma_destroy_id", "rdma_get_cm_event", "rdma_migrate_id"]
    needed = subprocess.check_output(["readelf", "-d", LIBRARY], text=True)
    assert "libibverbs" in needed and "libssl" not in needed and "jansson" not in needed
