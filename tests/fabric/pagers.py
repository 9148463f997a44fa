"""The receivers that are for people: a chat, and Debian's Alertmanager."""
import json
import shutil
import urllib.request

from harness import PATIENCE, ROOT, loopback
from receivers import Webhook
from simulation.simulator import program


def fetch(url):
    with urllib.request.urlopen(url, timeout=10) as answer:
        return json.load(answer)


class Chat(Webhook):
    def __init__(self, service="slack", more=""):
        super().__init__()
        self.conf = f"[subscriber {service}]\nurl = {self.url}\nformat = {service}\n{more}\n"

    def body(self, timeout=2 * PATIENCE):
        self.raw.append(self.queue.get(timeout=timeout))
        return json.loads(self.raw[-1])

    def message(self, timeout=2 * PATIENCE):
        """The text of the next one, in either service's form."""
        body = self.body(timeout)
        if "blocks" in body:
            [block] = body["blocks"]
            assert block["text"]["type"] == "plain_text" and body["mrkdwn"] is False
            return block["text"]["text"]
        [card] = body["attachments"]
        assert card["contentType"] == "application/vnd.microsoft.card.adaptive"
        assert card["content"]["type"] == "AdaptiveCard"
        runs = [run for block in card["content"]["body"] for run in block["inlines"]]
        assert {run["type"] for run in runs} == {"TextRun"}
        return "\n".join(run["text"] for run in runs)

    def lines(self, count):
        """The next so many, of one message or several, in sorted order."""
        lines = []
        while len(lines) < count:
            lines += self.message().splitlines()
        return sorted(lines)


class Alertmanager:
    """It has one receiver, which is told of each alert by itself, and of its end."""

    def __init__(self, fabric):
        self.fabric, self.hook, self.address = fabric, Webhook(), f"{loopback()}:9093"
        (fabric.folder / "alertmanager.yml").write_text(json.dumps({
            "route": {"receiver": "a", "group_by": ["..."], "group_wait": "0s",
                      "group_interval": "1s"},
            "receivers": [{"name": "a", "webhook_configs": [{"url": self.hook.url}]}]}))
        self.conf = (f"[subscriber am]\nurl = http://{self.address}/api/v2/alerts\n"
                     "format = alertmanager\n")
        self.start()

    def start(self):
        shutil.rmtree(self.fabric.folder / "alerts", ignore_errors=True)
        # Debian's build wants its templates in /usr/share, and the package is only unpacked.
        self.process = self.fabric.daemon(
            "unshare", "--mount", "sh", "-c", 'mount --bind "$0" /usr/share && exec "$@"',
            ROOT / "build/programs/usr/share",
            program("prometheus-alertmanager"), "--config.file=alertmanager.yml",
            "--storage.path=alerts", "--cluster.listen-address=",
            f"--web.listen-address={self.address}", cwd=self.fabric.folder)

    def firing(self):
        return sorted(map(name_of, fetch(f"http://{self.address}/api/v2/alerts")))

    def pages_so_far(self):
        return [f"{alert['status']} {name_of(alert)}" for body in list(self.hook.queue.queue)
                for alert in json.loads(body)["alerts"]]

    def pages(self, count):
        alerts = []
        while len(alerts) < count:
            alerts += [f"{a['status']} {name_of(a)}"
                       for a in json.loads(self.hook.queue.get(timeout=60))["alerts"]
                       if a["labels"]["alertname"].endswith("Down")]
        return sorted(alerts)


def name_of(alert):
    labels = alert["labels"]
    return labels.get("host") or labels.get("switch") or labels["alertname"]
