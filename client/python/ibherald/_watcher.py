"""The four ways to wait for a peer: iterating, a descriptor, asyncio and a callback."""
import asyncio
import os
import select
import threading
import time
import traceback
from typing import AsyncIterator, Callable, Iterable, Iterator, Optional, Union

from ._client import Client, encode
from ._event import Event, Kind, State
from ._library import ANY_PORT

Names = Union[str, Iterable[Union[str, int]]]
Path = Union[str, "os.PathLike[str]", None]


def each(names: Names) -> Iterable[str]:
    return [names] if isinstance(names, str) else map(str, names)


def duration(seconds: float) -> Optional[str]:
    return f"{round(seconds * 1000)}ms" if seconds else None


class Watcher:
    """Yields each peer's state at first and on each change, and Kind.LOST for the servers.

    peers: host names, hostlists, IP addresses, GIDs, GUIDs or LIDs.
    servers: by default $IBHERALD_SERVER, or else this host's; or nats://HOST,HOST,HOST.
    any_port: a host is down as soon as one of its ports is.
    grace: the seconds for which a link may be down.
    crash_grace: the seconds for which a kernel may be silent.
    callback: is called with each event, on a thread of the Watcher's own.

    Any thread may call any method. Each event goes to one reader.
    """

    def __init__(self, peers: Names = (), servers: Optional[Names] = None, *,
                 any_port: bool = False, grace: float = 0, crash_grace: float = 0,
                 callback: Optional[Callable[[Event], object]] = None,
                 kinds: Iterable[Kind] = (Kind.PEER, Kind.LOST), token: Optional[str] = None,
                 token_file: Path = None, ca_file: Path = None, cert_file: Path = None,
                 key_file: Path = None) -> None:
        self._client = client = Client()
        self._any_port = any_port
        self._thread: Optional[threading.Thread] = None
        client.call("add_server", None if servers is None else encode(",".join(each(servers))))
        client.call("set_kinds", sum(1 << kind for kind in set(kinds)))
        options = {"grace": duration(grace), "crash_grace": duration(crash_grace), "token": token,
                   "token_file": token_file, "ca_file": ca_file, "cert_file": cert_file,
                   "key_file": key_file or cert_file}
        for name, value in options.items():
            if value is not None:
                client.call("set", encode(name), encode(os.fspath(value)))
        self.watch(peers)
        if callback:
            # A wrong file in the environment is raised here, and not on the thread.
            first = client.take()
            self._thread = threading.Thread(target=self._call_back, args=(callback, first),
                                            name="ibherald", daemon=True)
            self._thread.start()

    def watch(self, peers: Names, any_port: Optional[bool] = None) -> None:
        """A peer that is watched already stays as it is."""
        flags = ANY_PORT if (self._any_port if any_port is None else any_port) else 0
        for peer in each(peers):
            try:
                self._client.call("watch_with", encode(peer), flags, None)
            except FileExistsError:
                pass

    def unwatch(self, peers: Names) -> None:
        for peer in each(peers):
            try:
                self._client.call("unwatch", encode(peer))
            except FileNotFoundError:
                raise KeyError(peer) from None

    def state(self, peer: Union[str, int]) -> State:
        """As of the events that have been read."""
        return list(State)[self._client.ask("peer_state", encode(str(peer)))]

    def downs(self, peer: Union[str, int]) -> int:
        """How often it has gone down, also where no event has told it."""
        count = self._client.ask("peer_downs", encode(str(peer)))
        if count < 0:
            raise KeyError(peer)
        return count

    def fileno(self) -> int:
        """Readable for as long as next(0) has work to do, which need not yield an event."""
        return self._client.ask("fd")

    def next(self, timeout: Optional[float] = None) -> Optional[Event]:
        """Returns None after so many seconds, or once the Watcher is closed."""
        deadline = None if timeout is None else time.monotonic() + timeout
        with self._client.waiting() as descriptor:
            while True:
                event = self._client.take()
                left = None if deadline is None else deadline - time.monotonic()
                if event or self._client.closed or (left is not None and left <= 0):
                    return event
                poll = select.poll()
                poll.register(descriptor, select.POLLIN)
                poll.poll(None if left is None else min(left, 3600) * 1000)

    async def next_async(self) -> Optional[Event]:
        """Returns None once the Watcher is closed. One task at a time may wait here."""
        loop, readable = asyncio.get_event_loop(), asyncio.Event()
        with self._client.waiting() as descriptor:
            while True:
                event = self._client.take()
                if event or self._client.closed:
                    return event
                readable.clear()
                loop.add_reader(descriptor, readable.set)
                try:
                    await readable.wait()
                finally:
                    loop.remove_reader(descriptor)

    def __iter__(self) -> Iterator[Event]:
        return iter(self.next, None)

    def __aiter__(self) -> AsyncIterator[Event]:
        return self

    async def __anext__(self) -> Event:
        event = await self.next_async()
        if event is None:
            raise StopAsyncIteration
        return event

    def _call_back(self, callback: Callable[[Event], object], first: Optional[Event]) -> None:
        event = first or self.next()
        while event:
            try:
                callback(event)
            except Exception:
                # One mistake must not leave the program deaf to its next dead peer.
                traceback.print_exc()
            event = self.next()

    def close(self) -> None:
        """Ends every wait. Once it returns, the callback is not called again."""
        self._client.close()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
