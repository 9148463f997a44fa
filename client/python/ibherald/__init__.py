"""Learn that an InfiniBand peer has gone.

    with ibherald.Watcher("gpu[01-08]") as watcher:
        for event in watcher:
            print(event.text)

A peer that is down is a reason to stop waiting, never proof that it has stopped. Take over its
work only after your own quorum or fencing.
"""
from ._event import Event, Kind, State
from ._watcher import Watcher

__all__ = ["Event", "Kind", "State", "Watcher"]
