"""The client library, through a small program, and the examples that use it."""
import os
import signal
import subprocess

import pytest
from harness import FAST_PROBES, NO_SWEEPS, PREFIX, ROOT, environment, loopback, until
from subscriber import Subscriber

# Programs that the tests compile are not sanitized, so neither is their library.
PLAIN = ROOT / "build/plain/prefix/lib"
EXAMPLES = PREFIX / "share/doc/ibherald/contrib/examples"


def test_peers_in_every_spelling_added_and_removed(fabric, sm):
    port = sm.ports()["node05"]
    fabric.pull("node06")
    sm.events.expect("port.down node06 link_down")
    client = Subscriber(fabric, sm.address)
    names = [port["gid"], port["guid"], str(port["lid"]), "NODE05"]
    for name, state in [(n, "up") for n in names] + [("node06", "down"), ("nobody", "unknown")]:
        client.tell(f"watch {name}")
        assert client.peers(1) == [(name, state)]
    client.tell("unwatch NODE05")
    assert client.state(port["gid"]) == "up"
    fabric.pull("node09")
    fabric.pull("node05")
    assert sorted(client.peers(3)) == sorted((n, "down") for n in names[:3])
    assert client.seen == ["port.down"]
    fabric.plug("node06")
    assert client.peers(1) == [("node06", "up")]


def test_what_was_missed_is_replayed_and_only_the_outcome_is_acted_on(fabric, sm):
    client = Subscriber(fabric, sm.address)
    for name in "node05", "node06":
        client.tell(f"watch {name}")
        client.peers(1)
    client.program.process.send_signal(signal.SIGSTOP)
    os.kill(sm.helper("server"), signal.SIGKILL)
    sm.events.rest()
    sm.events = sm.stream()
    sm.events.through("synced")
    for step, kind in (fabric.pull, "port.down"), (fabric.plug, "port.up"):
        step("node05")
        sm.events.expect_types(kind)
    fabric.pull("node06")
    sm.events.expect("port.down node06 link_down")
    client.program.process.send_signal(signal.SIGCONT)
    assert client.peers(1) == [("node06", "down")]
    assert client.seen == ["hello", "port.down*", "port.up*", "port.down*", "state", "synced"]


def test_losing_every_server_is_no_peer_going_down(fabric, sm):
    client = Subscriber(fabric, f"{loopback()}:7865", sm.address)
    client.tell("watch node05")
    assert client.peers(1) == [("node05", "up")]
    # A frozen server keeps its connections, so only the heartbeats tell.
    for pid in sm.process.pid, sm.helper("engine"), sm.helper("server"):
        os.kill(pid, signal.SIGSTOP)
    [lost] = client.program.expect("servers.lost")
    assert sm.address in lost["text"] and client.state("node05") == "unknown"
    for pid in sm.helper("server"), sm.helper("engine"), sm.process.pid:
        os.kill(pid, signal.SIGCONT)
    client.program.through("synced")
    until(lambda: client.state("node05") == "up")


def test_prefers_the_master_and_a_crashed_host_stays_down_on_the_next(fabric):
    quick = ["sminfo_polling_timeout 200", "polling_retry_number 2", *NO_SWEEPS]
    first = fabric.manager(conf=FAST_PROBES, opensm=["sm_priority 10", *quick]).start()
    second = fabric.manager("node08", conf=FAST_PROBES, opensm=quick).start("standby")
    first.await_hosts()
    second.await_hosts()
    client = Subscriber(fabric, second.address, first.address)
    assert client.program.frame()["sm"] == first.guid
    for name in "node05", "node06", "node07":
        client.tell(f"watch {name}")
        assert client.peers(1) == [(name, "up")]
    fabric.crash("node05")
    assert client.peers(1) == [("node05", "down")]

    second.events.expect("host.down node05")

    client.program.process.send_signal(signal.SIGSTOP)
    first.kill()
    fabric.pull("node06")
    second.await_status(lambda s: s["role"] == "master" and s["ports"]["down"] == 1)
    client.program.process.send_signal(signal.SIGCONT)
    assert client.peers(1) == [("node06", "down")]
    assert "gap" in client.seen
    assert (client.state("node05"), client.state("node07")) == ("down", "up")
    fabric.revive("node05")
    assert client.peers(1) == [("node05", "up")]


def test_leaves_a_master_that_is_frozen_with_its_engine(fabric):
    first = fabric.manager(opensm=["sm_priority 10", *NO_SWEEPS]).start()
    second = fabric.manager("node08", opensm=NO_SWEEPS).start("standby")
    client = Subscriber(fabric, first.address, second.address)
    client.tell("watch node05")
    assert client.peers(1) == [("node05", "up")]
    frozen = [first.process.pid, first.helper("engine")]
    for pid in frozen:
        os.kill(pid, signal.SIGSTOP)
    try:
        fabric.pull("node05")
        assert client.peers(2) == [("node05", "unknown"), ("node05", "down")]
    finally:
        for pid in reversed(frozen):
            os.kill(pid, signal.SIGCONT)


