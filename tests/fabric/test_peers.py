"""What the author of a storage system asks of the library."""
import errno
import signal

import pytest
from harness import FAST_PROBES, ibherald, loopback
from receivers import certificate
from simulation.topology import fat_tree
from subscriber import Subscriber

PEER, LOCAL = 1 << 1, 1 << 8
# The resolver refuses this without asking a name server.
NO_SUCH_NAME = "no..such"


def tls_manager(fabric, folder):
    sm = fabric.manager()
    cert, key = certificate(folder, "server", sm.ip)
    key.chmod(0o600)
    sm.configure(server=f"tls_cert = {cert}\ntls_key = {key}")
    sm.launch().await_log("sm.master")
    sm.await_log("listening on")
    return sm, cert


@pytest.mark.parametrize("tls, pace", [(False, 3500), (True, 1600), (True, 5500)])
def test_works_at_any_pace(fabric, tmp_path, tls, pace):
    sm, cert = tls_manager(fabric, tmp_path) if tls else (fabric.manager().start(), None)
    client = Subscriber(fabric, sm.address, options=["ca_file", cert] * tls, PACE_MS=str(pace))
    client.program.expect("hello", "synced")


def test_every_down_is_told_while_other_peers_are_added(fabric, sm):
    client = Subscriber(fabric, sm.address)
    assert client.watch("node05") == "up"
    # The new request is made at once, and the bounce falls before its answer is read.
    client.program.process.send_signal(signal.SIGSTOP)
    client.tell("watch node06")
    for step, kind in (fabric.pull, "port.down"), (fabric.plug, "port.up"):
        step("node05")
        sm.events.expect_types(kind)
    client.program.process.send_signal(signal.SIGCONT)
    changes = client.peers(3)
    assert [state for name, state in changes if name == "node05"] == ["down", "up"]
    hellos = 0
    for number in range(100):
        assert client.watch(f"other{number}") == "not_listed"
        hellos += client.seen.count("hello")
    assert hellos <= 4


def test_a_bounce_that_no_event_told_is_counted(fabric, sm):
    client = Subscriber(fabric, sm.address, options=["grace", "1h"])
    client.watch("node05")
    for step, event in (fabric.pull, "port.down node05 link_down"), (fabric.plug, "port.up node05"):
        step("node05")
        client.program.expect(event)
    client.tell("state node05")
    [answer] = client.program.expect("answer")
    assert (answer["state"], answer["downs"]) == ("up", 1)


def test_two_subnets_are_both_followed(build):
    other = fat_tree(2, 4, 1, digits=3)
    for node in other.nodes.values():
        node.guid += 0x100000
    fabrics = [build(fat_tree(2, 4, 1)), build(other)]
    first, second = fabrics[0].manager().start(), fabrics[1].manager("node000").start()
    client = Subscriber(fabrics[0], first.address, second.address)
    assert (client.watch("node05"), client.watch("node005")) == ("up", "up")
    lid = second.ports()["node005"]["lid"]
    assert lid == first.ports()["node05"]["lid"]
    client.tell(f"watch {lid}")
    assert client.program.through("failure")[-1]["errno"] == errno.ENOTUNIQ
    assert client.watch(f"{lid}@{second.guid}") == "up"
    fabrics[0].pull("node05")
    assert client.peers(1) == [("node05", "down")]
    fabrics[1].pull("node005")
    assert sorted(client.peers(2)) == [(f"{lid}@{second.guid}", "down"), ("node005", "down")]


def test_child_is_refused_and_the_parent_goes_on(fabric, sm):
    client = Subscriber(fabric, sm.address)
    client.watch("node05")
    client.tell("fork node06")
    assert client.program.expect("failure")[0]["errno"] == errno.ECHILD
    client.tell("block now")
    assert client.program.expect("failure")[0]["errno"] == errno.ECANCELED
    fabric.pull("node05")
    assert client.peers(1) == [("node05", "down")] and client.seen == ["port.down"]


def test_a_server_whose_name_does_not_resolve_is_left_out(fabric, sm):
    assert Subscriber(fabric, NO_SUCH_NAME, sm.address).watch("node05") == "up"
    for command in "ports", "status", "log":
        done = ibherald(command, "--server", f"{NO_SUCH_NAME},{sm.address}")
        assert done.stdout and done.stderr.count(NO_SUCH_NAME) == 1
    assert NO_SUCH_NAME in ibherald("ports", "--server", NO_SUCH_NAME, status=3).stderr


