"""Each way to get ibherald, followed as the README and the manual give it."""
import os
import re
import shutil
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
    shell("autoreconf -i && ./configure && make dist", checkout)
    return next(checkout.glob("ibherald-*.tar.gz"))


def test_tarball_has_every_file(tarball):
    listed = {line.partition("/")[2] for line in shell(f"tar -tf {tarball}", ROOT).splitlines()}
    assert set(shell("git ls-files", ROOT).splitlines()) - listed == {".gitignore",
                                                                      "build-aux/.keep"}


def test_without_apt_get_the_demo_says_what_to_do(tmp_path):
    for name in "bash", "dirname", "cat", "mkdir":
        (tmp_path / name).symlink_to(shutil.which(name))
    shown = shell(f"! PATH={tmp_path} contrib/demo", ROOT)
    assert "no apt-get here" in shown and "debian:12 tests/run" in shown


def test_demo_in_a_checkout_that_has_been_configured(checkout, tarball, tmp_path):
    shown = shell("contrib/demo", checkout, TMPDIR=str(tmp_path))
    assert re.findall(r"  (\w+\.\w+)  ", shown) == [
        "port.down", "port.up", *["host.down"] * 4, *["host.up"] * 4, "link.errors", "port.down"]
    assert re.search(r"has lost mlx5_\d \(1 of 4\)", shown)
    assert "gpu06 has 3 ports, and hosts like it have 4" in shown and "is worn" in shown
    assert re.search(r"page is at http://127.0.0.1:\d+/", shown)
    (checkout / "own").write_text(fat_tree(2, 3, 1).text().replace("\n", "\r\n"))
    shown = shell("printf '%s\\n' 'pull NODE04' 'pull node04' 'pull x' 'why node04' 'pull leaf1' |"
                  " contrib/demo --interactive --topology own", checkout, TMPDIR=str(tmp_path))
    for words in ("no link to leaf1 port 2", "The simulator says", "There is no host",
                  "is down (link_down)"):
        assert words in shown
    shown = shell("printf '%s\\n' 'pull gpu01 mlx5_3' 'pull gpu02 mlx5_0 – leaf0-0 port 3'"
                  " 'pull spine1' 'crash leaf0-1' | contrib/demo --interactive", checkout,
                  TMPDIR=str(tmp_path))
    assert re.findall(r"  (?:port|switch)\.down +(.*?) is down", shown) == [
        "gpu01 mlx5_3 port 1", "gpu02 mlx5_0 port 1", "switch MF0;spine1:MQM9701/U1"]
    assert "Only a host has a kernel" in shown
    shown = shell("contrib/demo --ibheraldd", checkout, TMPDIR=str(tmp_path))
    assert "OpenSM has no plugin" in shown and re.search(r"has lost mlx5_\d \(1 of 4\)", shown)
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
        line.replace("sudo ", "") + "\n" for line in steps.splitlines() if "systemctl" not in line)
        + "make install uninstall DESTDIR=$PWD/stage\ntest -z \"$(find stage ! -type d)\"\n")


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
    assert list(tmp_path.glob(f"site/ibherald-{(ROOT / 'VERSION').read_text().strip()}.*"))
    script = "/usr/bin/python3 -c 'import ibherald; print(ibherald.Watcher(\"a\").state(\"a\"))'"
    assert shell(script, tmp_path, PYTHONPATH="site", **environment()) == "unknown\n"
    assert "install the ibherald client library" in shell("! " + script, tmp_path,
                                                          PYTHONPATH="site")


def test_python_package_installs_from_a_git_url(checkout, tmp_path):
    form = re.search(r"pip install '(.*)'", (ROOT / "docs/client.md").read_text())[1]
    shell(f"mkdir -p repo/client && cp -P {checkout}/VERSION repo && cd repo && "
          f"cp -r {checkout}/client/python client && git init -q && git add . && "
          "git -c user.name=a -c user.email=a@a.invalid commit -qm a", tmp_path)
    shell("/usr/bin/python3 -m pip install --no-index --no-build-isolation --target site "
          f"'{form.replace('https://HOST/ibherald.git', f'file://{tmp_path}/repo')}'", tmp_path)
    assert (tmp_path / "site/ibherald/py.typed").exists()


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


def test_daemon_alone_is_built_for_a_manager_that_cannot_load_the_plugin(tarball, tmp_path):
    hide = "mount -t tmpfs none /usr/include/infiniband/opensm"
    shown = shell(
        f"tar -xf {tarball} --strip-components=1 && mkdir -p other/include && "
        "cp -r /usr/include/infiniband other/include && sed -i s/osm_event_plugin_t/other_t/ "
        f"other/include/infiniband/opensm/osm_event_plugin.h && unshare --mount sh -c '{hide} && "
        f"./configure --with-opensm=$PWD/other --prefix={tmp_path}/p CFLAGS=-O0 && "
        "make -j3 install'", tmp_path)
    assert "the plugin is left out" in shown and "run ibheraldd beside it" in shown
    assert not (tmp_path / "p/lib/libibherald.so").exists()
    assert (tmp_path / "p/lib/ibherald/ibherald-engine").exists()
    unit = (tmp_path / "p/lib/systemd/system/ibheraldd.service").read_text()
    assert "Usage: ibheraldd" in shell(re.search("ExecStart=(.*)", unit)[1] + " --help", tmp_path)


def manager_built_for(tarball, folder, fabric, header, change):
    """Only the plugin has OpenSM's headers, so the helpers are those that are built already."""
    shell(f"tar -xf {tarball} --strip-components=1 && mkdir -p other/include && "
          "cp -r /usr/include/infiniband other/include && "
          f"sed -i '{change}' other/include/infiniband/opensm/{header} && "
          "./configure --with-opensm=$PWD/other CFLAGS=-O0 && make -j3 libibherald.la", folder)
    sm = fabric.manager()
    shutil.copy(folder / ".libs/libibherald.so", sm.relocate().parent)
    sm.launch().await_log("SUBNET UP")
    return sm


def test_plugin_for_another_opensm_is_refused_as_the_manual_says(tarball, tmp_path, fabric):
    sm = manager_built_for(tarball, tmp_path, fabric, "osm_version.h",
                           's/"OpenSM .*"/"OpenSM 9.9"/')
    words = "Error loading plugin 'ibherald': OpenSM version mismatch - plugin was built against"
    assert words in sm.log() and words in (ROOT / "docs/install.md").read_text()


@pytest.mark.parametrize("header, change", [
    ("osm_config.h", "/define ENABLE_OSM_PERF_MGR 1/d"),
    ("osm_node.h", "s/^\\tosm_physp_t physp_table/\\tuint64_t added[3];\\n&/")])
def test_opensm_with_other_offsets_is_left_alone(tarball, tmp_path, fabric, header, change):
    sm = manager_built_for(tarball, tmp_path, fabric, header, change)
    until(lambda: "or run ibheraldd instead" in sm.log() + (sm.folder / "opensm.out").read_text())
    sm.sweep()
    assert "sm.master" not in sm.log()
    sm.stop()


def test_manual_pages_are_well_formed():
    for page in (ROOT / "docs/man").iterdir():
        done = subprocess.run(["groff", "-man", "-ww", "-z", page], capture_output=True,
                              env=environment(), check=True)
        assert not done.stderr
