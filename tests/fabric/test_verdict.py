"""What the Slurm handler and the Kubernetes controller make of a server's faults."""
import pytest
from harness import FAST_COUNTERS, FAST_PROBES, PREFIX, environment, until
from ibherald_scheduler.binding import Binder
from ibherald_scheduler.fabric import Fabric
from ibherald_scheduler.verdict import judge
from simulation.topology import rail_fabric
from test_check import set_rate


@pytest.fixture
def fabric(build):
    return build(rail_fabric(2, 2, 3, 0))


def start(fabric, monkeypatch):
    sm = fabric.manager("sm0", conf=FAST_PROBES + FAST_COUNTERS).start()
    sm.await_status(lambda s: s["inspected"])
    for name, value in environment(IBHERALD_SERVER=sm.address).items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("PATH", f"{PREFIX}/bin", prepend=":")
    return sm


@pytest.fixture
def sm(fabric, monkeypatch):
    return start(fabric, monkeypatch)


def guids(fabric, host):
    return [fabric.topology.port_guid(f"{host}-{rail}") for rail in range(3)]


def keys(fabric, host):
    return [problem.key for problem in judge(Fabric(), guids(fabric, host)).problems]


@pytest.mark.parametrize("change, is_well", [
    ({"type": "check.congestion"}, True), ({"type": "check.lasting_congestion"}, True),
    ({"type": "check.discards"}, True), ({"severity": "note"}, True),
    ({"type": "check.plan"}, False)])
def test_only_the_listed_faults_count(fabric, sm, change, is_well):
    fabric.saturate("leaf0-1", 1)
    until(lambda: keys(fabric, "gpu00") == [f"link.errors, {guids(fabric, 'gpu00')[1]}"])
    look = Fabric()
    for fault in look.faults[guids(fabric, "gpu00")[1]]:
        fault.update(change)
    verdict = judge(look, guids(fabric, "gpu00"))
    assert (verdict.problems, verdict.is_well) == ([], is_well)


def test_saturated_counter_counts_after_a_restart_too(fabric, sm):
    fabric.saturate("leaf0-1", 1)
    until(lambda: keys(fabric, "gpu00"))
    sm.stop()
    sm.start()
    until(lambda: sm.status()["inspected"] and sm.link("leaf0-1:1")["saturated"])
    assert keys(fabric, "gpu00")


def test_faults_from_before_the_first_day(build, monkeypatch):
    t = rail_fabric(4, 4, 3, 0)
    set_rate(t, "gpu06-0", "1xEDR")
    set_rate(t, "leaf3-1", "4xQDR")
    fabric = build(t)
    fabric.pull("gpu01-2")
    fabric.crash(*(f"gpu05-{rail}" for rail in range(3)))
    start(fabric, monkeypatch)
    look, bindings = Fabric(), {}
    Binder("").learn(look, {f"gpu{n:02}": "" for n in range(16)}, bindings)
    found = {node: [(problem.type, problem.is_of_switch) for problem in judge(look, own).problems]
             for node, own in bindings.items() if not judge(look, own).is_well}
    assert found == {"gpu01": [("check.missing_rail", False)],
                     "gpu05": [("check.no_kernel", False)], "gpu06": [("check.slow_link", False)],
                     **{f"gpu{n}": [("check.slow_link", True)] for n in range(12, 16)}}


def test_links_that_return_late_are_still_the_one_incident(fabric, sm):
    fabric.pull("leaf0-1")
    fabric.sim.do(*(f'Unlink "gpu03-{rail}"' for rail in range(3)))
    incidents = [[f"switch.down, {fabric.topology.port_guid('leaf0-1')}"],
                 [f"host.down, {guids(fabric, 'gpu03')[0]}"]]
    until(lambda: [keys(fabric, "gpu00"), keys(fabric, "gpu03")] == incidents)
    fabric.plug("leaf0-1", 3)
    fabric.plug("gpu03-0")
    until(lambda: {f["type"] for f in sm.get("/v1/faults")["faults"]} <= {"port.down", "link.down"})
    assert [keys(fabric, "gpu00"), keys(fabric, "gpu03")] == incidents


def test_port_that_one_server_still_has_as_up_is_not_well(fabric, sm):
    before = Fabric()
    assert judge(before, guids(fabric, "gpu01")).is_well
    fabric.pull("gpu01-2")
    until(lambda: keys(fabric, "gpu01"))
    before.faults = Fabric().faults
    assert judge(before, guids(fabric, "gpu01")).unseen


def test_host_that_arrives_brings_its_rails_one_by_one(fabric, sm):
    look, binder, bindings = Fabric(), Binder(""), {}
    names, ports = {"gpu01.example.org": "gpu01"}, look.ports
    for count in range(4):
        look.ports = {guid: ports[guid] for guid in guids(fabric, "gpu01")[:count]}
        binder.learn(look, names, bindings)
    assert bindings == {"gpu01.example.org": guids(fabric, "gpu01")}
