"""Run a typed function natively, compiling whichever kernel its inputs turn out to need."""

import threading
from collections.abc import Callable, Sequence
from typing import Any

from ssagrad.ir.nodes import Function
from ssagrad.native.cache import load_kernel
from ssagrad.native.caller import write_kernel
from ssagrad.native.kernel import KernelBuilder, small_extents
from ssagrad.native.scalars import NotNative
from ssagrad.optimize.speculate import needs_care, speculate
from ssagrad.pipeline import reasons_to_stay_untyped
from ssagrad.runtime.workspace import Workspace

MOST_KERNELS = 8


def obstacles() -> tuple[type[Exception], ...]:
    """What building a kernel may raise, if the function has to stay in Python."""
    return NotNative, *reasons_to_stay_untyped()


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

    def kernel(self, example: Sequence[Any]) -> Callable[..., tuple]:
        with self.lock:
            extents = small_extents(example)
            key = extents, self.careful, self.cautious
            if key not in self.kernels:
                if len(self.kernels) >= MOST_KERNELS:
                    raise NotNative("too many different shapes")
                function = self.function if self.careful else speculate(self.function, for_python=False)
                built = KernelBuilder(function, extents, self.cautious, example)
                self.kernels[key] = Workspace(
                    load_kernel(lambda module, cached: write_kernel(module, built, cached), function.name)
                ).run
            return self.kernels[key]

    def run(self, *inputs: Any) -> Any:
        kernel = self.current
        try:
            return kernel(*inputs)
        except (LookupError, ArithmeticError) as error:
            reason = type(error)
        return self.recover(kernel, reason, inputs)

    def recover(self, failed: Callable[..., tuple], reason: type, inputs: Sequence[Any]) -> Any:
        extents = small_extents(inputs)
        if reason is FloatingPointError and not self.careful:
            self.careful = True
        elif (
            reason is LookupError
            and self.kernels.get((extents, self.careful, self.cautious)) is failed
            and not self.cautious
        ):
            self.cautious = True
        elif reason is not LookupError or self.kernels.get((extents, self.careful, self.cautious)) is failed:
            return self.fallback(*inputs)
        try:
            self.current = self.kernel(inputs)
        except obstacles():
            return self.fallback(*inputs)
        return self.run(*inputs)
