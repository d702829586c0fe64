"""Facts about arrays' memory."""

from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds

from ssagrad.runtime.errors import call_chain, refusal

PYTHON_NUMBERS = frozenset({bool, int, float, complex})
NUMBERS = PYTHON_NUMBERS | {cls for cls in np.sctypeDict.values() if np.dtype(cls).kind in "biufc"}


def is_numeric(value: Any) -> bool:
    return type(value) in NUMBERS or type(value) is np.ndarray and value.dtype.kind in "biufc"


def owner_of(array: Any) -> np.ndarray:
    """The array that `array` is a view of, or itself."""
    owner = array
    while (array := getattr(array, "base", None)) is not None:
        if isinstance(array, np.ndarray):
            owner = array
    return owner


def overlap(first: np.ndarray, second: np.ndarray) -> bool:
    return first is second or np.may_share_memory(first, second) and np.shares_memory(first, second)


def require_faithful_copy(array: np.ndarray, index: Any, value: Any) -> None:
    """NumPy assigns one vector to another with no buffer, and so may overwrite an element before it reads it."""
    target = array[index] if is_basic(index) and type(value) is np.ndarray and value.size > 1 else None
    if type(target) is not np.ndarray or target.shape != (value.size,) or not np.may_share_memory(target, value):
        return
    step, other = target.strides[0], value.strides[-1]
    if step == other or step * other <= 0:
        return
    written, read = (np.sort(each.ctypes.data + each.strides[-1] * np.arange(each.size)) for each in (target, value))
    _, when_written, when_read = np.intersect1d(written, read, return_indices=True)
    if np.any(when_written > when_read if read[0] < written[0] else when_written < when_read):
        problem = "NumPy would overwrite part of the right side before it reads it."
        raise refusal(call_chain(), problem, "Add `.copy()` to that side.")


def is_basic(index: Any) -> bool:
    """Whether indexing with `index` gives a view or a single element."""
    for item in index if type(index) is tuple else (index,):
        if not (type(item) in (int, slice) or item is None or item is ... or isinstance(item, np.integer)):
            return False
    return True


def shadow_dtype(dtype: np.dtype) -> np.dtype:
    return dtype if dtype.kind in "fc" else np.dtype(float)


def zeros_for(array: np.ndarray) -> np.ndarray:
    """A zeroed shadow, laid out as `array` is."""
    if array.flags.c_contiguous:
        return np.zeros(array.shape, shadow_dtype(array.dtype))
    return np.zeros_like(array, shadow_dtype(array.dtype))


def buffer_for(owner: np.ndarray) -> np.ndarray:
    """A zeroed shadow for all the memory that `owner` spans."""
    low, high = byte_bounds(owner)
    return np.zeros((high - low) // owner.itemsize, shadow_dtype(owner.dtype))


def view_into(buffer: np.ndarray, owner: np.ndarray, array: np.ndarray) -> np.ndarray:
    """The part of `buffer` that stands for `array`, a view of `owner`."""
    if not array.size:
        return zeros_for(array)
    ratio = buffer.itemsize // owner.itemsize
    offset = array.__array_interface__["data"][0] - byte_bounds(owner)[0]
    strides = [stride * ratio for stride in array.strides]
    view = np.ndarray(array.shape, shadow_dtype(array.dtype), buffer, offset * ratio, strides)
    view.flags.writeable = array.flags.writeable
    return view


def positions_in(view: np.ndarray, index: Any) -> tuple[np.ndarray, Any]:
    """The memory that `view` spans, as a writable vector, and where each entry of `view[index]` lies in it."""
    owner, (low, high) = owner_of(view), byte_bounds(view)
    memory = np.ndarray((high - low) // view.itemsize, view.dtype, owner.ravel("K"), low - byte_bounds(owner)[0])
    positions = (view.__array_interface__["data"][0] - low) // view.itemsize
    grids: tuple[np.ndarray, ...] = np.indices(view.shape, sparse=True)
    for steps, stride in zip(grids, view.strides):
        positions = positions + np.broadcast_to(steps, view.shape)[index] * (stride // view.itemsize)
    return memory, positions


def same_contents(first: np.ndarray, second: np.ndarray) -> bool:
    if first.shape != second.shape or first.dtype != second.dtype:
        return False
    return bool((first == second).all()) or first.tobytes() == second.tobytes()
