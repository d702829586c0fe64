"""Run a typed function natively, compiling whichever kernel its inputs turn out to need."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.analysis.effects import all_ops
from ssagrad.analysis.work import Estimate
from ssagrad.ir.nodes import Function, Region
from ssagrad.native.boundary import small_extents
from ssagrad.native.cache import load_kernel
from ssagrad.native.caller import write_kernel
from ssagrad.native.kernel import KernelBuilder, are_large
from ssagrad.native.scalars import NotNative
from ssagrad.optimize.speculate import needs_care, speculate
from ssagrad.pipeline import reasons_to_stay_untyped
from ssagrad.runtime import intrinsics
from ssagrad.runtime.errors import Location
from ssagrad.runtime.exhaustion import TapeTooLong
from ssagrad.runtime.units import raises_on_float_errors
from ssagrad.runtime.workspace import with_memory

MOST_KERNELS = 8


def obstacles() -> tuple[type[Exception], ...]:
    """What building a kernel may raise, if the function has to stay in Python."""
    return NotNative, *reasons_to_stay_untyped()


def longest_taping_loop(function: Function, inputs: Sequence[Any]) -> Location | None:
    times = Estimate(function, inputs).loops
    taping = [loop for loop in times if any(op.prim is intrinsics.push for op in all_ops(Region(ops=[loop])))]
    return max(taping, key=times.__getitem__).loc if taping else None


class NativeFunction:
    """`run(*inputs)` gives the results, from `fallback` whenever native code cannot vouch for them."""

    def __init__(
        self, function: Function, fallback: Callable[..., Any], example: Sequence[Any], meets_nans: bool
    ) -> None:
        """Raises `NotNative` if the function has no native form."""
        self.function, self.fallback = function, fallback
        self.careful, self.cautious = meets_nans or not needs_care(function), False
        self.kernels: dict[tuple, Callable[..., tuple]] = {}
        self.lock = threading.Lock()
        self.current = self.kernel(example)

    def key(self, inputs: Sequence[Any]) -> tuple:
        return small_extents(inputs), are_large(inputs), self.careful, self.cautious

    def kernel(self, example: Sequence[Any]) -> Callable[..., tuple]:
        with self.lock:
            key = self.key(example)
            if key not in self.kernels:
                if len(self.kernels) >= MOST_KERNELS:
                    raise NotNative("too many different shapes")
                function = self.function if self.careful else speculate(self.function, for_python=False)
                built = KernelBuilder(function, small_extents(example), self.cautious, example, not are_large(example))
                self.kernels[key] = with_memory(
                    load_kernel(lambda module, cached: write_kernel(module, built, cached), function.name)
                )
            return self.kernels[key]

    def run(self, *inputs: Any) -> Any:
        kernel = self.current
        if raises_on_float_errors():
            return self.fallback(*inputs)
        try:
            return kernel(*inputs)
        except (LookupError, ArithmeticError) as error:
            reason = type(error)
        except MemoryError:
            if (loop := longest_taping_loop(self.function, inputs)) is None:
                raise
            raise TapeTooLong(loop) from None
        return self.recover(kernel, reason, inputs)

    def recover(self, failed: Callable[..., tuple], reason: type, inputs: Sequence[Any]) -> Any:
        was_fitting = self.kernels.get(self.key(inputs)) is failed
        if reason is FloatingPointError and not self.careful:
            self.careful = True
        elif reason is LookupError and was_fitting and not self.cautious:
            self.cautious = True
        elif reason is not LookupError or was_fitting:
            return self.fallback(*inputs)
        try:
            self.current = self.kernel(inputs)
        except obstacles():
            return self.fallback(*inputs)
        return self.run(*inputs)
