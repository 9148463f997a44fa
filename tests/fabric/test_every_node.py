"""The manual's recipe for letting every node subscribe, as it is written."""
import os
import re
import ssl
import subprocess

from harness import MASTER, NO_SWEEPS, PREFIX, ROOT, environment, ibherald, loopback, until
from receivers import certificate

ONCE, SERVER, NODE = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/every-node.md").read_text(), re.S)


def shell(script, folder, changes):
    for old, new in changes.items():
        assert old in script
        script = script.replace(old, str(new))
    env = environment(PATH=f"{PREFIX}/bin:{os.environ['PATH']}")
    return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=env, text=True)


def test_recipe(fabric, tmp_path):
    sms = fabric.manager(opensm=MASTER), fabric.manager("node08", opensm=NO_SWEEPS)
    ips = [sm.ip for sm in sms]
    # The servers go by their addresses here, as the resolver has no names for them.
    shell(ONCE, tmp_path, {"sm1 sm2": " ".join(ips), "DNS:$sm": "IP:$sm"})
    token = (tmp_path / "token").read_text()
    for sm, role in zip(sms, ("master", "standby")):
        sm.conf_file.write_text(f"[main]\nstate_dir = {sm.state_dir}\n")
        shell(SERVER, tmp_path, {"sm1": sm.ip, "/etc/ibherald": sm.folder, "0.0.0.0": sm.ip})
        sm.tls = ssl.create_default_context(cafile=tmp_path / "ca.pem")
        sm.headers = {"Authorization": f"Bearer {token.strip()}"}
        sm.start(role)
    node = tmp_path / "node"
    assert "16 up" in shell(NODE, tmp_path, {"sm1,sm2": ",".join(ips), "/etc/ibherald": node,
                                             "/etc/profile.d": node})
    env = dict(re.findall(r"(\w+)=(\S+)", (node / "ibherald.sh").read_text()))
    watcher = fabric.run(PREFIX / "bin/ibherald", "watch", "--json", "node05", **env)
    watcher.through("peer.up node05")

    assert sms[0].request("/v1/ports", headers={}).status == 401
    assert sms[0].request("/healthz", headers={}).read() == b"ok\n"
    stranger = loopback()
    assert not until(lambda: [sms[0].connect(stranger).recv(1)])[0]
    other = {**env, "IBHERALD_CA_FILE": certificate(tmp_path, "other", ips[0])[0]}
    assert "certificate" in ibherald("status", status=3, **other).stderr

    (node / "token").write_text("new\n")
    for sm in sms:
        (sm.folder / "tokens").write_text("new\n")
        until(lambda: sm.request("/v1/status").status == 401)
    fabric.pull("node05")
    watcher.through("peer.down node05")
