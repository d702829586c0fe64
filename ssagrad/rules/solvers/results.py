"""Run a library's own routine for the value, so that a derivative found in another way can be attached to it."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.rules.registry import constant, refuse


def unfollowed(routine: Any, reason: str) -> Callable[..., Any]:
    """`routine`, for its own definition to call. A result that is left as it comes is refused with `reason`."""

    def run(*args: Any, **keywords: Any) -> Any:
        return routine(*args, **keywords)

    run.__name__ = routine.__name__
    refuse(reason, run)
    return run


def detached(x: Any) -> Any:
    """A copy of a number or an array that counts as constant."""
    return x.copy() if type(x) is np.ndarray else x


constant(detached, pure=False)


def as_arguments(args: Any) -> tuple:
    """SciPy takes a lone extra argument without its tuple."""
    return args if isinstance(args, tuple) else (args,)
