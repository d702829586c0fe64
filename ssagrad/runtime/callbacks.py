"""How a native kernel has Python do an operation for it.

The kernel fills a frame with the callback's number and arguments, and finds its results there afterwards. Arrays
cross as an address and a shape, and other objects as a position in a list.
"""

import ctypes
import functools
import struct
import threading
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ssagrad.runtime.journal import tentatively
from ssagrad.runtime.workspace import routine_addresses

DONE = -1
VISIT = threading.local()  # the state of the kernel that this thread is running


class Callback(NamedTuple):
    function: Callable[..., tuple]
    takes: str  # in the notation of `struct`
    gives: str


@functools.cache
def span() -> Any:
    """A type of buffer that is longer than any array. Nothing is allocated."""
    return ctypes.c_char * 2**44


def array_at(address: int, dtype: Any, *shape: int) -> np.ndarray:
    return np.ndarray(shape, dtype, span().from_address(address))


def place_of(array: np.ndarray, dtype: Any) -> tuple[int, ...]:
    """An address and a shape, which hold until the next callback. Short integers are widened."""
    if array.dtype != dtype:
        raise TypeError
    VISIT.results.append(array := np.asarray(array, np.int64 if array.dtype.kind in "iu" else None, order="C"))
    return array.ctypes.data, *array.shape


def object_at(position: int) -> Any:
    return VISIT.objects[position]


def position_of(value: Any) -> int:
    VISIT.objects.append(value)
    return len(VISIT.objects) - 1


def answer(address: int, _: int) -> None:
    """Nothing can be raised through the kernel. It gives up unless the frame is marked as done."""
    try:
        frame, VISIT.results = span().from_address(address), []
        function, takes, gives = VISIT.callbacks[struct.unpack_from("q", frame)[0]]
        struct.pack_into("q" + gives, frame, 0, DONE, *function(*struct.unpack_from(takes, frame, 8)))
    except Exception:
        pass
    except BaseException as interruption:
        VISIT.interruption = interruption


@functools.cache
def addresses_with_callback() -> tuple[np.ndarray, Any]:
    """The table of routines with `answer` last, and the object that keeps that address valid."""
    entry = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_void_p)(answer)
    return np.append(routine_addresses(), ctypes.cast(entry, ctypes.c_void_p).value or 0), entry


def with_callbacks(*callbacks: Callback) -> Callable[[Any], Any]:
    """A decorator for the function that calls a kernel."""

    def decorate(call: Callable[..., tuple]) -> Callable[..., tuple]:
        def run(*inputs: Any) -> tuple:
            VISIT.callbacks, VISIT.objects, VISIT.interruption = callbacks, [], None
            try:
                with np.errstate(all="ignore"):
                    return call(*inputs)
            finally:
                VISIT.objects = VISIT.results = None
                if VISIT.interruption is not None:
                    raise VISIT.interruption

        return tentatively(run)

    return decorate
