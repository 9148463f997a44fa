"""Real kernels: two QEMU guests on Soft-RoCE, and unchanged programs that wait on one of them."""
import re
import shutil
import subprocess
from pathlib import Path

from harness import PREFIX, ROOT, environment, until
from simulation.simulator import launch, program
from simulation.topology import fat_tree

KERNEL = ROOT / "build/programs"
MODULES = ["virtio_pci", "virtio_net", "crc32_generic", "rdma_rxe", "ib_umad", "rdma_ucm"]
GIDS = {n: f"fe80::5054:ff:fe00:{n}" for n in (1, 2)}
VERBS = "/lib/libibherald-verbs.so"
# The arguments of each program on the peer, and on the guest that waits for it.
WAITERS = {
    "ibv_rc_pingpong": ("-g 0 -n 99999999 -s 64", "-g 0 -n 99999999 -s 64 192.0.2.2"),
    "ibv_uc_pingpong": ("-g 0 -n 99999999 -s 64", "-g 0 -n 99999999 -s 64 192.0.2.2"),
    "ib_send_lat": ("-x 0 -F -n 1000000", "-x 0 -F -n 1000000 192.0.2.2"),
    "load-verbs": (None, GIDS[2]),
    "rping": (f"-s -a {GIDS[2]}%eth0", f"-c -a {GIDS[2]}%eth0"),
}


def output(*argv, **options):
    return subprocess.check_output(list(map(str, argv)), text=True, **options)


def make_image(folder):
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
    output("cc", "-D_GNU_SOURCE", ROOT / "tests/fabric/programs/load-verbs.c", "-o",
           folder / "load-verbs")
    [provider] = Path("/usr/lib").glob("*/libibverbs/librxe-rdmav*.so")
    debians = [Path(program(name)) for name in ("rdma", *WAITERS) if name != "load-verbs"]
    for binary in (folder / "rdma-writer", folder / "load-verbs", *debians, provider,
                   ROOT / "build/plain/tests/tools/host-probe", PREFIX / VERBS.lstrip("/")):
        place = "lib" if binary.suffix == ".so" else "bin"
        copy(binary, binary if binary == provider else f"{place}/{binary.name}")
        for library in re.findall(r"(/\S+) \(", output("ldd", binary, env=env)):
            copy(library, library if "ld-linux" in library else f"lib/{Path(library).name}")
    # A thread that is cancelled, or that ends by pthread_exit(), loads this.
    copy(output("cc", "-print-file-name=libgcc_s.so.1").strip(), "lib/libgcc_s.so.1")
    copy("/etc/libibverbs.d/rxe.driver")
    copy(program("busybox"), "bin/busybox")
    copy(ROOT / "tests/fabric/guest-init", "init")
    shutil.copytree(PREFIX / "lib/ibherald-verbs", root / "lib/ibherald-verbs", symlinks=True)
    # The manual's recipe, with this guest's folder, for the program that is given to it.
    recipe = re.search(r"```sh\n(lib=.*?)```", (ROOT / "docs/jobs.md").read_text(), re.S)[1]
    (root / "recipe").write_text(recipe.replace("/usr/local", "").replace("./train", 'exec "$@"'))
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

    def shown(self, start=0):
        return self.console.read_bytes()[start:].decode("latin1")

    def wait(self, pattern, start=0):
        return until(lambda: re.search(pattern, self.shown(start)),
                     f"{pattern} in {self.console}", 120)


def boot_both(image, folder, server, guests):
    """Adds them to a list of the caller's, who stops them even if they do not come up."""
    for number in 1, 2:
        guests.append(Guest(image, folder, number, server))
        until((folder / "cable").exists)
    for guest in guests:
        guest.wait("guest ready")
    guests[0].run(f"ping -c 1 -w 60 {GIDS[2]}%eth0", "1 packets received")
    return guests


def topology_of_guests():
    """A fabric in which node05 has the second guest's GID."""
    topology = fat_tree(2, 4, 1)
    topology.nodes["node05"].guid = 0x505400fffe000001
    return topology


def leave_waiting(waiter, peer, name, loader="sh /recipe"):
    """Starts a program on both, and stops the peer's. Returns where its output begins.

    The peer's kernel goes on acknowledging, as the adapter of a crashed host does.
    """
    on_peer, on_waiter = WAITERS[name]
    settings = f"IBHERALD_SERVER=198.51.100.100 IBHERALD_CRASH_GRACE=0 {loader}"
    if on_peer:
        peer.run(f"{name} {on_peer} >/dev/null & until netstat -ltn | grep -q :18515 || "
                 "rdma resource show cm_id | grep -q LISTEN; do sleep 0.1; done; echo listens",
                 "listens")
    start = waiter.console.stat().st_size
    waiter.run(f'({settings} {name} {on_waiter}; echo "ended with $?") & '
               "until rdma resource show qp | grep -v GSI | grep -q 'state RT'; do sleep 0.1; done;"
               " sleep 0.5; echo connected", "connected")
    peer.run(f"killall -q -STOP {name}; echo stopped", "stopped")
    return start


def clear_away(guests, name):
    for guest in guests:
        guest.run(f"killall -q -KILL {name}; wait; echo cleared", "cleared")
