"""ibherald verify: the fabric against a table of cables, or saved output of ibnetdiscover."""
import json
import re

import pytest
from harness import ibherald, loopback, until
from simulation.topology import Topology, fat_tree

HOSTS = [(f"node{n:02}", f"leaf{n // 4}", n % 4 + 1) for n in range(16)]


@pytest.fixture
def write(tmp_path):
    def write_plan(text):
        (tmp_path / "plan").write_text(text)
        return tmp_path / "plan"

    return write_plan


def rows(form):
    return "".join(form.format(*host) + "\n" for host in HOSTS)


def findings(sm, plan, status):
    answer = json.loads(sm.cli("verify", "--json", plan, status=status).stdout)
    return [f"{f['kind']}: {f['text']}" for f in answer["findings"]]


def test_verify_lists_each_difference(build, tmp_path):
    t = fat_tree(4, 4, 2, spare=2)
    t.host("spare", "leaf0")
    t.host("stranger")
    fabric = build(t)
    fabric.pull("spare")
    sm = fabric.manager(opensm=["force_link_width 0"]).start()
    plan = tmp_path / "plan"
    plan.write_text(fabric.sim.tool("node00", "ibnetdiscover"))
    assert not findings(sm, plan, 0)
    fabric.sim.do('Unlink "node06"', 'Link "spare"[1] "leaf1"[3]')
    sm.events.through("port.up spare")
    until(lambda: sm.link("leaf1:3")["state"] == "up")
    [note] = findings(sm, plan, 0)
    assert note.startswith("replaced: spare mlx5_0") and "node06" in note
    fabric.sim.tool("node00", "ibportstate", "-D", "0,1", "2", "width", "1")
    fabric.sim.do('Unlink "leaf2"[5]', 'Unlink "node05"', 'Link "node05"[1] "leaf3"[7]',
                  'Link "stranger"[1] "leaf3"[8]')
    sm.sweep()
    until(lambda: len(findings(sm, plan, 1)) == 5)
    missing, miswired, unexpected, slower, _ = findings(sm, plan, 1)
    assert missing.startswith("missing: ") and "leaf2 port 5" in missing
    assert miswired == ("miswired: node05 mlx5_0 port 1 is cabled to leaf3 port 7, "
                        "and should be to leaf1 port 2")
    assert unexpected == "unexpected: leaf3 port 8 to stranger mlx5_0 port 1"
    assert "node01" in slower and slower.endswith("is 1x EDR, and should be 4x EDR")


def test_plan_is_read_as_people_keep_it(fabric, sm, tmp_path):
    plain = fabric.sim.tool("node00", "ibnetdiscover")
    grouped = fabric.sim.tool("node00", "ibnetdiscover", "-g")
    pasted = ("[root@sm ~]# ibnetdiscover\nibwarn: [77] mad_rpc: failed\n"
              + "".join(f"  \x1b[0m{line.expandtabs()} \r\n" for line in plain.splitlines())
              + "[root@sm ~]# ")
    chassis = "Chassis 1 (guid 0x8f10400412b1e)\nHostname: core\n\n# Spine Nodes\n" + re.sub(
        r'(?m)^(\[\d+\])(\t"S-\w+"\[\d+\])', r"\1[ext 7]\2[ext 9]", plain)
    cables = {name: node.cables for name, node in Topology.parse(plain.encode()).nodes.items()}
    assert sum(map(len, cables.values())) == 48
    for data in [text.encode() for text in (grouped, pasted, chassis, "\ufeff" + plain,
                                            plain.replace("\t", ""))]:
        (tmp_path / "plan").write_bytes(data)
        assert "as in the file: 24 cables" in sm.cli("verify", tmp_path / "plan").stdout
        assert {name: node.cables for name, node in Topology.parse(data).nodes.items()} == cables
    (tmp_path / "plan").write_bytes(plain.encode("utf-16"))
    assert "save it as UTF-8" in sm.cli("verify", tmp_path / "plan", status=2).stderr
    with pytest.raises(ValueError, match="save it as UTF-8"):
        Topology.parse(plain.encode("utf-16"))
    other = plain.replace('"[1]', '"[7]', 1)
    for text, words in [("", "has no cables"), (plain + other, "two files in one"),
                        (plain[:plain.index('"H-') + 6], "damaged or cut off"),
                        (plain[plain.index("[1]"):], "start of the file is missing")]:
        (tmp_path / "plan").write_text(text)
        assert words in sm.cli("verify", tmp_path / "plan", status=2).stderr


