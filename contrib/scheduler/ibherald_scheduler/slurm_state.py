"""The handler's file: the node of each GUID, and the GUIDs of each node that it has drained."""
import fcntl
import json
import os
from contextlib import contextmanager
from pathlib import Path
from typing import Iterator

from .binding import Bindings


class State:
    def __init__(self, path: Path) -> None:
        """Raises ValueError if the file is damaged, as starting anew would trust any name."""
        self.bindings: Bindings = {}
        self.failed: Bindings = {}
        self.text = path.read_text() if path.exists() else ""
        if not path.exists():
            return
        try:
            stored = json.loads(self.text)
            if stored["v"] != 1:
                raise ValueError("it is of another version")
            for guid, node in sorted(stored["owners"].items()):
                self.bindings.setdefault(node, []).append(guid)
            self.failed = dict(stored["failed"])
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} cannot be read ({error}); restore it, or remove it to "
                             "learn each node's ports anew") from None

    def save(self, path: Path) -> None:
        owners = {guid: node for node, guids in self.bindings.items() for guid in guids}
        text = json.dumps({"v": 1, "owners": owners, "failed": self.failed}, sort_keys=True)
        if text != self.text:
            with open(path.with_suffix(".new"), "w") as draft:
                draft.write(text)
                draft.flush()
                os.fsync(draft.fileno())
            path.with_suffix(".new").replace(path)


@contextmanager
def changing(path: Path) -> Iterator[State]:
    with open(path.with_suffix(".lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        state = State(path)
        try:
            yield state
        finally:
            state.save(path)
