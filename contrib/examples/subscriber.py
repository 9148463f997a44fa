#!/usr/bin/python3
"""subscriber.py SERVER HOST: prints each state of a host's ports.

"down" is a reason to stop waiting, never proof that the host has stopped: take over its work
only after your own quorum or fencing.
"""
import json
import sys
import time
from http.client import HTTPException
from typing import Dict
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen


def follow(server: str, host: str) -> None:
    states: Dict[str, str] = {}
    synced = False
    # state=live sends each port's state at first, and again whenever it changes.
    for line in urlopen(f"http://{server}/v1/events?state=live&host={quote(host)}", timeout=10):
        frame = json.loads(line)
        if frame["type"] == "state":
            states[frame["gid"]] = "down" if frame["host_state"] == "down" else frame["state"]
        synced = synced or frame["type"] == "synced"
        while synced and states:
            print(*states.popitem(), flush=True)


if len(sys.argv) != 3:
    sys.exit(__doc__)
while True:
    try:
        follow(*sys.argv[1:])
        problem = "it closed the connection"
    except (OSError, HTTPException, ValueError) as error:
        if isinstance(error, BrokenPipeError) or isinstance(error, HTTPError) and error.code < 500:
            sys.exit(str(error))
        problem = str(error)
    print(f"lost the server ({problem}); trying again", file=sys.stderr)
    time.sleep(1)
