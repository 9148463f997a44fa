"""The API server: a copy of its nodes that a watch keeps up to date, and the writes to it."""
import json
import threading
import time
from typing import Any, Callable, Dict, Optional

from kubernetes import client, config
from kubernetes.client.rest import ApiException
from kubernetes.watch.watch import iter_resp_lines
from urllib3.exceptions import HTTPError

from .fabric import Json
from .service import Failure, warn

REQUEST_SECONDS = 10
WATCH_SECONDS = 300
PAGE = 500
# Kubernetes wants the Events of what has no namespace here.
EVENT_NAMESPACE = "default"


class Refusal(Failure):
    """The API server runs, and has said no to one request."""

    def __init__(self, error: Any) -> None:
        self.status: int = error.status
        self.may_pass = self.status == 429 or self.status >= 500
        try:
            said = json.loads(error.body)["message"]
        except (ValueError, LookupError, TypeError):
            said = error.reason
        super().__init__(f"the API server refuses ({error.status}): {said}")


def call(method: Callable[..., Any], *args: Any, timeout: float = REQUEST_SECONDS,
         **options: Any) -> Any:
    """The answer is left as JSON: the library's own classes are slow, and drop newer fields."""
    try:
        return method(*args, _preload_content=False, _request_timeout=(REQUEST_SECONDS, timeout),
                      **options)
    except ApiException as error:
        raise Refusal(error) from None


def version(node: Json) -> int:
    return int(node["metadata"]["resourceVersion"])


def essence(node: Json) -> Json:
    """Without the lists of images and of managed fields, which are most of a node."""
    meta, status = node["metadata"], node.get("status", {})
    return {"metadata": {key: meta.get(key, {}) for key in
                         ("name", "uid", "resourceVersion", "labels", "annotations")},
            "taints": node.get("spec", {}).get("taints", []),
            "conditions": status.get("conditions", []), "addresses": status.get("addresses", [])}


class Cluster:
    def __init__(self, kubeconfig: Optional[str], on_change: Callable[[Optional[Json]], None]
                 ) -> None:
        """That is called on another thread with a node that someone has changed, or with None."""
        try:
            if kubeconfig:
                config.load_kube_config(kubeconfig)
            else:
                config.load_incluster_config()
        except config.ConfigException as error:
            raise Failure(f"{error} Outside a pod, give --kubeconfig FILE.") from None
        settings = client.Configuration.get_default_copy()
        settings.retries = False
        self.api = client.CoreV1Api(client.ApiClient(settings))
        self.on_change = on_change
        self.lock = threading.Lock()
        self.known: Optional[Dict[str, Json]] = None
        threading.Thread(target=self.follow, daemon=True).start()

    def nodes(self) -> Optional[Dict[str, Json]]:
        """None while the copy may be out of date."""
        with self.lock:
            return None if self.known is None else dict(self.known)

    def follow(self) -> None:
        pause = 1
        while True:
            try:
                cursor = self.list_nodes()
                pause = 1
                while cursor:
                    cursor = self.watch(cursor)
            # This thread must outlast whatever a broken connection makes the library raise.
            except Exception as error:
                warn(f"cannot follow the nodes: {describe(error)}")
            with self.lock:
                self.known = None
            time.sleep(pause)
            pause = min(2 * pause, 8)

    def list_nodes(self) -> str:
        nodes, more = {}, ""
        while True:
            page = json.loads(call(self.api.list_node, limit=PAGE, _continue=more, timeout=60).data)
            nodes.update({node["metadata"]["name"]: essence(node) for node in page["items"]})
            more = page["metadata"].get("continue")
            if not more:
                break
        with self.lock:
            self.known = nodes
        self.on_change(None)
        return str(page["metadata"]["resourceVersion"])

    def watch(self, cursor: str) -> str:
        """Returns where to go on, or "" if the nodes must be listed anew."""
        stream = call(self.api.list_node, watch=True, resource_version=cursor,
                      allow_watch_bookmarks=True, timeout_seconds=WATCH_SECONDS,
                      timeout=WATCH_SECONDS + REQUEST_SECONDS)
        for change in map(json.loads, iter_resp_lines(stream)):
            if change["type"] == "ERROR":
                return ""
            node = change["object"]
            cursor = node["metadata"]["resourceVersion"]
            if change["type"] == "DELETED":
                with self.lock:
                    (self.known or {}).pop(node["metadata"]["name"], None)
            elif change["type"] != "BOOKMARK" and self.keep(node, may_be_new=True):
                self.on_change(essence(node))
        return cursor

    def keep(self, node: Json, may_be_new: bool) -> bool:
        """The answer to a write and the watch bring the same changes, in either order."""
        name = node["metadata"]["name"]
        with self.lock:
            old = (self.known or {}).get(name)
            if self.known is None or (version(old) >= version(node) if old else not may_be_new):
                return False
            self.known[name] = essence(node)
        return True

    def write(self, method: Callable[..., Any], *args: Any) -> Json:
        try:
            answer: Json = json.loads(call(method, *args).data)
        except (HTTPError, OSError) as error:
            raise Failure(f"the API server does not answer: {describe(error)}") from None
        return answer

    def patch_status(self, name: str, patch: Json) -> None:
        """A node's labels and annotations can be changed in this way too, but not its spec."""
        self.keep(self.write(self.api.patch_node_status, name, patch), may_be_new=False)

    def set_taints(self, node: Json, taints: Any) -> None:
        """The list is replaced whole, so this is refused if anyone has changed the node since."""
        meta = node["metadata"]
        self.keep(self.write(self.api.patch_node, meta["name"], {
            "metadata": {"resourceVersion": meta["resourceVersion"]}, "spec": {"taints": taints}
        }), may_be_new=False)

    def post(self, event: Json) -> None:
        self.write(self.api.create_namespaced_event, EVENT_NAMESPACE, event)


def describe(error: Exception) -> str:
    """The messages of urllib3 have the address of an object, and so would never repeat."""
    return str(error).rpartition(">: ")[2] or type(error).__name__
