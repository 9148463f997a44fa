"""The controller, against a real API server and under the RBAC of its chart."""
import pytest
from harness import FAST_COUNTERS, FAST_PROBES, ROOT, until
from kube import NAMESPACE, Kubernetes
from simulation.simulator import stop
from simulation.topology import rail_fabric

pytestmark = pytest.mark.slow

NODES = [f"gpu{n:02}" for n in range(8)]
QUICK = ["taint.effect=NoSchedule", "taint.graceSeconds=0", "taint.resumeAfterSeconds=1"]
SPEC = ("PATCH", "/api/v1/nodes/gpu00", {"spec": {"unschedulable": True}})


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    cluster = Kubernetes(tmp_path_factory.mktemp("kubernetes"))
    yield cluster
    cluster.close()


@pytest.fixture
def kube(cluster):
    cluster.reset(NODES)
    return cluster


@pytest.fixture
def fabric(build):
    t = rail_fabric(2, 4, 3, 1)
    t.host("liar", description="gpu05 mlx5_9")
    return build(t)


@pytest.fixture
def sm(fabric):
    return fabric.manager("sm0", conf=FAST_PROBES + FAST_COUNTERS).start()


def test_condition_events_and_labels(fabric, sm, kube):
    kube.request("POST", "/api/v1/nodes", {"metadata": {"name": "plain"}})
    ready = {"type": "Ready", "status": "True"}
    kube.request("PATCH", "/api/v1/nodes/gpu01/status", {"status": {"conditions": [ready]}})
    kube.install([sm.address], "labels.leaf=example.org/block", "labels.core=")
    kube.run_controller(fabric)
    unseen = {"plain": "CannotSee"}
    kube.await_reasons(unseen)
    labels = {name: node["metadata"].get("labels") for name, node in kube.nodes().items()}
    assert labels == {"plain": None, **{name: {
        "example.org/block": f"leaf{n // 4}-0", "ibherald/spine": "spine0"}
        for n, name in enumerate(NODES)}}

    fabric.sim.do('Link "liar"[1] "leaf0-0"[8]')
    kube.await_said("on leaf0-0 port 8 also calls itself gpu05")
    fabric.pull("liar")
    fabric.pull("gpu01-2")
    fabric.saturate("leaf0-1", 3)
    faults = {**unseen, "gpu01": "PortDown", "gpu02": "LinkErrors"}
    kube.await_reasons(faults)
    lost = "gpu01 has lost mlx5_2 (1 of 4): no link to leaf0-2 port 2"
    assert (kube.conditions()["gpu01"]["status"], kube.conditions()["gpu01"]["message"]) == (
        "True", lost)
    assert kube.conditions()["plain"]["status"] == "Unknown"
    fabric.pull("leaf1-0")
    kube.await_reasons({**faults, **dict.fromkeys(NODES[4:], "SwitchDown")})
    fabric.plug("leaf1-0")
    fabric.plug("gpu01-2")
    kube.await_reasons({**unseen, "gpu02": "LinkErrors"})
    assert kube.events("gpu01") == [("PortDown", lost),
                                    ("FaultEnded", "gpu01 has no InfiniBand fault any more")]
    for name in NODES[4:]:
        assert kube.events(name)[:-1] == [("SwitchDown", "Switch leaf1-0 is down")]
    nodes = kube.nodes()
    assert {name: node["metadata"].get("labels") for name, node in nodes.items()} == labels
    assert "Ready" in [each["type"] for each in nodes["gpu01"]["status"]["conditions"]]
    assert not kube.tainted() and "refuses" not in kube.log.read_text()

    fabric.plug("liar")
    until(lambda: sm.entry("liar")["state"] == "up")
    kube.request("PATCH", "/api/v1/nodes/gpu05",
                 {"metadata": {"annotations": {"ibherald/ports": None}}})
    until(lambda: fabric.topology.port_guid("liar") in str(kube.nodes()["gpu05"]["metadata"]))


