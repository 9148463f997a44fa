"""Each way to get ibherald, followed as the README and the manual give it."""
import os
import re
import subprocess

import pytest
from harness import ROOT, environment, until
from simulation.topology import fat_tree

pytestmark = pytest.mark.slow


def shell(script, folder, **env):
    done = subprocess.run(["bash", "-euo", "pipefail", "-c", script], cwd=folder, text=True,
                          env={"PATH": os.environ["PATH"], "HOME": str(folder), **env},
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT, timeout=900)
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """The files that a clone would have, and nothing that was built."""
    folder = tmp_path_factory.mktemp("checkout")
    shell(f"git ls-files -z -co --exclude-standard | xargs -0 cp -P --parents -t {folder}", ROOT)
    return folder


@pytest.fixture(scope="module")
def tarball(checkout):
    shell("autoreconf -i && ./configure && make -j3 distcheck", checkout)
    return next(checkout.glob("ibherald-*.tar.gz"))


def test_demo_in_a_checkout_that_has_been_configured(checkout, tarball, tmp_path):
    shown = shell("contrib/demo", checkout, TMPDIR=str(tmp_path))
    assert re.findall(r"  (\w+\.\w+)  ", shown) == [
        "port.down", "port.up", "host.down", "host.up", "link.errors", "port.down"]
    assert re.search(r"page is at http://127.0.0.1:\d+/", shown)
    (checkout / "own").write_text(fat_tree(2, 3, 1).text().replace("\n", "\r\n"))
    shown = shell("printf '%s\\n' 'pull NODE04' 'pull node04' 'pull x' 'why node04' 'pull leaf1' |"
                  " contrib/demo --interactive --topology own", checkout, TMPDIR=str(tmp_path))
    for words in ("no link to leaf1 port 2", "The simulator says", "There is no host",
                  "is down (link_down)"):
        assert words in shown
    assert not list(tmp_path.iterdir())


def on_scratch_system(folder, install):
    """Installs into a copy-on-write view of this system, with a network of its own."""
    (folder / "install").write_text(install)
    shown = shell(f"unshare --mount --net {ROOT}/tests/fabric/scratch-system", folder,
                  PYTHONPATH=f"{ROOT}/contrib")
    assert "ibherald: port.down: node05 mlx5_0 port 1 is down: no link to leaf1 port 2" in shown
    assert '"reason":"link_down"' in shown and "15 up, 1 down" in shown


def test_readme_from_the_tarball(tarball, tmp_path):
    steps = re.search(r"```sh\n(autoreconf.*?)```", (ROOT / "README.md").read_text(), re.S)[1]
    on_scratch_system(tmp_path, f"tar -xf {tarball} --strip-components=1\n" + "".join(
        line.replace("sudo ", "") + "\n" for line in steps.splitlines() if "systemctl" not in line))


def test_debian_packages(tarball, tmp_path):
    shell(f"{ROOT}/contrib/packaging/build-debs {tarball} .", tmp_path,
          DEB_BUILD_OPTIONS="nocheck noautodbgsym parallel=3")
    shell("lintian --fail-on error,warning *.changes", tmp_path)
    version = shell("dpkg-query -W -f '${source:Upstream-Version}' libopensm-dev", tmp_path)
    assert f"opensm (>= {version}), opensm (<< {version}+)" in shell(
        "dpkg-deb -f ibherald-plugin_*.deb Depends", tmp_path)
    on_scratch_system(tmp_path, "dpkg -i --ignore-depends=opensm *.deb\nmkdir -p /etc/opensm\n"
                      "echo 'event_plugin_name ibherald' >>/etc/opensm/opensm.conf\n"
                      "/usr/bin/python3 -c 'import ibherald; ibherald.Watcher(\"a\").close()'\n"
                      "test -x /usr/share/doc/ibherald/contrib/examples/feed-kernel-module\n"
                      "test -z \"$(LD_PRELOAD=libibherald-verbs.so /bin/true 2>&1)\"\n")


def test_python_package_installs_with_pip(tarball, tmp_path):
    shell(f"tar -xf {tarball} --strip-components=1 && /usr/bin/python3 -m pip install --no-index "
          "--no-build-isolation --target site ./client/python", tmp_path)
    assert (tmp_path / "site/ibherald/py.typed").exists()
    script = "/usr/bin/python3 -c 'import ibherald; print(ibherald.Watcher(\"a\").state(\"a\"))'"
    assert shell(script, tmp_path, PYTHONPATH="site", **environment()) == "unknown\n"
    assert "install the ibherald client library" in shell("! " + script, tmp_path,
                                                          PYTHONPATH="site")


