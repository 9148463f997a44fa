"""What a Watcher yields."""
import datetime
import enum
from typing import Any, Dict, NamedTuple, Optional


class State(str, enum.Enum):
    """In the order of the C library's values. Each is equal to its word."""

    UNKNOWN = "unknown"
    UP = "up"
    DOWN = "down"

    def __str__(self) -> str:
        return self.value


class Kind(enum.IntEnum):
    """As in libibherald-client(3)."""

    PEER = 1
    EVENT = 2
    STATE = 3
    HELLO = 4
    SYNCED = 5
    GAP = 6
    LOST = 7
    LOCAL = 8


class Event(NamedTuple):
    """The properties are the common fields, and None where this event has no such field."""

    kind: Kind
    state: State
    error: int  # for Kind.LOST: errno.EACCES, EBUSY, EPROTO or EHOSTUNREACH
    replayed: bool
    fields: Dict[str, Any]  # the whole JSON object

    @property
    def type(self) -> str:
        return str(self.fields["type"])

    @property
    def text(self) -> str:
        return str(self.fields.get("text", self.type))

    @property
    def peer(self) -> Optional[str]:
        """The name under which it is watched."""
        return self.fields.get("watched")

    @property
    def reason(self) -> Optional[str]:
        return self.fields.get("reason")

    @property
    def cause(self) -> Optional[str]:
        return self.fields.get("cause")

    @property
    def detail(self) -> Optional[str]:
        """For a peer that is down, a sentence that names the port and the switch."""
        return self.fields.get("detail")

    @property
    def id(self) -> Optional[str]:
        return self.fields.get("id")

    @property
    def downs(self) -> Optional[int]:
        return self.fields.get("downs")

    @property
    def time(self) -> Optional[datetime.datetime]:
        if "time" not in self.fields:
            return None
        time = datetime.datetime.strptime(self.fields["time"], "%Y-%m-%dT%H:%M:%S.%fZ")
        return time.replace(tzinfo=datetime.timezone.utc)
