"""Hand functions and their derivatives to Numba, PyTorch and JAX. Each library is imported on first use."""

import importlib
from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.api import Backend


def bridge(library: str) -> Any:
    try:
        importlib.import_module(library)
    except ImportError as error:
        raise ImportError(f"to_{library} needs {library}: pip install 'ssagrad[{library}]'", name=library) from error
    return importlib.import_module(f"ssagrad.neighbours.for_{library}")


def to_torch(f: Callable[..., Any], *, backend: Backend = "auto") -> Callable[..., Any]:
    """`f` as a function of tensors, which PyTorch can differentiate once in reverse mode.

    Tensors may be nested in tuples, lists and dicts, and reach `f` as copies in NumPy.
    """
    return bridge("torch").wrap(f, backend)


def to_jax(f: Callable[..., Any], *, result: Any = None, backend: Backend = "auto") -> Callable[..., Any]:
    """`f` as a function of JAX arrays, which works under `jit`, `vmap` and one level of reverse mode.

    `f` should have no side effects, since the backward pass runs it again. JAX must know the result's shapes
    beforehand, so `f` is tried once for each new set of shapes, on ones if it is being traced. Where it cannot take
    those, describe the result with `result`: a `jax.ShapeDtypeStruct`, or a structure of them.
    """
    return bridge("jax").wrap(f, result, backend)


def to_numba(derived: Callable[..., Any], args: Sequence[Any]) -> Callable[..., Any]:
    """A derivative such as `grad(f)` as a function that jitted code can call, for numbers and arrays like `args`.

    It is run once on a copy of `args`. As in any jitted function, globals are read now: call `to_numba` again after
    changing one. A call that native code cannot vouch for goes through Python, and so does every call, with a
    warning, if the derivative has no native form.
    """
    return bridge("numba").wrap(derived, args)
