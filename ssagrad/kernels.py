"""Choose among the versions of a typed function: native or Python, speculative or careful."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad import pipeline
from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import all_ops, has_effects
from ssagrad.analysis.work import Estimate
from ssagrad.ir.nodes import Function
from ssagrad.ir.types import Array
from ssagrad.optimize.speculate import needs_care, speculate
from ssagrad.runtime.units import attempt

HOT = 100_000  # microseconds of estimated work in Python, after which "auto" compiles
USUAL_OPERATIONS = 400  # a longer function takes longer to compile, and so waits longer
DISPATCH_PENALTY = 30  # how much slower an operation is in untyped code


class Meter:
    """Counts a function's work, and makes it native when that pays."""

    def __init__(self, function: Function, backend: str, is_part: bool) -> None:
        """A function that `is_part` of an untyped call gains only if it has a loop."""
        ops = list(all_ops(function.body))
        has_loop = any(op.is_loop or isinstance(op.prim, Function) for op in ops)
        self.can_gain = backend != "python" and (
            has_loop or not is_part and any(isinstance(arg.type, Array) for op in ops for arg in op.args)
        )
        self.due = 0 if backend == "native" else HOT * max(1, len(ops) / USUAL_OPERATIONS) ** 2
        self.function, self.is_part, self.work = function, is_part, 0.0
        self.last: tuple[Any, float] = None, 0.0
        self.meets_nans = False  # so that speculating is of no use
        self.obstacle: Any = None  # why there is no native form

    def is_hot(self, inputs: Sequence[Any]) -> bool:
        sizes = [
            value.shape if type(value) is np.ndarray else value if type(value) is int else None for value in inputs
        ]
        if sizes != self.last[0] and self.work < self.due:
            self.last = sizes, Estimate(self.function, inputs).total
        self.work += self.last[1]
        return self.work >= self.due

    def native(self, fallback: Callable[..., Any], inputs: Sequence[Any]) -> Callable[..., Any] | None:
        from ssagrad.native.driver import NativeFunction, obstacles  # only now, since Numba is slow to import
        from ssagrad.native.orders import in_numpy_order

        try:
            run = NativeFunction(self.function, fallback, inputs, self.meets_nans).run
        except obstacles() as obstacle:
            self.obstacle = obstacle.with_traceback(None)
            return None
        return in_numpy_order(self.function, run) if self.is_part else run

    def gains_from_splitting(self, inputs: Sequence[Any]) -> bool:
        """Whether untyped code would be faster, because it can send the loops to native code one by one."""
        estimate, blocks = Estimate(self.function, inputs), getattr(self.obstacle, "blocks", None)
        free = [loop for loop in estimate.loops if blocks and not blocks(loop, self.function)]
        nested = {op for loop in free for region in loop.regions for op in region.walk()}
        gained = sum(estimate.loops[loop] for loop in free if loop not in nested)
        return gained > 200 and (estimate.total - gained) * DISPATCH_PENALTY < estimate.total


class Kernel:
    """`run(*inputs)` gives a tuple of results, or None if untyped code should do the work.

    With `may_decline`, it gives None in place of raising. One that `is_outermost` gives None when it `is_due` to go
    native, and waits for `go_native`.
    """

    def __init__(self, function: Function, backend: str, may_decline: bool = False, is_outermost: bool = False) -> None:
        self.function, self.may_decline, self.is_outermost = function, may_decline, is_outermost
        aliases = Aliases(function.body)
        self.written = [k for k, param in enumerate(function.body.params) if aliases.is_written(param)]
        self.speculates = needs_care(function) and not has_effects(function.body)
        self.meter = Meter(function, backend, is_part=not is_outermost)
        self.is_due = False
        self.run: Callable[..., Any] = self.run_metered if self.meter.can_gain else self.run_python

    @functools.cached_property
    def careful(self) -> Callable[..., tuple]:
        return pipeline.load_python(self.function, self.may_decline)

    @functools.cached_property
    def plain(self) -> Callable[..., tuple]:
        return pipeline.load_python(speculate(self.function))

    def run_python(self, *inputs: Any) -> Any:
        if self.speculates:
            results = attempt(self.plain, self.written, *inputs)
            if results is not None:
                return results
        results = attempt(self.careful, self.written, *inputs) if self.may_decline else self.careful(*inputs)
        if self.speculates and results is not None:  # it was a NaN, which is likely to come again
            self.speculates, self.meter.meets_nans = False, True
        return results

    def run_anyhow(self, *inputs: Any) -> Any:
        """For a caller that has no untyped code to turn to."""
        results = self.run(*inputs)
        return self.run_python(*inputs) if results is None else results

    def run_metered(self, *inputs: Any) -> Any:
        if not self.meter.is_hot(inputs):
            return self.run_python(*inputs)
        self.is_due = True
        if self.is_outermost:
            return None
        self.go_native(inputs)
        return self.run(*inputs)

    def go_native(self, inputs: Sequence[Any]) -> bool:
        native = self.meter.native(self.run_python, inputs)
        self.run = native or (decline if self.meter.gains_from_splitting(inputs) else self.run_python)
        self.is_due = False
        return native is not None


def decline(*_: Any) -> None:
    return None
