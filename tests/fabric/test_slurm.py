"""Hosts with several rails and two engines, under Debian's slurmctld."""
import json
import re
import subprocess

import pytest
from harness import FAST_COUNTERS, FAST_PROBES, PREFIX, ROOT, environment, until
from pagers import Chat
from simulation.simulator import stop
from simulation.topology import rail_fabric
from slurm import Slurm

pytestmark = pytest.mark.slow

FAST = FAST_PROBES + FAST_COUNTERS
RAILS = 3
POWER_SAVING = ("SuspendProgram=/bin/true\nResumeProgram=/bin/true\nSuspendTime=86400\n"
                "SuspendTimeout=1\nResumeTimeout=600\n")


@pytest.fixture
def fabric(build):
    return build(rail_fabric(2, 4, RAILS, 0))


def start(fabric, conf="", chat=""):
    engines = [fabric.manager("sm0", conf=FAST + chat, opensm=["force_link_width 0"]).start(),
               fabric.observer("sm1", conf=FAST).start("observer")]
    for engine in engines:
        engine.await_status(lambda s: s["inspected"] and not s["view_lost"])
    slurm = Slurm(fabric, engines[0], nodes=range(8), name="gpu", conf=conf)
    slurm.env["IBHERALD_SERVER"] = ",".join(engine.address for engine in engines)
    return slurm, engines


def power(fabric, is_on, *hosts):
    verb = "ReLink" if is_on else "Unlink"
    fabric.sim.do(*(f'{verb} "{host}-{rail}"' for host in hosts for rail in range(RAILS)))


def set_width(fabric, sm, name, code):
    peer = sm.entry(name)["peer"]
    [leaf] = sm.get(f"/v1/switches?guid={peer['node_guid']}")["switches"]
    fabric.sim.tool("sm0", "ibportstate", str(leaf["lid"]), str(peer["num"]), "width", str(code))
    sm.sweep()


def test_node_stays_out_until_it_is_well(fabric):
    fabric.count("leaf0-1", 3, SymbolErrorCounter=9000)
    slurm, engines = start(fabric)
    handler = slurm.start_handler("--max-percent", "50")
    slurm.await_said("drained gpu02")
    assert re.fullmatch(r"ibherald: .*leaf0-1 port 3.*9000 errors.* \(check.worn, 0x\w+\)",
                        slurm.reason("gpu02"))
    fabric.saturate("leaf1-2", 4)
    slurm.await_said("drained gpu07")
    assert "(link.errors, " in slurm.reason("gpu07")

    fabric.pull("gpu01-1")
    fabric.pull("gpu04-0")
    until(lambda: len(slurm.reasons()) == 4)
    assert "gpu01 has lost mlx5_1 (1 of 3): no link to leaf0-1" in slurm.reason("gpu01")
    # The simulator trains each link to its full width, which the handler is not to see.
    stop(handler)
    fabric.plug("gpu01-1")
    until(lambda: engines[0].entry("gpu01-1")["state"] == "up")
    set_width(fabric, engines[0], "gpu01-1", 1)
    slurm.start_handler("--max-percent", "50")
    until(lambda: "(link.degraded, " in slurm.reason("gpu01"))
    fabric.plug("gpu04-0")
    slurm.await_said("undrained gpu04")
    assert "1x" in slurm.reason("gpu01") and "undrained gpu01" not in slurm.said()
    set_width(fabric, engines[0], "gpu01-1", 2)
    slurm.await_said("undrained gpu01")
    assert set(slurm.reasons()) == {"gpu02", "gpu07"}


def test_leaf_is_one_incident_and_the_share_is_never_passed(fabric):
    slurm, engines = start(fabric)
    handler = slurm.start_handler()
    fabric.pull("leaf1-1")
    engines[0].await_status(lambda s: s["ports"]["down"] == 4)
    fabric.pull("gpu00-0")
    slurm.await_said("drained gpu00")
    assert set(slurm.reasons()) == {"gpu00"}

    stop(handler)
    handler = slurm.start_handler("--grace", "0", "--resume-after", "600")
    slurm.await_said("gpu07 is down and stays in service, as 2 of 8 nodes (25%) is the limit")
    assert set(slurm.reasons()) == {"gpu00", "gpu04"}
    assert slurm.reason("gpu04") == \
        f"ibherald: Switch leaf1-1 is down (switch.down, {fabric.topology.port_guid('leaf1-1')})"
    fabric.plug("gpu00-0")
    fabric.plug("leaf1-1")
    slurm.await_said("undrained gpu04")
    assert set(slurm.reasons()) == {"gpu00"}

    # What cannot be seen changes nothing, in either direction.
    stop(handler)
    fabric.sim.do('Unlink "sm0"', 'Unlink "sm1"')
    for engine in engines:
        engine.await_status(lambda s: s["view_lost"])
    slurm.start_handler("--grace", "0", "--resume-after", "0")
    engines[0].await_time(1)
    for engine in engines:
        engine.stop()
    slurm.await_said("no server answers")
    assert set(slurm.reasons()) == {"gpu00"}


