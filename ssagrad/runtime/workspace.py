"""The memory that is lent to native kernels, and what to do when one gives up.

A kernel writes only to copies of its inputs, so it can give up at any point by raising: `BufferError` for more
memory, `LookupError` for a more general kernel, and `ArithmeticError` to leave the call to Python.
"""

import ctypes
import functools
import importlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

BLAS = ("dgemm", "dgemv", "dtrsm")
ROUTINES = (*BLAS, "dgetrf", "dgetrs", "dpotrf")
CORES, CALLBACK = len(ROUTINES), len(ROUTINES) + 1  # positions in the table of routines
FIRST_WORDS = 1 << 23  # untouched pages cost nothing
MOST_KEPT_WORDS = 1 << 26
SPARE: list[np.ndarray] = []  # shared by all kernels


def with_memory(function: Callable[..., tuple]) -> Callable[..., tuple]:
    """Call `function(memory, *inputs)`, with more memory each time that it runs out."""

    def run(*inputs: Any) -> tuple:
        try:
            memory = SPARE.pop()
        except IndexError:
            memory = np.empty(FIRST_WORDS)
        while True:
            try:
                results = function(memory, *inputs)
            except BufferError:
                memory = np.empty(4 * len(memory))
            else:
                if len(memory) <= MOST_KEPT_WORDS:
                    SPARE.append(memory)
                return results

    return run


def arrays_at(
    memory: np.ndarray, places: Sequence[tuple], lent: Sequence[np.ndarray], inputs: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Results given as `(dtype, address, *shape)`: one of `inputs`, whose copy in `lent` is there, or a new array."""
    found = {(copy.dtype, copy.ctypes.data, *copy.shape): array for copy, array in zip(lent, inputs) if copy.size}
    results = []
    for dtype, address, *shape in places:
        key = np.dtype(dtype), address, *shape
        if key not in found:
            offset = address - memory.ctypes.data
            if not 0 <= offset <= memory.nbytes:
                raise ArithmeticError("a result is part of an input")
            found[key] = np.ndarray(shape, dtype, memory, offset).copy()
        results.append(found[key])
    return results


def linear_algebra() -> list[Any]:
    """NumPy's own BLAS and LAPACK where it bundles them: a second pool of threads would fight its one for the cores."""
    library = ctypes.CDLL(importlib.import_module("numpy.linalg._umath_linalg").__file__)
    bundled = [getattr(library, f"scipy_{name}_64_", None) for name in ROUTINES]
    if all(bundled):
        return [ctypes.cast(routine, ctypes.c_void_p).value for routine in bundled if routine]
    find = importlib.import_module("numba.extending").get_cython_function_address
    return [find(f"scipy.linalg.cython_{'blas' if name in BLAS else 'lapack'}", name) for name in ROUTINES]


@functools.cache
def routine_addresses() -> np.ndarray:
    """The table that a kernel is given: the addresses of `ROUTINES`, and then how many cores it may use."""
    return np.array([*linear_algebra(), importlib.import_module("numba").config.NUMBA_NUM_THREADS], np.int64)
