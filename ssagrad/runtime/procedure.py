"""A function or a loop, ready to be run with shadows."""

from collections.abc import Callable
from typing import Any

from ssagrad.runtime.sweep import Sweep

UNTYPED = object()  # what a unit gives for arguments that it recognises as needing the untyped code


class Procedure:
    """`twin` works on anything. Each of `units` is specialised, and gives None for arguments that it does not fit."""

    def __init__(self, twin: Callable[..., Any] | None = None, units: list[Callable[..., Any]] | None = None) -> None:
        self.twin = twin
        self.units = {"reverse": units or [], "forward": [], "probe": []}

    def run(self, sweep: Sweep, *flat: Any) -> Any:
        while sweep.typed:
            for unit in self.units[sweep.mode]:
                result = unit(sweep, *flat)
                if result is not None:
                    break
            else:
                if self.specialise(sweep, flat):
                    continue
                break
            if result is UNTYPED:
                break
            return result
        return self.untyped()(sweep, *flat)

    def untyped(self) -> Any:
        return self.twin

    def specialise(self, sweep: Sweep, flat: tuple) -> bool:
        """Add a unit for these arguments, if a compiler is at hand."""
        return False