def test_dry_run_and_the_state_of_the_released_handler(fabric):
    slurm, _ = start(fabric)
    guid, state = fabric.topology.port_guid("gpu01-0"), fabric.folder / "own.json"
    stored = json.dumps({"v": 1, "owners": {guid: "gpu01", "0x00000000000000aa": "gone"},
                         "failed": {"gpu01": [guid]}})
    state.write_text(stored)
    slurm.control("update", "NodeName=gpu01", "State=DRAIN",
                  f"Reason=ibherald: link_down, port {guid} on leaf0-0 port 2")
    handler = slurm.start_handler("--dry-run")
    slurm.await_said("dry run: would have undrained gpu01")
    power(fabric, False, "gpu04", "gpu05", "gpu06")
    slurm.await_said("as 2 of 8 nodes (25%) is the limit")
    assert slurm.said().count("would have drained") == 2
    assert set(slurm.reasons()) == {"gpu01"} and state.read_text() == stored

    stop(handler)
    handler = slurm.start_handler()
    until(lambda: len(slurm.reasons()) == 2 and "gpu01" not in slurm.reasons())
    stop(handler)
    assert json.loads(stored)["owners"].items() <= json.loads(state.read_text())["owners"].items()
    state.write_text(stored[:20])
    done = subprocess.run(slurm.handler, env=slurm.env, capture_output=True, text=True, timeout=10)
    assert "own.json cannot be read" in done.stderr and state.read_text() == stored[:20]


def test_it_loads_on_the_python_of_rhel_8():
    python = ROOT / "build/programs/conda/python=3.6/bin/python3.6"
    assert "--max-percent" in subprocess.check_output(
        [python, ROOT / "contrib/slurm/ibherald-slurm", "--help"], text=True,
        env=environment(PATH=f"{PREFIX}/bin"))


def planned(engine):
    return {port["host"] for port in engine.get("/v1/ports")["ports"] if "silence" in port}


def test_slurms_work_is_planned_work_on_every_engine(fabric):
    chat = Chat()
    slurm, engines = start(fabric, POWER_SAVING, chat.conf)
    engines[0].cli("silence", "sm1", "--for", "1h")
    slurm.control("update", "NodeName=gpu00", "State=POWER_DOWN")
    power(fabric, False, "gpu00")
    helpers = [fabric.daemon(*slurm.handler, "--silence", "--silence-for", "6",
                             env={**slurm.env, "IBHERALD_SERVER": engine.address})
               for engine in engines]
    slurm.await_said("silenced gpu00", 2)

    # These four are faults, whatever Slurm does to their nodes next.
    slurm.control("update", "NodeName=gpu05", "State=DOWN", "Reason=no power")
    slurm.control("update", "NodeName=gpu06", "State=DRAIN", "Reason=ibherald: a fault")
    fabric.pull("gpu04-1")
    power(fabric, False, "gpu05", "gpu06", "gpu07")
    until(lambda: all(e.status()["ports"]["down"] == 4 * RAILS + 1 for e in engines))
    slurm.control("update", "NodeName=gpu01", "State=POWER_DOWN")
    slurm.await_said("silenced gpu[00-01]", 2)
    slurm.control("update", "NodeName=gpu[04-07]", "State=POWER_DOWN")
    slurm.control("reboot", "gpu02")
    slurm.control("create", "reservation", "Reservation=work", "Nodes=gpu03", "Flags=MAINT",
                  "StartTime=now", "Duration=60", "Users=root")
    until(lambda: "MAINT" in slurm.control("show", "node", "gpu03"), "the reservation")
    power(fabric, False, "gpu01", "gpu02", "gpu03")
    asleep = {"gpu00", "gpu01", "gpu02", "gpu03"}
    until(lambda: [planned(engine) for engine in engines] == [asleep | {"sm1"}, asleep])
    until(lambda: engines[0].get("/v1/incidents")["summary"]["headline"] == "3 hosts are down")

    # A silence is renewed, and goes on until the node's links are back.
    slurm.control("delete", "Reservation=work")
    first = {silence["id"] for silence in engines[1].get("/v1/silences")["silences"]}
    until(lambda: not first & {s["id"] for s in engines[1].get("/v1/silences")["silences"]})
    assert planned(engines[1]) == asleep
    while not chat.queue.empty():
        assert not re.search(r"gpu\[?0[0-3]", chat.message())
    power(fabric, True, "gpu03")
    until(lambda: planned(engines[1]) == asleep - {"gpu03"})

    stop(helpers[0])
    until(lambda: planned(engines[0]) == {"sm1"})


def test_slurmctld_takes_the_topology(build):
    t = rail_fabric(2, 4, RAILS, 1)
    for name in "leaf0-0", "leaf1-0":
        t.nodes[name].description = "a#b Nodes=$(c) [1-2],\\"
    for n in 1, 2:
        t.host(f"oss{n}", "store0", f"oss{n}-ib mlx5_0")
    fabric = build(t)
    sm = fabric.manager("sm0").start()
    (fabric.folder / "topology.conf").write_text(sm.cli("topology", "--format=slurm").stdout)
    slurm = Slurm(fabric, sm, nodes=range(9), name="gpu", conf="TopologyPlugin=topology/tree\n")
    assert "Nodes=gpu[04-07]\n" in slurm.control("show", "topology")
    recipe = re.search(r"```sh\n(ibherald topology.*?)```", (ROOT / "docs/slurm.md").read_text(),
                       re.S)[1].replace("/etc/slurm", str(fabric.folder))
    subprocess.run(["sh", "-ec", recipe], env=slurm.env, check=True)
    slurm.restart()
    shown = re.findall(r"Level=(\d).* Nodes=(\S+)", slurm.control("show", "topology"))
    assert shown == [("0", "gpu[00-03]"), ("0", "gpu[04-07]"), ("1", "gpu[00-07]"),
                     ("0", "gpu08"), ("2", "gpu[00-08]")]
