#!/usr/bin/python3
"""abort-worker.py PEER...: aborts a worker that waits for its peers, when one of them is down.

"down" is a reason to stop waiting, never proof that the peer has stopped: take over its work
only after your own quorum or fencing.
"""
import socket
import sys
import threading

import ibherald

# This socket stands for whatever a worker blocks in. With NCCL, abort the communicator instead.
inbox, far_end = socket.socketpair()


def work() -> None:
    print("waiting", flush=True)
    if not inbox.recv(1):
        print("aborted", flush=True)


def abort_if_down(event: ibherald.Event) -> None:
    print(event.detail or event.text, file=sys.stderr)
    if event.state is ibherald.State.DOWN:
        inbox.shutdown(socket.SHUT_RD)


if len(sys.argv) < 2:
    sys.exit(__doc__)
# One dead rail hangs a collective, but a flap or a stall does not. Set both times to what
# your own work can outlast.
with ibherald.Watcher(sys.argv[1:], any_port=True, grace=2, crash_grace=2, callback=abort_if_down):
    worker = threading.Thread(target=work, daemon=True)
    worker.start()
    worker.join()
sys.exit(75)
