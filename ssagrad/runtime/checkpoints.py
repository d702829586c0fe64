"""Ask for a call or a loop to be computed again in the reverse sweep, in place of being stored."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

from ssagrad.runtime.containers import apply_twin
from ssagrad.runtime.sweep import Pair, Sweep

P = ParamSpec("P")
R = TypeVar("R")


class checkpointed:
    """A range for a `for` loop whose gradient keeps a few snapshots of its state, and recomputes the steps between.

    By default the number of snapshots grows with the logarithm of the number of steps.
    """

    def __init__(self, steps: range, snapshots: int | None = None) -> None:
        if type(steps) is not range:
            raise TypeError(f"checkpointed takes a range, not a {type(steps).__name__}; loop over range(len(...))")
        if snapshots is not None and operator.index(snapshots) < 1:
            raise ValueError(f"snapshots must be at least 1, not {snapshots}")
        self.steps, self.snapshots = steps, snapshots

    def __iter__(self) -> Iterator[int]:
        return iter(self.steps)

    def __len__(self) -> int:
        return len(self.steps)


def checkpoint(f: Callable[P, R]) -> Callable[P, R]:
    """`f`, whose gradient keeps only its inputs, and runs it again when its pullback is due."""

    def recomputed(*args: P.args, **kwargs: P.kwargs) -> R:
        return recompute(f, args, kwargs)

    return recomputed


def recompute(function: Any, args: tuple, kwargs: dict[str, Any]) -> Any:
    return function(*args, **kwargs)


def recompute_twin(sweep: Sweep, *flat: Any) -> Pair:
    before, sweep.recomputes = sweep.recomputes, True
    try:
        return apply_twin(sweep, *flat)
    finally:
        sweep.recomputes = before
