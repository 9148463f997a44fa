"""Runs ibsim and a real OpenSM on it, in one folder and away from any adapter."""
from __future__ import annotations

import ctypes
import glob
import os
import re
import select
import shutil
import signal
import subprocess
from pathlib import Path
from typing import Any

PROMPT = b"sim> "
PR_SET_PDEATHSIG = 1
LIBC = ctypes.CDLL(None)


class SimulationError(Exception):
    pass


def program(name: str) -> str:
    found = shutil.which(name, path=os.environ.get("PATH", "") + ":/usr/sbin:/sbin")
    if not found:
        raise SimulationError(f"{name} is not installed")
    return found


def preload_library() -> str:
    found = glob.glob("/usr/lib*/*/umad2sim/libumad2sim.so") + \
        glob.glob("/usr/lib*/umad2sim/libumad2sim.so")
    # Without it, OpenSM would manage this host's real fabric.
    if not found:
        raise SimulationError("libumad2sim.so is not installed")
    return found[0]


def launch(argv: list[str], **options: Any) -> subprocess.Popen[bytes]:
    """Starts a process that ends when we do, however we end."""
    return subprocess.Popen(argv, start_new_session=True, **options,
                            preexec_fn=lambda: LIBC.prctl(PR_SET_PDEATHSIG, signal.SIGKILL))


def stop(process: subprocess.Popen[bytes], patience: float = 10) -> None:
    if process.poll() is None:
        process.terminate()
    try:
        process.wait(patience)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()


class Simulator:
    def __init__(self, folder: Path, topology: str) -> None:
        self.folder = folder
        self.socket = f"ibherald-{os.getpid()}-{os.urandom(4).hex()}"
        (folder / "topology").write_bytes(topology.encode(errors="surrogateescape"))
        sizes = [int(n) for n in re.findall(r"^(?:Switch|Ca|Hca|Rt)\s+(\d+)", topology, re.M)]
        limits = ["-N", len(sizes) + 16, "-S", topology.count("Switch") + 16,
                  "-P", sum(sizes) + len(sizes) + 64]
        with open(folder / "ibsim.log", "wb") as log:
            self.process = launch([program("ibsim"), "-s", *map(str, limits), "topology"],
                                  cwd=folder, env={"IBSIM_SOCKNAME": self.socket},
                                  stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log,
                                  bufsize=0)
        self.answers(1)

    def answers(self, count: int) -> str:
        assert self.process.stdout
        text = b""
        while text.count(PROMPT) < count:
            ready = select.select([self.process.stdout], [], [], 60)[0]
            more = os.read(self.process.stdout.fileno(), 65536) if ready else b""
            if not more:
                last = (self.folder / "ibsim.log").read_text(errors="replace")[-300:]
                raise SimulationError(f"the simulator has stopped: {last.strip()}")
            text += more
        return text.decode(errors="replace")

    def send(self, *commands: str) -> None:
        """Starts console commands; answers() waits for them."""
        assert self.process.stdin
        self.process.stdin.write("".join(c + "\n" for c in commands).encode())

    def do(self, *commands: str) -> str:
        self.send(*commands)
        answer = self.answers(len(commands))
        if "# " in answer:
            raise SimulationError(answer.replace("sim> ", "").strip())
        return answer

    def environment(self, node: str | None) -> dict[str, str]:
        """For a program that is to run on a node of the simulated fabric."""
        env = {"PATH": os.environ.get("PATH", ""), "IBSIM_SOCKNAME": self.socket,
               "LD_PRELOAD": preload_library()}
        return {**env, "SIM_HOST": node} if node else env

    def tool(self, node: str | None, *argv: str) -> str:
        return subprocess.run([program(argv[0]), *argv[1:]], env=self.environment(node),
                              cwd=self.folder, check=True, capture_output=True, timeout=120
                              ).stdout.decode(errors="replace")

    def opensm(self, folder: Path, node: str | None, prefix: Path, lines: list[str],
               env: dict[str, str] | None = None, before: tuple[str, ...] = ()
               ) -> subprocess.Popen[bytes]:
        """Starts OpenSM with these lines as its opensm.conf, and all its files in folder."""
        own_files = [f"{key} {folder}/none" for key in
                     ("partition_config_file", "qos_policy_file", "prefix_routes_file")]
        (folder / "opensm.conf").write_text("\n".join(own_files + lines) + "\n")
        with open(folder / "opensm.out", "ab") as out:
            return launch([*before, program("opensm"), "-F", "opensm.conf", "-f", "opensm.log"],
                          cwd=folder, stdin=subprocess.DEVNULL, stdout=out, stderr=out,
                          env={**self.environment(node), "LD_LIBRARY_PATH": str(prefix / "lib"),
                               "OSM_CACHE_DIR": str(folder), "OSM_TMP_DIR": str(folder),
                               **(env or {})})

    def close(self) -> None:
        self.process.kill()
        self.process.communicate()
