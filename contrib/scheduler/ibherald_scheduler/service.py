"""Running programs, writing the log, and the loop that each service runs in."""
import os
import select
import signal
import subprocess
import sys
import time
from typing import Callable, Dict, List, Sequence

EVENT_TYPES = "port.*,host.*,link.*,switch.*,check.*,address.changed"
REPEAT_SECONDS = 3600
_warned_at: Dict[str, float] = {}


class Failure(Exception):
    """Something that may work the next time."""


def given_servers() -> List[str]:
    return os.environ.get("IBHERALD_SERVER", "").replace(",", " ").split() or ["127.0.0.1:7865"]


def run(*argv: str, timeout: float = 60, statuses: Sequence[int] = (0,)) -> str:
    try:
        done = subprocess.run(argv, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=subprocess.PIPE, encoding="utf-8", errors="replace",
                              timeout=timeout)
    except subprocess.TimeoutExpired:
        raise Failure(f"{' '.join(argv)[:200]}: no answer in {timeout:g} s") from None
    except OSError as error:
        raise Failure(f"cannot run {argv[0]}: {error.strerror}") from None
    if done.returncode not in statuses or (done.returncode and not done.stdout):
        raise Failure(" ".join((done.stderr or done.stdout).split())
                      or f"{argv[0]} ended with status {done.returncode}")
    return done.stdout


def say(text: str) -> None:
    """Python 3.6 takes a service's output to be ASCII."""
    print(text.encode("unicode_escape").decode(), flush=True)


def warn(text: str) -> None:
    """Says the same at most once an hour."""
    now = time.monotonic()
    while _warned_at and now - next(iter(_warned_at.values())) > REPEAT_SECONDS:
        del _warned_at[next(iter(_warned_at))]
    if text not in _warned_at:
        _warned_at[text] = now
        say(f"warning: {text}")


class Waker:
    """Ends a wait when the fabric changes. What is acted on is always the present state."""

    def __init__(self) -> None:
        self.watches: Dict[str, "subprocess.Popen[bytes]"] = {}
        self.reader, self.writer = os.pipe()

    def wake(self) -> None:
        os.write(self.writer, b"\n")

    def wait(self, seconds: float) -> None:
        if select.select([self.reader], [], [], seconds)[0]:
            os.read(self.reader, 1 << 20)

    def keep_watching(self) -> None:
        """Each server counts, as any may be the first or the last to see a change. The command
        reconnects by itself, but ends if its server does not answer at its start."""
        for server in given_servers():
            if server not in self.watches or self.watches[server].poll() is not None:
                self.watches[server] = subprocess.Popen(
                    ["ibherald", "watch", "--json", "--server", server, "--type", EVENT_TYPES],
                    stdout=self.writer, stderr=subprocess.DEVNULL)

    def close(self) -> None:
        for watch in self.watches.values():
            watch.kill()


def serve(waker: Waker, look: Callable[[], float]) -> None:
    """Calls look() at each change, and after as many seconds as it returns."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        while True:
            waker.keep_watching()
            began = time.monotonic()
            try:
                pause = look()
            except Failure as failure:
                warn(str(failure))
                pause = 2
            # A storm of events must not keep the servers and the scheduler busy.
            time.sleep(min(max(time.monotonic() - began, 0.2), 1))
            waker.wait(max(pause, 0))
    finally:
        waker.close()
