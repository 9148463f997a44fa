import pytest
from harness import Fabric
from simulation.topology import fat_tree


@pytest.fixture
def build(tmp_path):
    """Starts a simulator on a topology, and takes everything down afterwards."""
    fabrics = []

    def start(topology):
        folder = tmp_path / f"fabric{len(fabrics)}"
        folder.mkdir()
        fabrics.append(Fabric(folder, topology))
        return fabrics[-1]

    yield start
    for fabric in fabrics:
        fabric.close()


@pytest.fixture
def fabric(build):
    """Four leaves with node00 to node15 on ports 1 to 4, spines on 5 and 6, and 7 and 8 free."""
    return build(fat_tree(4, 4, 2, spare=2))


@pytest.fixture
def sm(fabric):
    """The master, on node00."""
    return fabric.manager().start()


def pytest_terminal_summary(terminalreporter):
    """The line that tests/run adds up."""
    stats = terminalreporter.stats
    failed = sum(len(stats.get(kind, [])) for kind in ("failed", "error", "skipped"))
    terminalreporter.write_line(f"fabric tests: {len(stats.get('passed', []))} ok, {failed} not ok")
