#!/usr/bin/python3
"""subscriber.py SERVER HOST: prints each state of a host's ports.

"down" is a reason to stop waiting, never proof that the host has stopped: take over its work
only after your own quorum or fencing. After a lost connection or view.restored, start again.
"""
import json
import sys
from urllib.parse import quote
from urllib.request import urlopen

server, host = sys.argv[1:]
states: dict[str, str] = {}
synced = False
# state=live sends each port's state at first, and again whenever it changes.
for line in urlopen(f"http://{server}/v1/events?state=live&host={quote(host)}", timeout=10):
    frame = json.loads(line)
    if frame["type"] == "state":
        states[frame["gid"]] = "down" if frame["host_state"] == "down" else frame["state"]
    synced = synced or frame["type"] == "synced"
    while synced and states:
        print(*states.popitem(), flush=True)
