"""One client of the C library, which several threads may share."""
import contextlib
import ctypes
import errno
import json
import os
import threading
from typing import Any, Iterator, Optional

from . import _library
from ._event import Event, Kind, State


def encode(text: str) -> bytes:
    if "\0" in text:
        raise ValueError(f"{text!r} has a NUL in it")
    return os.fsencode(text)


class Client:
    """No call waits for an event with the lock held: waiting is done on the descriptor."""

    def __init__(self) -> None:
        self.closed = True
        self._library = _library.load()
        self._lock = threading.RLock()
        self._owner = os.getpid()
        self._waiters = 0
        self._handle = self._library.ibherald_new()
        if not self._handle:
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        self.closed = False

    def __del__(self) -> None:
        self.close()

    @contextlib.contextmanager
    def _locked(self) -> Iterator[None]:
        # In a child, the lock may be held by a thread that was not forked.
        if self._owner != os.getpid():
            raise ChildProcessError(errno.ECHILD, "after fork(), make a new Watcher")
        with self._lock:
            yield

    def ask(self, name: str, *arguments: Any) -> int:
        """Calls ibherald_NAME(), and returns its result as it is."""
        with self._locked():
            if self.closed:
                raise ValueError("the Watcher is closed")
            return int(getattr(self._library, "ibherald_" + name)(self._handle, *arguments))

    def call(self, name: str, *arguments: Any) -> int:
        """The same, but a failure is raised."""
        with self._locked():
            result = self.ask(name, *arguments)
            if result >= 0:
                return result
            code = ctypes.get_errno()
            text = self._library.ibherald_error(self._handle).decode(errors="replace")
        raise ValueError(text) if code == errno.EINVAL else OSError(code, text)

    def take(self) -> Optional[Event]:
        """The next event, if there is one now."""
        library, event = self._library, ctypes.c_void_p()
        with self._locked():
            if self.closed or not self.call("next", 0, ctypes.byref(event)):
                return None
        try:
            return Event(kind=Kind(library.ibherald_event_kind(event)),
                         state=list(State)[library.ibherald_event_state(event)],
                         error=library.ibherald_event_error(event),
                         replayed=bool(library.ibherald_event_is_replayed(event)),
                         fields=json.loads(library.ibherald_event_json(event)))
        finally:
            library.ibherald_event_free(event)

    @contextlib.contextmanager
    def waiting(self) -> Iterator[int]:
        """Gives the descriptor, which stays open meanwhile, or -1 if the client is closed."""
        with self._locked():
            descriptor = -1 if self.closed else self.ask("fd")
            self._waiters += 1
        try:
            yield descriptor
        finally:
            with self._lock:
                self._waiters -= 1
                self._free_if_unused()

    def close(self) -> None:
        if self.closed:
            return
        if self._owner != os.getpid():
            self._lock, self._waiters = threading.RLock(), 0
        with self._lock:
            if not self.closed:
                self.closed = True
                self._library.ibherald_wake(self._handle)
                self._free_if_unused()

    def _free_if_unused(self) -> None:
        if self.closed and not self._waiters:
            self._library.ibherald_free(self._handle)
            self._handle = None
