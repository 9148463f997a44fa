"""What does not return with its host or its switch, and how a part is told from the whole."""
import pytest
from harness import FAST_PROBES, ibherald, until
from pagers import Chat
from simulation.topology import rail_fabric

GPU01 = [f"gpu01-{n}" for n in range(4)]


@pytest.fixture
def fabric(build):
    return build(rail_fabric(1, 3, 4, 0))


@pytest.fixture
def chat():
    return Chat()


@pytest.fixture
def sm(fabric, chat):
    sm = fabric.manager("sm0", conf=FAST_PROBES + chat.conf).start()
    sm.await_hosts()
    return sm


def turn_off(fabric, sm):
    fabric.sim.do(*(f'Unlink "{rail}"' for rail in GPU01))
    sm.events.expect_types(*["port.down"] * 4)


def test_a_host_that_boots_with_one_silent_rail_is_not_up_again(fabric, sm, chat):
    turn_off(fabric, sm)
    assert "gpu01 is down" in chat.message()
    fabric.crash("gpu01-2")
    fabric.sim.do(*(f'ReLink "{rail}"' for rail in GPU01))
    sm.events.expect_types(*["port.up"] * 4)
    assert sm.why("gpu01")["verdict"] == "fault"
    assert [fault["text"].split(":")[0] for fault in sm.get("/v1/faults?host=gpu01")["faults"]] == [
        "gpu01 has lost mlx5_2 (1 of 4)"]
    assert "gpu01 is back with only 3 of its 4 ports" in chat.message()


def test_an_uplink_is_not_healthy_until_it_has_returned_with_its_switch(fabric, sm):
    fabric.pull("leaf0-1")
    sm.events.expect_types("switch.down", *["port.down"] * 3)
    fabric.sim.do(*(f'ReLink "leaf0-1"[{num}]' for num in (1, 2, 3, 4)))
    sm.events.expect_types("switch.up", *["port.up"] * 3)
    sm.await_hosts()
    assert sm.why("leaf0-1:5")["text"].startswith("the cable in leaf0-1 port 5 has not come up yet")
    assert sm.why("leaf0-1:4")["verdict"] == "healthy"


@pytest.mark.slow
def test_what_stays_down_is_its_cables_fault_from_the_return_on(fabric, sm):
    fabric.pull("leaf0-1")
    sm.events.through("switch.down leaf0-1")
    fabric.sim.do(*(f'ReLink "leaf0-1"[{num}]' for num in (1, 3, 4)))
    sm.events.through("switch.up leaf0-1")
    sm.await_time(1)
    then = sm.status()["time"]
    until(lambda: len(sm.get("/v1/report")["cables"]) == 2, patience=60)
    assert "to spine1 port 4 is down" in sm.why("leaf0-1:5", "--at", then)["text"]
    assert sm.why("gpu01", "--at", then)["text"].endswith("no link to leaf0-1 port 2")


def test_a_host_counts_whole_unless_only_a_rail_of_it_is_named(fabric, sm):
    fabric.pull("gpu01-3")
    sm.events.expect_types("port.down")
    for words in (["gpu01", "gpu01:mlx5_0"], ["gpu[00-01]", "gpu01", "mlx5_0"],
                  ["gpu01 NCCL_IB_HCA=^mlx5_0 timeout"]):
        assert sm.why(*words)["verdict"] == "fault", words
    for words in ["gpu01", "mlx5_0"], [sm.entry("gpu01-0")["lid"]]:
        answer = sm.why(*words)
        assert answer["text"].endswith("healthy for gpu01 mlx5_0 now")
        assert "has lost mlx5_3" in answer["also"][0]["text"]


def test_a_switch_port_says_whether_its_host_is_off(fabric, sm):
    fabric.pull("gpu00-2")
    sm.events.expect_types("port.down")
    turn_off(fabric, sm)
    assert "gpu00 has lost mlx5_2 (1 of 4)" in sm.why("leaf0-2:1")["text"]
    assert "gpu01 is down: it has lost all its 4 ports" in sm.why("leaf0-2:2")["text"]


def test_a_port_that_was_empty_was_not_healthy(fabric, sm):
    sm.await_time(0.1)
    before = sm.status()["time"]
    fabric.pull("gpu01-1")
    sm.events.expect_types("port.down")
    fabric.sim.do('Link "gpu01-1"[1] "leaf0-1"[7]')
    sm.events.through("link.moved gpu01 leaf0-1")
    assert [sm.why(f"leaf0-1:{num}", "--at", before)["verdict"] for num in (2, 7)] == [
        "healthy", "unknown"]


def test_a_crash_stays_a_crash_when_the_host_is_turned_off(fabric, sm):
    fabric.crash(*GPU01)
    sm.events.expect_types(*["host.down"] * 4)
    turn_off(fabric, sm)
    assert "its kernel stopped answering, and later it lost all" in sm.why("gpu01")["text"]


def test_a_silenced_port_of_a_dead_switch_is_told_when_its_silence_ends(fabric, sm, chat):
    ibherald("silence", "gpu01", "--for", "1h", "--state-dir", sm.state_dir)
    fabric.pull("leaf0-3")
    assert chat.message().endswith("gpu[00,02]")
    ibherald("silence", "--end", "all", "--state-dir", sm.state_dir)
    assert chat.message().endswith("gpu[00-02]")
