"""ibherald topology. That Slurm takes its file is in test_slurm.py."""
import json

import pytest
from harness import ibherald, loopback, until
from simulation.topology import Topology, fat_tree, rail_fabric


def lines(sm, *hosts):
    text = sm.cli("topology", "--format", "slurm", *hosts).stdout
    return [line.removeprefix("SwitchName=") for line in text.splitlines() if line[0] != "#"]


@pytest.mark.parametrize("rails, storage", [(8, 2), (2, 0), (1, 2)])
def test_hosts_that_share_their_leaves_are_one_switch_whatever_is_down(build, rails, storage):
    t = rail_fabric(2, 4, rails, storage)
    t.host("oss1", "store0" if storage else "edge1")
    fabric = build(t)
    fabric.pull("gpu01-0" if rails > 1 else "gpu01-1")
    sm = fabric.manager("sm0").start()
    wanted = ["leaf0-0 Nodes=gpu[00-03]", "leaf1-0 Nodes=gpu[04-07]",
              "spine0 Switches=leaf0-0,leaf1-0"]
    assert lines(sm, "gpu[00-07]") == wanted
    whole = lines(sm)
    assert set(wanted[:2]) < set(whole) and sum("oss1" in line for line in whole) == 1
    for name in "gpu02-0", "leaf1-0", "spine0":
        fabric.pull(name)
    sm.await_status(lambda s: s["switches"]["down"] == 2)
    sm.stop()
    sm.start()
    assert lines(sm) == whole


def test_three_tiers_with_a_host_on_a_spine(build):
    t = Topology()
    t.switch("core", 8)
    for pod in "ab":
        t.switch(f"spine-{pod}", 8)
        t.cable(f"spine-{pod}", "core")
        for n in range(2):
            t.switch(f"leaf-{pod}{n}", 8)
            t.cable(f"leaf-{pod}{n}", f"spine-{pod}")
            for k in range(3):
                t.host(f"{pod}{n}{k}", f"leaf-{pod}{n}")
    t.host("ufm", "spine-a")
    assert lines(build(t).manager("ufm").start()) == [
        "leaf-a0 Nodes=a[00-02]", "leaf-a1 Nodes=a[10-12]", "leaf-b0 Nodes=b[00-02]",
        "leaf-b1 Nodes=b[10-12]", "spine-a Nodes=ufm",
        "spine-a_2 Switches=leaf-a[0-1],spine-a", "spine-b Switches=leaf-b[0-1]",
        "core Switches=spine-a_2,spine-b"]


def test_names_are_spelt_as_slurm_has_them(build):
    t = fat_tree(2, 1, 1, spare=3)
    t.host("long", "leaf0", "GPU7.example.org mlx5_0")
    t.host("nameless", "leaf1", "MT4123 ConnectX6   Mellanox Technologies")
    sm = build(t).manager().start()
    assert lines(sm)[:2] == ["leaf0 Nodes=GPU7,node00", "leaf1 Nodes=node01"]
    assert lines(sm, "gpu7,node01.site", "new[1-2]", "gpu7") == [
        "leaf0 Nodes=gpu7", "leaf1 Nodes=node01.site", "spine0 Switches=leaf[0-1]",
        "not_on_fabric Nodes=new[1-2]", "all_nodes Switches=spine0,not_on_fabric"]
    assert "none of those" in sm.cli("topology", "--format=slurm", "new1", status=1).stderr
    assert "not a host name" in sm.cli("topology", "--format=slurm", "a b", status=2).stderr
    for wrong in [], ["--format=yaml"], ["--format=slurm", "--json"]:
        assert "--format slurm" in sm.cli("topology", *wrong, status=2).stderr


def test_what_may_be_incomplete_fails(fabric, sm):
    done = ibherald("topology", "--json", "-s", f"{sm.address},{loopback()}", status=1)
    assert not json.loads(done.stdout)["complete"]
    fabric.pull("node00")
    until(lambda: sm.cli("topology", "--format=slurm", status=None).returncode == 1)