def test_taints_through_restarts_of_each_side(fabric, sm, kube):
    theirs = {"key": "example.org/theirs", "effect": "NoSchedule"}
    kube.request("PATCH", "/api/v1/nodes/gpu01", {"spec": {"taints": [theirs]}})
    kube.request("PATCH", "/api/v1/nodes/gpu03", {"spec": {"taints": [
        {"key": "ibherald/fault", "value": "by-hand", "effect": "NoSchedule"}]}})
    kube.install([sm.address], *QUICK)
    controller = kube.run_controller(fabric)
    kube.await_reasons({})
    fabric.pull("gpu01-0")
    until(lambda: "gpu01" in kube.tainted())
    fabric.pull("leaf1-1")
    kube.await_said("gpu07 is down and stays in service, as 2 of 8 nodes (25%) is the limit")
    tainted = {"gpu01": "PortDown", "gpu03": "by-hand", "gpu04": "SwitchDown"}
    faults = {"gpu01": "PortDown", **dict.fromkeys(NODES[4:], "SwitchDown")}
    kube.await_reasons(faults)
    assert kube.tainted() == tainted

    # The ports stay bound, and the limit holds, with nothing but the nodes to tell of them.
    began = kube.conditions()["gpu01"]["lastTransitionTime"]
    stop(controller)
    fabric.sim.do('Link "liar"[1] "leaf0-0"[8]')
    kube.log.write_text("")
    kube.run_controller(fabric)
    kube.await_said("also calls itself gpu05")
    kube.await_said("is the limit")
    assert kube.conditions()["gpu01"]["lastTransitionTime"] == began

    sm.stop()
    kube.await_reasons(dict.fromkeys(NODES, "CannotSee"))
    assert kube.tainted() == tainted
    sm.start()
    kube.await_reasons(faults)

    kube.kill()
    fabric.plug("leaf1-1")
    fabric.plug("gpu01-0")
    fabric.crash(*(f"gpu02-{n}" for n in range(4)))
    kube.start()
    kube.await_reasons({"gpu02": "HostDown"})
    until(lambda: kube.tainted() == {"gpu02": "HostDown", "gpu03": "by-hand"})
    assert theirs in kube.nodes()["gpu01"]["spec"]["taints"]
    until(lambda: sorted(reason for reason, _ in kube.events("gpu01")) == [
        "FaultEnded", "PortDown", "Tainted", "Untainted"])


def test_chart_gives_no_more_than_it_needs(fabric, sm, kube):
    kube.install([sm.address], "secret.name=access,secret.token=token,secret.ca=ca.pem")
    assert {each["name"]: each["value"] for each in kube.pod["spec"]["containers"][0]["env"]} == {
        "IBHERALD_SERVER": sm.address, "IBHERALD_TOKEN_FILE": "/etc/ibherald/token",
        "IBHERALD_CA_FILE": "/etc/ibherald/ca.pem"}
    # The namespace admits only pods that meet the restricted standard.
    kube.request("POST", f"/api/v1{NAMESPACE}/pods?dryRun=All",
                 {"metadata": {"name": "a"}, "spec": kube.pod["spec"]})
    until(lambda: kube.may("GET", "/api/v1/nodes") and not kube.may(*SPEC))
    for forbidden in [("DELETE", "/api/v1/nodes/gpu00"), ("GET", f"/api/v1{NAMESPACE}/secrets"),
                      ("GET", "/api/v1/pods"),
                      ("POST", f"/api/v1{NAMESPACE}/events", {"count": 1})]:
        assert not kube.may(*forbidden)

    kube.install([sm.address], *QUICK, "dryRun=true")
    before = kube.nodes()
    kube.run_controller(fabric)
    kube.await_said("dry run: would have given gpu01 the condition False")
    fabric.pull("gpu01-0")
    kube.await_said("dry run: would have posted Tainted for gpu01")
    assert kube.nodes() == before and "refuses" not in kube.log.read_text()
    assert not kube.may(*SPEC)

    chart = "contrib/kubernetes/chart"
    assert "set image.repository" in kube.helm("template", chart).stderr
    assert "effect" in kube.helm("template", chart, "--set", "taint.effect=yes").stderr
    version = (ROOT / "VERSION").read_text()
    assert f"\nversion: {version}" in kube.helm("show", "chart", chart).stdout