def test_lost_view_makes_peers_unknown(fabric, sm):
    client = Subscriber(fabric, sm.address)
    client.tell("watch node05")
    client.peers(1)
    fabric.pull("node00")
    assert client.peers(1) == [("node05", "unknown")]
    fabric.plug("node00")
    sm.sweep()
    assert client.peers(1) == [("node05", "up")]


def test_library_is_versioned_and_usable_from_cpp(tmp_path):
    symbols = subprocess.check_output(["nm", "-D", PREFIX / "lib/libibherald-client.so"], text=True)
    exported = [line.split()[-1] for line in symbols.splitlines() if " T " in line]
    assert exported and all(s.startswith("ibherald_") and "@@IBHERALD_1." in s for s in exported)
    assert "pthread_create" not in symbols
    for name in exported:
        assert (PREFIX / f"share/man/man3/{name.split('@')[0]}.3").exists()
    (tmp_path / "a.cc").write_text("#include <ibherald/client.h>\n"
                                   "int main() { ibherald_free(ibherald_new()); }\n")
    subprocess.run("g++ -Wall -Werror -pedantic a.cc "
                   "$(pkg-config --cflags --libs ibherald-client)", shell=True, check=True,
                   cwd=tmp_path, env=environment(PKG_CONFIG_PATH=str(PLAIN / "pkgconfig")))


def test_static_link_needs_only_what_pkg_config_says(tmp_path):
    (tmp_path / "a.c").write_text("#include <ibherald/client.h>\nint map_get, buffer_free;\n"
                                  "int main() { return ibherald_watch(ibherald_new(), \"a\"); }\n")
    subprocess.run("cc -static a.c $(pkg-config --static --cflags --libs ibherald-client) && "
                   "./a.out", shell=True, check=True, cwd=tmp_path,
                   env=environment(PKG_CONFIG_PATH=str(PLAIN / "pkgconfig")))


def test_program_in_the_manual(fabric, sm, tmp_path):
    manual = (ROOT / "docs/client.md").read_text()
    (tmp_path / "peers.c").write_text(manual.split("```c\n")[1].split("```")[0])
    subprocess.run(manual.split("```sh\n")[1].split("\n")[0], shell=True, check=True, cwd=tmp_path,
                   env=environment(PKG_CONFIG_PATH=str(PLAIN / "pkgconfig")))
    program = fabric.run(tmp_path / "a.out", IBHERALD_SERVER=sm.address, LD_LIBRARY_PATH=str(PLAIN))
    assert program.queue.get(timeout=30) == b"node05 is up\n"
    fabric.pull("node05")
    assert program.queue.get(timeout=30) == b"node05 is down: link_down\n"


def test_program_in_the_man_page(fabric, sm, tmp_path):
    page = (ROOT / "docs/man/libibherald-client.3").read_text()
    source = page.split(".EX\n")[1].split(".EE")[0].replace("\\-", "-").replace("\\e", "\\")
    (tmp_path / "a.c").write_text(source)
    subprocess.run("cc -Wall -Werror a.c $(pkg-config --cflags --libs ibherald-client)", shell=True,
                   check=True, cwd=tmp_path,
                   env=environment(PKG_CONFIG_PATH=str(PLAIN / "pkgconfig")))
    fabric.pull("node05")
    program = fabric.run(tmp_path / "a.out", "node[04-07]", IBHERALD_SERVER=sm.address,
                         LD_LIBRARY_PATH=str(PLAIN))
    assert program.queue.get(timeout=30).endswith(b"no link to leaf1 port 2\n")


@pytest.mark.parametrize("example", ["python", "exec"])
def test_examples(fabric, sm, tmp_path, example):
    gid = sm.ports()["node05"]["gid"]
    fabric.pull("node05")
    sm.events.expect("port.down node05 link_down")
    if example == "python":
        argv = [EXAMPLES / "subscriber.py", sm.address, "node05"]
    else:
        argv = [PREFIX / "bin/ibherald", "watch", "-s", sm.address, "--exec",
                EXAMPLES / "feed-kernel-module"]
    program = fabric.run(*argv, PEER_STATE_FILE="/dev/stdout")

    def next_state():
        while gid not in (line := program.queue.get(timeout=30).decode()):
            pass
        return line.split()[-1]

    assert next_state() == "down"
    os.kill(sm.helper("server"), signal.SIGKILL)
    fabric.plug("node05")
    while next_state() != "up":
        pass