def test_list_of_ports_is_a_plan(fabric, sm, write):
    listed = fabric.sim.tool("node00", "ibnetdiscover", "-p")
    for text in listed, re.sub(" +", " ", listed).replace("\n", "\r\n"):
        assert sm.cli("verify", write(text)).stdout == (
            "the fabric is cabled as in the file: 24 cables\n")
    for text, words in [(listed[:listed.index("' - '")], "damaged or cut off"),
                        (listed + fabric.topology.text(), "two files in one")]:
        assert words in sm.cli("verify", write(text), status=2).stderr
    plan = write(listed.replace("4x EDR", "4x HDR"))
    assert [f.split(":")[0] for f in findings(sm, plan, 1)] == ["slower"] * 24
    fabric.pull("node05")
    until(lambda: sm.link("leaf1:2")["state"] == "down")
    [missing] = findings(sm, write(listed), 1)
    assert missing.startswith("missing: ") and "node05 mlx5_0 port 1" in missing


def test_table_is_read_as_installers_keep_it(build, write):
    t = fat_tree(4, 4, 2)
    t.nodes["leaf3"].description = "MF0;leaf3:MQM9701/U1"
    t.nodes["node07"].description = "node07.example.org mlx5_0"
    sm = build(t).manager().start()
    for text in [
        "Host,Switch,Port\n" + rows("{},{},{}"),
        "HOST\tDEVICE\tSWITCH\tPORT\r" + rows("{}\tmlx5_0\t{}\t{}").upper().replace("\n", "\r"),
        "Switch,Port,Host,Port\n" + rows("{1},IB1/{2},{0}.example.org,1"),
        "Node 1,Port 1,Node 2,Port 2\n" + rows("{} mlx5_0,Port 1,{},Port {}") * 2,
        "From,From port,To,To port\n" + rows("{1},{2}.0,{0},mlx5_0/1"),
        "#StartDevice,StartPort,EndDevice,EndPort,LinkType\n"
        + rows("{0},{0} mlx5_0,{1},Port {2}, Data") + rows("{1},Port {2},{0},{0} mlx5_0, Data"),
        '\ufeffHall 2, row "B"\n\n;Rack;Host name;Switch port;Switch name;Notes\n;;;;;\n'
        + rows(';19" A;{0}\u00a0;{2};"{1}";"long;\nand blue"') + ";;;7;leaf0;spare\nChecked\n",
    ]:
        assert "as in the file: 16 cables" in sm.cli("verify", write(text)).stdout


def test_table_lists_each_difference_with_its_row(build, write):
    t = fat_tree(4, 4, 2, spare=2)
    t.host("stranger", "leaf0")
    fabric = build(t)
    sm = fabric.manager().start()
    fabric.pull("node09")
    until(lambda: sm.link("leaf2:2")["state"] == "down")
    text = ("Host,Switch,Port\n" + rows("{},{},{}").replace("leaf3", "laef3")
            .replace("node04,leaf1,1", "node04,leaf1,2").replace("node05,leaf1,2", "node05,leaf1,1")
            .replace("node02", "node\x1b[2J"))
    assert sm.cli("verify", write(text), status=1).stdout.splitlines() == [
        "not found   node?[2J is not on the fabric (row 4); "
        "leaf0 port 3 is cabled to node02 mlx5_0",
        "not found   laef3 is not on the fabric (rows 14-17)",
        "missing     node09 to leaf2 port 2 (row 11)",
        "miswired    node04 is cabled to leaf1 port 1, and should be to leaf1 port 2 (row 6)",
        "miswired    node05 is cabled to leaf1 port 2, and should be to leaf1 port 1 (row 7)",
        "unexpected  leaf0 port 7 to stranger mlx5_0 port 1",
        "6 differences from the file's 16 cables"]
    answer = json.loads(sm.cli("verify", "--json", write(text), status=1).stdout)
    assert (answer["ok"], answer["cables"]) == (False, 16)
    unknown = answer["findings"][1]
    assert (unknown["kind"], unknown["row"], unknown["port"]["name"]) == (
        "unknown_name", 14, "laef3")


