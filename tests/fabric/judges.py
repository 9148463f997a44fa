"""Fabrics of several shapes, and what ibtracert and ibdmchk say of their routes."""
import itertools
import re
import subprocess

from simulation.simulator import program
from simulation.topology import Topology

# With this OpenSM writes the two files that ibdmchk reads.
DUMPS = ["log_flags 0x43"]


def torus(*sizes, hosts=2):
    """With one size it is a ring. The switches are sw0, sw1 and so on, with nodeNN on each."""
    t = Topology()
    places = list(itertools.product(*map(range, sizes)))
    for n in range(len(places)):
        t.switch(f"sw{n}", hosts + 2 * len(sizes) + 1)
        for k in range(hosts):
            t.host(f"node{n * hosts + k:02}", f"sw{n}")
    for n, place in enumerate(places):
        for axis, size in enumerate(sizes):
            beyond = tuple((at + (i == axis)) % size for i, at in enumerate(place))
            t.cable(f"sw{n}", f"sw{places.index(beyond)}")
    return t


def directed_route(topology, start, goal):
    routes = {start: "0"}
    for name in (queue := [start]):
        for num, (far, _, _) in topology.nodes[name].cables.items():
            if far not in routes and (name == start or topology.nodes[name].kind == "Switch"):
                routes[far] = f"{routes[name]},{num}"
                queue.append(far)
    return routes[goal]


def ibtracert(fabric, node, source, destination):
    """The switches between two LIDs as (GUID, in, out), or None if it does not get there."""
    try:
        shown = fabric.sim.tool(node, "ibtracert", str(source), str(destination))
    except subprocess.CalledProcessError:
        return None
    steps = re.findall(r"^\[(\d+)\] -> \w+ port \{(0x\w+)\}\[(\d+)\]", shown, re.M)
    return [(int(guid, 16), int(into), int(out))
            for (_, guid, into), (out, _, _) in zip(steps, steps[1:])]


def set_dumped_entry(folder, guid, lid, port):
    """Makes the same change in OpenSM's dump as in the switch."""
    file = folder / "opensm.fdbs"
    text, count = re.subn(rf"(Switch 0x{guid:016x}\n(?:.*\n)*?0x{lid:04X} : )\d+",
                          rf"\g<1>{port:03}", file.read_text(), count=1)
    assert count == 1
    file.write_text(text)


def renumber(folder, offset):
    """Copies the dumps with one LID for each port, as ibdmchk takes no gaps between LIDs."""
    subnet, tables = ((folder / name).read_text() for name in ("opensm-subnet.lst", "opensm.fdbs"))
    kinds = {int(lid, 16): kind for kind, lid in re.findall(r"\{ (SW|CA)\S* .*? LID:(\w+)", subnet)}
    ranks = {lid: rank for rank, lid in enumerate(sorted(kinds), 1)}
    taken = {lid + offset * (kind == "CA"): ranks[lid] for lid, kind in kinds.items()}
    (folder / "judged.lst").write_text(
        re.sub(r"LID:(\w+)", lambda m: f"LID:{ranks[int(m[1], 16)]:04X}", subnet))
    (folder / "judged.fdbs").write_text(re.sub(
        r"^0x(\w{4})( : .*\n)", flags=re.M, string=tables,
        repl=lambda m: f"0x{taken[lid]:04X}{m[2]}" if (lid := int(m[1], 16)) in taken else ""))
    (folder / "judged.mcfdbs").touch()


def run_ibdmchk(folder):
    # Debian's build may crash as it exits, after its last line.
    shown = subprocess.run(["stdbuf", "-oL", program("ibdmchk"), "-s", "judged.lst", "-f",
                            "judged.fdbs", "-m", "judged.mcfdbs"], cwd=folder, text=True,
                           stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900).stdout
    assert "CA to CA" in shown, shown[-2000:]
    return shown


def ibdmchk(folder, lmc=0):
    """The ports that some host cannot reach, and whether there is a credit loop."""
    shown = ""
    for offset in range(1 << lmc):
        renumber(folder, offset)
        shown += run_ibdmchk(folder)
    return (set(re.findall(r"-E- Fail to find a path from:\S+ to:(\S+)", shown)),
            "-E- credit loops in routing" in shown)
