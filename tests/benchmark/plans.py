"""The memory that verify takes for a large plan, of which the fabric has next to nothing."""
import subprocess
import tempfile
from pathlib import Path

from harness import PREFIX, Fabric, environment
from simulation.topology import fat_tree

MIB = 1 << 20


def topology():
    return fat_tree(10500, 32, 0).text()


def table(form, count):
    return "StartDevice,StartPort,EndDevice,EndPort\n" + "".join(
        form.format(n // 8, n % 8, n // 32, n % 32 + 1, n) for n in range(count))


def plans(report):
    with tempfile.TemporaryDirectory() as folder:
        fabric, plan = Fabric(Path(folder), fat_tree(4, 4, 2)), Path(folder) / "plan"
        try:
            sm = fabric.manager().start()
            for name, make in [
                ("ibnetdiscover's output", topology),
                ("an NDT file", lambda: table(
                    "gpu{0:07},gpu{0:07} mlx5_{1},hall1-rack-leaf{2:07},Port {3}\n", 1000000)),
                ("a terse table", lambda: table("node{4:07},,leaf{2:05},{3}\n", 1000000)),
            ]:
                size = plan.write_text(make())
                done = subprocess.run(["/usr/bin/time", "-f", "%M", PREFIX / "bin/ibherald",
                                       "verify", "--json", "--server", sm.address, plan],
                                      env=environment(), stdout=subprocess.DEVNULL,
                                      stderr=subprocess.PIPE)
                assert done.returncode == 1, done.stderr
                peak = int(done.stderr.split()[-1]) * 1024
                report.fact(f"Memory of verify for {size / MIB:.0f} MiB of {name}; against its "
                            "limit", f"{peak / MIB:.0f} MiB", f"{4 * size / MIB:.0f} MiB")
        finally:
            fabric.close()
