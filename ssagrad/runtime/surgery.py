"""Functions that return their argument and change only its derivative."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ssagrad.runtime.memory import zeros_for
from ssagrad.runtime.structures import Layout
from ssagrad.runtime.sweep import Pair, Sweep

T = TypeVar("T")


def stop_gradient(x: T) -> T:
    """`x`, counted as a constant."""
    return x


def stop_gradient_twin(sweep: Sweep, x: Any, shadow: Any) -> Pair:
    # With no shadow at all, mutable parts would find their real ones in the table.
    layout = Layout(x)
    return stop_gradient(x), layout.shadow(
        [sweep.track(zeros_for(leaf)) if type(leaf) is np.ndarray else None for leaf in layout.leaves]
    )


def hook(change: Callable[[Any], Any], x: T) -> T:
    """`x`. In the reverse sweep, its cotangent `d` becomes `change(d)`."""
    return x


def hook_rule(change: Callable[[Any], Any], x: Any) -> tuple[Any, Callable[[Any], tuple]]:
    return x, lambda d: (None, change(d))
