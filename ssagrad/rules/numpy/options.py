"""What definitions share in handling a library function's options."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.rules.registry import constant, elementwise, refuse


def plain(function: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
    """The library's own result, with no derivative. It must not be a view of an argument."""
    return function(*args, **options)


def exact_value(rough: Any, exact: Any) -> Any:
    """A copy of `exact`, with the derivative of a `rough` formula that equals it up to rounding."""
    return exact.copy(order="K") if type(exact) is np.ndarray else exact


constant(plain)
elementwise(exact_value, rough=lambda: 1.0, exact=None)


def refused(function: Callable[..., Any], reason: str) -> Callable[..., Any]:
    """A stand-in for `function`, for the calls that its definition cannot follow."""

    def stand_in(*args: Any, **options: Any) -> Any:
        return function(*args, **options)

    stand_in.__name__ = function.__name__
    refuse(reason, stand_in)
    return stand_in


def into(out: Any, result: Any) -> Any:
    """Honour an `out` that was passed by position, or together with `where`."""
    if out is None:
        return result
    out[...] = result
    return out


def present(owner: Any, *names: str) -> list[Any]:
    """Those of the named members that this version of the library has."""
    return [getattr(owner, name) for name in names if hasattr(owner, name)]
