"""The Python package. Each script runs in a process of its own, on the plain library."""
import subprocess
import sys
import textwrap

import pytest
from harness import FAST_PROBES, PATIENCE, ROOT, environment, ibherald

PLACES = {"PYTHONPATH": str(ROOT / "client/python"), "PYTHONDONTWRITEBYTECODE": "1",
          "LD_LIBRARY_PATH": str(ROOT / "build/plain/prefix/lib")}
WAYS = {
    "iterate": """
        for event in ibherald.Watcher(["node05"]):
            print(event.peer, event.state)""",
    "fileno": """
        watcher = ibherald.Watcher("node05")
        while select.select([watcher], [], []):
            if event := watcher.next(0):
                print(event.peer, watcher.state("node05"))""",
    "asyncio": """
        async def main():
            async for event in ibherald.Watcher("node05"):
                print(event.peer, event.state)
        asyncio.run(main())""",
    "callback": """
        ibherald.Watcher("node05", callback=lambda event: print(event.peer, event.state) or 1 / 0)
        sys.stdin.read()""",
}


def python(script):
    return [sys.executable, "-u", "-c", "import asyncio, errno, os, select, sys, threading\n"
            "import ibherald, pytest\n" + textwrap.dedent(script)]


@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_wait(fabric, sm, way):
    program = fabric.run(*python(WAYS[way]), IBHERALD_SERVER=sm.address, **PLACES)
    assert program.queue.get(timeout=PATIENCE) == b"node05 up\n"
    fabric.pull("node05")
    assert program.queue.get(timeout=PATIENCE) == b"node05 down\n"


def test_fields_errors_closing_and_fork(fabric, sm):
    fabric.pull("node05")
    [down] = sm.events.take(1)
    subprocess.run(python(f"""
        descriptors = os.listdir("/proc/self/fd")
        watcher = ibherald.Watcher("node05", ["{sm.address}"])
        event = watcher.next()
        assert (event.kind, event.state, event.reason) == (ibherald.Kind.PEER, "down", "link_down")
        assert event.detail == {down["text"]!r} and event.downs == watcher.downs("node05") == 1
        assert event.time.isoformat().startswith("{down["time"][:19]}")
        assert watcher.next(0.05) is None
        pytest.raises(ValueError, watcher.watch, "not a host!")
        pytest.raises(KeyError, watcher.unwatch, "node06")
        pytest.raises(FileNotFoundError, ibherald.Watcher, token_file="/none")
        if os.fork() == 0:
            pytest.raises(ChildProcessError, watcher.watch, "node06")
            watcher.close()
            os._exit(0)
        assert os.wait()[1] == 0
        threading.Timer(0.05, watcher.watch, ["node06"]).start()
        assert watcher.next().peer == "node06"
        threading.Timer(0.05, watcher.close).start()
        assert list(watcher) == []
        pytest.raises(ValueError, watcher.fileno)

        async def wait_twice(watcher):
            assert (await watcher.next_async()).error == errno.EHOSTUNREACH
            with pytest.raises(asyncio.TimeoutError):
                await asyncio.wait_for(watcher.next_async(), 0.05)
            asyncio.get_event_loop().call_later(0.05, watcher.close)
            assert await watcher.next_async() is None
        asyncio.run(wait_twice(ibherald.Watcher(servers="{sm.ip}:7")))
        import gc; gc.collect()
        assert os.listdir("/proc/self/fd") == descriptors
        """), env=environment(**PLACES), check=True, timeout=PATIENCE)


def test_example_aborts_its_worker(fabric):
    sm = fabric.manager(conf=FAST_PROBES).start()
    sm.await_hosts()
    program = fabric.run(ROOT / "contrib/examples/abort-worker.py", "node[04-07]",
                         IBHERALD_SERVER=sm.address, **PLACES)
    assert program.queue.get(timeout=PATIENCE) == b"waiting\n"
    fabric.crash("node05")
    assert program.queue.get(timeout=PATIENCE) == b"aborted\n"
    assert program.process.wait(PATIENCE) == 75


def test_version_is_the_projects():
    assert ibherald("--version").stdout == "ibherald " + (ROOT / "VERSION").read_text()
    assert (ROOT / "client/python/VERSION").samefile(ROOT / "VERSION")
