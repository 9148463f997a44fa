"""Drives a program on the client library."""
from harness import PREFIX, on_host


class Subscriber:
    """Runs tests/tools/subscriber.c, which only ever waits in poll()."""

    def __init__(self, fabric, *servers, options=(), mount=None, host=None, **env):
        before = ["unshare", "--mount", "sh", "-c", f'mount {mount} && exec "$@"', "sh"]
        self.program = fabric.run(*before * bool(mount), *on_host(host),
                                  PREFIX.parent / "tests/tools/subscriber", ",".join(servers),
                                  *options, **env)
        self.tell = self.program.tell

    def peers(self, count):
        """The next changes of peers, with the frames that came before them in self.seen."""
        changes, self.seen = [], []
        while len(changes) < count:
            frame = self.program.frame()
            if frame["type"].startswith("peer."):
                changes.append((frame["watched"], frame["state"]))
                self.last = frame
            else:
                self.seen.append(frame["type"] + "*" * frame.get("replayed", False))
        return changes

    def state(self, peer):
        self.tell(f"state {peer}")
        return self.program.through("answer")[-1]["state"]

    def watch(self, peer, verb="watch"):
        """Returns its first state, with the reason if that is unknown."""
        self.tell(f"{verb} {peer}")
        [(_, state)] = self.peers(1)
        return self.last.get("reason", state) if state == "unknown" else state
