"""Real kernels: two QEMU guests on Soft-RoCE."""
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import FAST_PROBES, PREFIX, ROOT, environment, until
from simulation.simulator import launch, program, stop

pytestmark = pytest.mark.slow
KERNEL = ROOT / "build/programs"
MODULES = ["virtio_pci", "virtio_net", "crc32_generic", "rdma_rxe", "ib_umad", "rdma_ucm"]
GIDS = {n: f"fe80::5054:ff:fe00:{n}" for n in (1, 2)}


def output(*argv, **options):
    return subprocess.check_output(list(map(str, argv)), text=True, **options)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    folder = tmp_path_factory.mktemp("image")
    root = folder / "root"

    def copy(source, target=None):
        target = root / str(target or source).lstrip("/")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(source, target)

    kernel = max(KERNEL.glob("boot/vmlinuz-*"))
    version = kernel.name.removeprefix("vmlinuz-")
    output(program("depmod"), "-b", KERNEL, version)
    modules = list(dict.fromkeys(re.findall(r"insmod (\S+)", output(
        program("modprobe"), "-d", KERNEL, "-S", version, "--show-depends", "-a", *MODULES))))
    for module in modules:
        copy(module, Path(module).name)
    (root / "modules").write_text("".join(f"/{Path(m).name}\n" for m in modules))
    env = environment(PKG_CONFIG_PATH=str(PREFIX / "lib/pkgconfig"))
    flags = output("pkg-config", "--cflags", "--libs", "ibherald-client", "librdmacm",
                   "libibverbs", env=env).split()
    output("cc", "-Wall", "-Wextra", "-Werror", ROOT / "contrib/examples/rdma-writer.c", "-o",
           folder / "rdma-writer", *flags, env=env)
    [provider] = Path("/usr/lib").glob("*/libibverbs/librxe-rdmav*.so")
    for binary in (folder / "rdma-writer", ROOT / "build/plain/tests/tools/host-probe",
                   Path(program("rdma")), provider):
        copy(binary, binary if binary == provider else f"bin/{binary.name}")
        for library in re.findall(r"(/\S+) \(", output("ldd", binary, env=env)):
            copy(library, library if "ld-linux" in library else f"lib/{Path(library).name}")
    copy("/etc/libibverbs.d/rxe.driver")
    copy(program("busybox"), "bin/busybox")
    copy(ROOT / "tests/fabric/guest-init", "init")
    for name in "proc", "sys", "dev":
        (root / name).mkdir()
    output("sh", "-c", "find . | cpio -o -H newc --quiet > ../initramfs", cwd=root)
    return kernel, folder / "initramfs"


class Guest:
    def __init__(self, image, folder, number, server):
        self.console = folder / f"console{number}"
        # The second interface leads nowhere but to the server, if there is one.
        forward = f",guestfwd=tcp:198.51.100.100:7865-cmd:busybox nc {server} 7865" * bool(server)
        self.process = launch([
            program("qemu-system-x86_64"), "-accel", "tcg", "-m", "512", "-nodefaults",
            "-display", "none", "-serial", "stdio", "-kernel", image[0], "-initrd", image[1],
            "-append", f"console=ttyS0 quiet ibherald_test_guest guest={number}",
            "-netdev", f"stream,id=a,server={'on' if number == 1 else 'off'},addr.type=unix,"
            "addr.path=cable", "-device", f"virtio-net-pci,netdev=a,mac=52:54:00:00:00:0{number}",
            "-netdev", "user,id=b,restrict=on,ipv6=off,net=198.51.100.0/24" + forward,
            "-device", "virtio-net-pci,netdev=b"],
            cwd=folder, stdin=subprocess.PIPE, stdout=self.console.open("wb"), bufsize=0)

    def run(self, line, pattern):
        seen = self.console.stat().st_size
        self.process.stdin.write(line.encode() + b"\n")
        return self.wait(pattern, seen)

    def wait(self, pattern, start=0):
        return until(lambda: re.search(pattern, self.console.read_bytes()[start:].decode("latin1")),
                     f"{pattern} in {self.console}", 120)


@pytest.fixture
def boot(image, tmp_path):
    guests = []

    def both(server=None):
        for number in 1, 2:
            guests.append(Guest(image, tmp_path, number, server))
            until((tmp_path / "cable").exists)
        for guest in guests:
            guest.wait("guest ready")
        guests[0].run(f"ping -c 1 -w 60 {GIDS[2]}%eth0", "1 packets received")
        return guests

    yield both
    for guest in guests:
        stop(guest.process)


def test_live_kernel_answers_the_probe_and_a_panicked_one_does_not(boot):
    asker, peer = boot()
    probe, outcome = f"host-probe {GIDS[1]} {GIDS[2]} 5", r"\d answered.*timed out"
    assert asker.run(probe, outcome)[0] == "5 answered with status 0x000c, 0 timed out"
    peer.run("panic", "Kernel panic")
    assert asker.run(probe, outcome)[0] == "0 answered with status 0x0000, 5 timed out"


def test_rdma_example_stops_writing_on_ibheralds_word(fabric, boot):
    """The peer's guest stays alive, so nothing else could have stopped the writes."""
    sm = fabric.manager(conf=FAST_PROBES).start()
    writer, target = boot(sm.ip)
    target.run("rdma-writer 192.0.2.2 &", "listening")
    writer.run("IBHERALD_SERVER=198.51.100.100 rdma-writer 192.0.2.2 node05", "node05 is up")
    writer.wait("writing")
    sm.await_hosts()
    fabric.crash("node05")
    writer.wait(r"node05 is down: no_answer\s+stopped after \d+ writes: Work Request Flushed")
