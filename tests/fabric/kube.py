"""A kube-apiserver on etcd, with the chart installed, and the controller as its pod would be."""
import json
import ssl
import subprocess
import urllib.error
import urllib.request

from harness import PATIENCE, PREFIX, ROOT, environment, loopback, until
from receivers import certificate
from simulation.simulator import launch, program, stop

CONDA = ROOT / "build/programs/conda"
NAMESPACE = "/namespaces/ibherald"
ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


class Kubernetes:
    def __init__(self, folder):
        self.folder, self.ip = folder, loopback()
        self.cert, self.key = certificate(folder, "api", self.ip)
        (folder / "users").write_text("admin-token,admin,1,system:masters\n")
        (folder / "admin.conf").write_text(json.dumps({
            "current-context": "a", "users": [{"name": "a", "user": {"token": "admin-token"}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "clusters": [{"name": "a", "cluster": {"server": f"https://{self.ip}:6443",
                                                   "certificate-authority": str(self.cert)}}]}))
        clients, peers = f"http://{self.ip}:2379", f"http://{self.ip}:2380"
        self.etcd = self.daemon(
            program("etcd"), f"--data-dir={folder}/etcd", f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}", f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}", f"--initial-cluster=default={peers}")
        self.start()
        self.request("POST", "/api/v1/namespaces", {"metadata": {"name": "ibherald", "labels": {
            "pod-security.kubernetes.io/enforce": "restricted"}}})

    def daemon(self, *argv):
        with open(self.folder / "servers.out", "ab") as out:
            return launch(list(map(str, argv)), stdout=out, stderr=out, env=environment())

    def start(self):
        self.server = self.daemon(
            CONDA / "kubernetes-server/bin/kube-apiserver", f"--etcd-servers=http://{self.ip}:2379",
            f"--bind-address={self.ip}", f"--advertise-address={self.ip}",
            "--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24",
            f"--tls-cert-file={self.cert}", f"--tls-private-key-file={self.key}",
            "--authorization-mode=RBAC", f"--token-auth-file={self.folder}/users",
            f"--service-account-issuer=https://{self.ip}",
            f"--service-account-key-file={self.cert}",
            f"--service-account-signing-key-file={self.key}")
        until(lambda: self.request("GET", "/readyz", raw=True), "the API server", 2 * PATIENCE)

    def kill(self):
        self.server.kill()
        self.server.wait()

    def close(self):
        self.kill()
        stop(self.etcd)

    def request(self, method, path, body=None, token="admin-token", raw=False):
        kind = "merge-patch+json" if method == "PATCH" else "json"
        request = urllib.request.Request(
            f"https://{self.ip}:6443{path}", body and json.dumps(body).encode(), method=method,
            headers={"Authorization": f"Bearer {token}", "Content-Type": f"application/{kind}"})
        opener = urllib.request.build_opener(
            urllib.request.ProxyHandler({}),
            urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=self.cert)))
        with opener.open(request, timeout=PATIENCE) as answer:
            return answer.read() if raw else json.load(answer)

    def helm(self, *args):
        return subprocess.run(
            [CONDA / "kubernetes-helm/bin/helm", *args], cwd=ROOT, text=True, capture_output=True,
            env=environment(KUBECONFIG=str(self.folder / "admin.conf"), HOME=str(self.folder)))

    def install(self, servers, *values):
        done = self.helm("upgrade", "--install", "ibherald", "contrib/kubernetes/chart", "-n",
                         "ibherald", "--set", f"servers={{{','.join(servers)}}}", "--set",
                         ",".join(["image.repository=example.org/ibherald", *values]))
        assert done.returncode == 0, done.stderr
        self.pod = self.request("GET", f"/apis/apps/v1{NAMESPACE}/deployments/ibherald")[
            "spec"]["template"]
        self.token = self.request(
            "POST", f"/api/v1{NAMESPACE}/serviceaccounts/{self.pod['spec']['serviceAccountName']}"
            "/token", {"spec": {}})["status"]["token"]

    def run_controller(self, fabric):
        """With the chart's arguments and variables, and the files that a kubelet would mount."""
        [container] = self.pod["spec"]["containers"]
        env = environment(PATH=f"{PREFIX}/bin:/usr/bin:/bin", KUBERNETES_SERVICE_HOST=self.ip,
                          KUBERNETES_SERVICE_PORT="6443",
                          **{each["name"]: each["value"] for each in container["env"]})
        (self.folder / "token").write_text(self.token)
        mount = (f"mount -t tmpfs none /var/run && mkdir -p {ACCOUNT} && cp {self.cert} "
                 f'{ACCOUNT}/ca.crt && cp {self.folder}/token {ACCOUNT} && exec "$@"')
        self.log = fabric.folder / "unshare.out"
        return fabric.daemon("unshare", "--mount", "sh", "-c", mount, "sh",
                             ROOT / "contrib/kubernetes/ibherald-kubernetes", *container["args"],
                             env=env)

    def await_said(self, words):
        until(lambda: words in self.log.read_text(), words)

    def may(self, method, path, body=None):
        """Whether the controller's account is allowed that."""
        try:
            self.request(method, path + "?dryRun=All" * (method != "GET"), body, self.token)
        except urllib.error.HTTPError as error:
            return error.code != 403
        return True

    def reset(self, names):
        for path in "/api/v1/nodes", "/api/v1/namespaces/default/events":
            self.request("DELETE", path)
        for name in names:
            self.request("POST", "/api/v1/nodes", {"metadata": {"name": name}})

    def nodes(self):
        return {node["metadata"]["name"]: node
                for node in self.request("GET", "/api/v1/nodes")["items"]}

    def conditions(self):
        return {name: each for name, node in self.nodes().items()
                for each in node["status"].get("conditions", [])
                if each["type"] == "InfinibandFault"}

    def await_reasons(self, wanted):
        """Those of the nodes whose condition is not False."""
        def are_right():
            found = self.conditions()
            return len(found) == len(self.nodes()) and wanted == {
                name: each["reason"] for name, each in found.items() if each["status"] != "False"}
        until(are_right, wanted)

    def tainted(self):
        return {name: each["value"] for name, node in self.nodes().items()
                for each in node["spec"].get("taints", []) if each["key"] == "ibherald/fault"}

    def events(self, node):
        events = self.request("GET", "/api/v1/namespaces/default/events?fieldSelector="
                              f"source=ibherald,involvedObject.name={node}")["items"]
        events.sort(key=lambda event: int(event["metadata"]["resourceVersion"]))
        return [(event["reason"], event["message"]) for event in events]