def test_name_is_looked_up_again_when_its_server_cannot_be_reached(fabric, sm, tmp_path):
    hosts = tmp_path / "hosts"
    hosts.write_text(f"{loopback()} sm.test\n")
    client = Subscriber(fabric, "sm.test", mount=f"--bind {hosts} /etc/hosts")
    client.program.expect("servers.lost")
    with hosts.open("r+") as same_file:
        same_file.write(f"{sm.ip} sm.test".ljust(40) + "\n")
    client.program.expect("hello", "synced")


def test_names_and_addresses(build, tmp_path):
    topology = fat_tree(2, 4, 1, spare=2)
    for name in "twin1", "twin2":
        topology.host(name, "leaf1", "ubuntu mlx5_0")
    fabric = build(topology)
    sm = fabric.manager().start()
    (tmp_path / "hosts").write_text("192.0.2.5 node05.cluster.example\n192.0.2.6 node06-ib0\n"
                                    "192.0.2.9 printer\n")
    client = Subscriber(fabric, sm.address, mount=f"--bind {tmp_path}/hosts /etc/hosts")
    link_local = "fe80::202:c903:0:" + sm.ports()["node05"]["guid"][-2:]
    for name in "node05.cluster.example", "192.0.2.5", "192.0.2.6", "192.0.2.6@o2ib", link_local:
        assert client.watch(name) == "up", name
    assert client.watch("192.0.2.9") == client.watch("nodd05") == "not_listed"
    assert client.watch("ubuntu") == "ambiguous"
    client.tell("watch node0[1-2],node03")
    assert sorted(client.peers(3)) == [(f"node0{n}", "up") for n in (1, 2, 3)]


def test_any_port_and_what_a_peer_event_carries(build):
    topology = fat_tree(2, 4, 1, spare=1)
    topology.host("rail", "leaf0", "node05 mlx5_1")
    fabric = build(topology)
    sm = fabric.manager().start()
    client = Subscriber(fabric, sm.address)
    assert client.watch("node05") == client.watch("NODE05", "watch-any") == "up"
    client.tell(f"kinds {PEER}")
    client.state("node05")
    fabric.pull("rail")
    [down] = sm.events.take(1)
    assert client.peers(1) == [("NODE05", "down")] and client.seen == []
    assert (client.last["id"], client.last["time"]) == (down["id"], down["time"])
    assert (client.last["data"], client.last["downs"]) == ("any", 1)
    assert client.last["detail"] == down["text"]
    fabric.pull("leaf1")
    assert client.peers(1) == [("node05", "down")]
    assert client.last["cause"] == sm.events.through("switch.down leaf1")[-1]["id"]


def test_grace_is_for_a_link_and_not_for_a_crash(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    patient, hasty = (Subscriber(fabric, sm.address, options=["grace", time])
                      for time in ("1h", "100ms"))
    for client in patient, hasty:
        client.tell("watch node0[5-6]")
        client.peers(2)
    fabric.pull("node05")
    assert hasty.peers(1) == [("node05", "down")]
    fabric.crash("node06")
    assert patient.peers(1) == [("node06", "down")]


def test_a_refusal_is_told_from_an_outage_and_the_environment_is_read(fabric, tmp_path):
    token = tmp_path / "token"
    token.write_text("s3cret\n")
    token.chmod(0o600)
    sm = fabric.manager(server=f"token_file = {token}")
    sm.headers = {"Authorization": "Bearer s3cret"}
    sm.start()
    for address, code in (sm.address, errno.EACCES), (loopback(), errno.EHOSTUNREACH):
        assert Subscriber(fabric, address).program.expect("servers.lost")[0]["errno"] == code
    assert Subscriber(fabric, sm.address, IBHERALD_TOKEN_FILE=str(token)).watch("node05") == "up"


def test_an_untrusted_server_is_told_too(fabric, tmp_path):
    sm, cert = tls_manager(fabric, tmp_path)
    [lost] = Subscriber(fabric, "https://" + sm.address).program.expect("servers.lost")
    assert lost["errno"] == errno.EPROTO
    assert Subscriber(fabric, sm.address, IBHERALD_CA_FILE=str(cert)).watch("node05") == "up"


def test_own_link_is_told_with_no_server(fabric, tmp_path):
    state = tmp_path / "class/infiniband/mlx5_0/ports/1/state"
    state.parent.mkdir(parents=True)
    state.write_text("4: ACTIVE\n")
    client = Subscriber(fabric, loopback(), mount=f"--bind {tmp_path}/class /sys/class")
    client.tell(f"kinds {LOCAL}")
    client.program.through("local.up")
    state.write_text("1: DOWN\n")
    assert client.program.expect("local.down")[0]["text"] == "this host's mlx5_0 port 1 is down"