def test_table_may_cover_a_part_of_the_fabric(sm, write):
    uplinks = "Leaf,Leaf port,Spine,Spine port\nleaf1,5,spine0,2\nleaf1,6,spine1,2\n"
    assert not findings(sm, write(uplinks), 0)
    [extra] = findings(sm, write(uplinks + "leaf2,5,spine0,3\n"), 1)
    assert extra.startswith("unexpected: ") and "leaf2 port 6" in extra
    one_rack = "Host,Switch,Port\n" + "".join(rows("{},{},{}").splitlines(True)[4:8])
    assert not findings(sm, write(one_rack + "\n" + uplinks), 0)


def test_directors_split_ports_and_hosts_with_several_adapters(build, write):
    t = fat_tree(1, 4, 0, spare=4)
    for n in range(2):
        t.host(f"gpu-{n}", "leaf0", f"gpu mlx5_{n}")
    t.add("Switch", "S01", 4, "MF0;core:MCS8500/S01/U1")
    for n in 1, 2:
        t.add("Switch", f"U{n}", 4, f"MF0;core:MCS8500/L03/U{n}")
        t.cable("leaf0", f"U{n}")
        t.cable(f"U{n}", "S01")
    t.cable("U1", "U2")
    sm = build(t).manager().start()
    head = "StartDevice,StartPort,EndDevice,EndPort\n"
    assert not findings(sm, write(head + "leaf0,4/1,CORE,Blade 3_Port 1/1\n"
                                  "core,L03/U2/P1,leaf0,1/4/2\n"), 0)
    assert findings(sm, write(head + "leaf0,7,core,1\nleaf0,8,core,Blade 4_Port 2/1\n"), 1) == [
        "unknown_name: core fits 3 switches (row 2); give a blade, a whole name or a GUID",
        "unknown_name: core/L04/U2 is not on the fabric (row 3); "
        "leaf0 port 8 is cabled to MF0;core:MCS8500/L03/U2"]
    head += "".join(f"node0{n},,leaf0,{n + 1}\n" for n in range(4))
    for port in "", "1":
        assert not findings(sm, write(head + f"gpu,{port},leaf0,6\ngpu,{port},leaf0,5\n"), 0)
    assert findings(sm, write(head + "gpu,mlx5_1,leaf0,5\ngpu,mlx5_0,leaf0,6\n"), 1)[0] == (
        "miswired: gpu mlx5_1 is cabled to leaf0 port 6, and should be to leaf0 port 5 (row 6)")
    assert findings(sm, write(head + "cpu,mlx5_0,leaf0,5\ncpu,mlx5_1,leaf0,6\n"), 1) == [
        "unknown_name: cpu is not on the fabric (rows 6-7); leaf0 port 5 is cabled to gpu mlx5_0"]


@pytest.mark.parametrize("text, words", [
    ("Host,Leaf,Port,Spine\n", ':1: the columns "Host", "Leaf" and "Spine" all name a node'),
    ("From,Port,To\n", ':1: the column "Port" may belong to "From" or to "To"'),
    ("Host,Switch,Port\n", ": it has no cables below its headings"),
    ("node1,Port 1,leaf1,Port 2\nnode2,Port 1,leaf1,Port 3\n", ": it has no cables; it must be"),
    ("Host,Switch,Port\n\na,s,02-Jan\n", ':3: "02-Jan" is not a port'),
    ("Host,Switch,Port\na,s,255\n", ':2: "255" is not a port'),
    ("Host,Switch,Port\na,s,\n", ":2: neither a nor s has the number of a port"),
    ("Host,Switch,Port\na,s,3\nb,,4\n", ':3: "4" has no name beside it'),
    ("Host,Switch,Port\na,s,3\nb,S,3\n", ":3: s port 3 has another cable on line 2"),
    ("Host,Switch,Port\na,s,3/1\nb,s,4\n", ":3: s has both split ports and plain numbers"),
    ('Host,Switch,Port\na,s,3,"\nb,s,4\n', ":2: a quote in this row is never closed"),
    ('Host,Switch,Port\na,s,3,"\nb,s,4,"\n', ":2: a quote in this row is closed only in a later"),
    (f"Host,Switch,Port\n{'a' * 96},s,3\n", "is longer than 95 bytes"),
])
def test_unclear_table_is_refused_with_its_line(write, text, words):
    assert words in ibherald("verify", "--server", loopback(), write(text), status=2).stderr