def test_rpm_spec_builds(tarball, tmp_path):
    shell(f"rpmbuild --nodeps --define '_topdir {tmp_path}' --define '_dbpath {tmp_path}/db' "
          f"-tb {tarball}", tmp_path)
    assert re.search(r"opensm = \d+\.\d+", shell(
        f"rpm --dbpath {tmp_path}/db -qpR RPMS/*/ibherald-plugin-*.rpm", tmp_path))
    assert "ibherald.pp" in shell(f"rpm --dbpath {tmp_path}/db -qpl RPMS/*/*selinux*", tmp_path)


def test_client_builds_without_infiniband_headers(tarball, tmp_path, sm):
    hide = "mount -t tmpfs none /usr/include/infiniband"
    shell(f"tar -xf {tarball} --strip-components=1", tmp_path)
    refusal = shell(f"! unshare --mount sh -c '{hide} && ./configure'", tmp_path)
    assert "install libopensm-dev" in refusal
    shell(f"unshare --mount sh -c '{hide} && ./configure --disable-plugin --prefix={tmp_path}/p "
          "&& make -j3 install'", tmp_path)
    assert not (tmp_path / "p/lib/libibherald.so").exists()
    assert "16 up" in shell(f"p/bin/ibherald status --server {sm.address}", tmp_path)


def test_daemon_builds_without_opensms_headers(tarball, tmp_path):
    hide = "mount -t tmpfs none /usr/include/infiniband/opensm"
    shell(f"tar -xf {tarball} --strip-components=1 && unshare --mount sh -c '{hide} && "
          f"./configure --disable-plugin --prefix={tmp_path}/p CFLAGS=-O0 && make -j3 install'",
          tmp_path)
    assert not (tmp_path / "p/lib/libibherald.so").exists()
    assert (tmp_path / "p/lib/ibherald/ibherald-engine").exists()
    unit = (tmp_path / "p/lib/systemd/system/ibheraldd.service").read_text()
    assert "Usage: ibheraldd" in shell(re.search("ExecStart=(.*)", unit)[1] + " --help", tmp_path)


def test_plugin_for_another_opensm_is_refused_as_the_manual_says(tarball, tmp_path, fabric):
    shell(f"tar -xf {tarball} --strip-components=1 && mkdir -p other/include && "
          "cp -r /usr/include/infiniband other/include && "
          "sed -i 's/\"OpenSM .*\"/\"OpenSM 9.9\"/' other/include/infiniband/*/osm_version.h && "
          "./configure --with-opensm=$PWD/other --without-nats --prefix=$PWD/p CFLAGS=-O0 && "
          "make -j3 install", tmp_path)
    sm = fabric.manager()
    sm.prefix = tmp_path / "p"
    sm.launch().await_log("SUBNET UP")
    words = "Error loading plugin 'ibherald': OpenSM version mismatch - plugin was built against"
    assert words in sm.log() and words in (ROOT / "docs/install.md").read_text()


@pytest.mark.parametrize("header, change", [
    ("osm_config.h", "/define ENABLE_OSM_PERF_MGR 1/d"),
    ("osm_node.h", "s/^\\tosm_physp_t physp_table/\\tuint64_t added[3];\\n&/")])
def test_opensm_with_other_offsets_is_left_alone(tarball, tmp_path, fabric, header, change):
    shell(f"tar -xf {tarball} --strip-components=1 && mkdir -p other/include && "
          "cp -r /usr/include/infiniband other/include && "
          f"sed -i '{change}' other/include/infiniband/opensm/{header} && "
          "./configure --with-opensm=$PWD/other --without-nats --prefix=$PWD/p CFLAGS=-O0 && "
          "make -j3 install", tmp_path)
    sm = fabric.manager()
    sm.prefix = tmp_path / "p"
    sm.launch().await_log("SUBNET UP")
    until(lambda: "or run ibheraldd instead" in sm.log() + (sm.folder / "opensm.out").read_text())
    sm.sweep()
    assert "sm.master" not in sm.log()
    sm.stop()


def test_manual_pages_are_well_formed():
    for page in (ROOT / "docs/man").iterdir():
        done = subprocess.run(["groff", "-man", "-ww", "-z", page], capture_output=True,
                              env=environment(), check=True)
        assert not done.stderr
