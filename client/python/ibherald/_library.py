"""libibherald-client, as its header declares it."""
import ctypes
import functools
from ctypes import POINTER, c_char_p, c_int, c_long, c_uint, c_void_p
from typing import Any, Dict, List

NAME = "libibherald-client.so.1"
ANY_PORT = 1

# The result's type, and then the arguments'.
SIGNATURES: Dict[str, List[Any]] = {
    "new": [c_void_p],
    "free": [None, c_void_p],
    "error": [c_char_p, c_void_p],
    "add_server": [c_int, c_void_p, c_char_p],
    "set": [c_int, c_void_p, c_char_p, c_char_p],
    "set_kinds": [c_int, c_void_p, c_uint],
    "watch_with": [c_int, c_void_p, c_char_p, c_uint, c_void_p],
    "unwatch": [c_int, c_void_p, c_char_p],
    "peer_state": [c_int, c_void_p, c_char_p],
    "peer_downs": [c_long, c_void_p, c_char_p],
    "fd": [c_int, c_void_p],
    "next": [c_int, c_void_p, c_int, POINTER(c_void_p)],
    "wake": [None, c_void_p],
    "event_kind": [c_int, c_void_p],
    "event_json": [c_char_p, c_void_p],
    "event_state": [c_int, c_void_p],
    "event_error": [c_int, c_void_p],
    "event_is_replayed": [c_int, c_void_p],
    "event_free": [None, c_void_p],
}


@functools.lru_cache(maxsize=None)
def load() -> ctypes.CDLL:
    """It is loaded on first use, so that a program can import the package on any host."""
    try:
        library = ctypes.CDLL(NAME, use_errno=True)
        for name, (result, *arguments) in SIGNATURES.items():
            function = getattr(library, "ibherald_" + name)
            function.restype, function.argtypes = result, arguments
    except (OSError, AttributeError) as error:
        raise OSError(f"{error}; install the ibherald client library of this version, "
                      "or put its folder in LD_LIBRARY_PATH") from None
    return library
