"""Typed code as untyped code calls it: with a shadow for each input and each result."""

import contextvars
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ssagrad.runtime.memory import zeros_for
from ssagrad.runtime.reverse import Reverse, accumulate, cotangent_in
from ssagrad.runtime.sweep import Sweep

Results = tuple[Sequence[Any], Sequence[Any]] | None  # values and shadows, or None if untyped code must do the work


def raises_on_float_errors() -> bool:
    """Typed code may drop or silence an overflow, so it must not run where one is meant to be caught."""
    is_set = contextvars.copy_context()  # NumPy keeps its settings there, and asking it is slow
    return bool(is_set) and "raise" in np.geterr().values()


def attempt(function: Callable[..., Any], written: Sequence[int], *inputs: Any) -> Any:
    """Call `function`. If it raises, undo its writes to the inputs at `written` and give None."""
    before = [(inputs[k], inputs[k].copy()) for k in written]
    try:
        return function(*inputs)
    except MemoryError:
        raise
    except Exception:
        for array, contents in before:
            if array.flags.writeable:
                array[...] = contents
        return None


@dataclass
class Signature:
    """The roles of a unit's inputs and results, by position."""

    shadowed: Sequence[int]  # active arrays
    numbers: Sequence[int]  # active numbers
    written: Sequence[int]
    seeded: Sequence[int]  # active results
    is_tidy: bool  # if it raises, it leaves behind nothing that has a derivative
    may_decline: bool  # it bets, or changes objects only at its end, so if it raises untyped code must run instead

    def admits(self, sweep: Sweep, shadows: Sequence[Any]) -> bool:
        for k in self.shadowed:
            if shadows[k] is not None and not shadows[k].flags.writeable:
                return False
        if sweep.handlers and raises_on_float_errors():
            return False
        return not (sweep.handlers and not self.is_tidy or sweep.sealed and self.written)

    def array_shadows(self, sweep: Sweep, inputs: Sequence[Any], shadows: list[Any]) -> list[Any]:
        """A shadow for each active array. One that is missing is made, and put in `shadows` if it will matter."""
        for k in self.shadowed:
            if shadows[k] is None and k in self.written:
                shadows[k] = sweep.ensure(inputs[k])
        return [zeros_for(inputs[k]) if shadows[k] is None else shadows[k] for k in self.shadowed]


def identify(result: Any, known: Sequence[Any]) -> int | None:
    """Where an array stands among others. A loop that swaps buffers gives back its inputs."""
    if type(result) is np.ndarray:
        for position, other in enumerate(known):
            if other is result:
                return position
    return None


@dataclass
class ReverseUnit:
    """A forward sweep `(tape, *inputs, *shadows)` and its pullback `(tape, *seeds)`."""

    signature: Signature
    forward: Callable[..., Any]
    pullback: Callable[..., Any]
    kept: Sequence[int]  # the inputs and, counting on, the results to which the tape refers
    is_reusable: bool

    def run(self, sweep: Reverse, inputs: Sequence[Any], shadows: list[Any]) -> Results:
        signature = self.signature
        tape: list[Any] = []
        if not signature.admits(sweep, shadows) or sweep.shadows is not None and not self.is_reusable:
            return None
        held = inputs
        if self.kept:
            held = [sweep.hold(value) if k in self.kept else value for k, value in enumerate(inputs)]
        arrays = signature.array_shadows(sweep, inputs, shadows) if signature.shadowed else ()
        if signature.may_decline:
            results = attempt(self.forward, [k + 1 for k in signature.written], tape, *held, *arrays)
        else:
            results = self.forward(tape, *held, *arrays)
        return None if results is None else self.record(sweep, self.pullback, tape, inputs, held, shadows, results)

    def record(
        self,
        sweep: Reverse,
        pullback: Any,
        saved: list,
        inputs: Sequence[Any],
        held: Sequence[Any],
        shadows: list[Any],
        results: Sequence[Any],
    ) -> Results:
        known, values, seeds = list(held), list(inputs), []
        for k, result in enumerate(results):
            position, is_seeded = identify(result, known), k in self.signature.seeded
            known.append(result)
            if position is None:
                values.append(result.copy(order="K") if len(inputs) + k in self.kept else result)
                shadows.append(sweep.new_shadow(result) if is_seeded else None)
            else:
                values.append(values[position])
                shadows.append(shadows[position])
            if is_seeded:
                seeds.append(zeros_for(result) if position is not None else shadows[-1])
        sweep.steps.append((pull_unit, pullback, saved, seeds, [shadows[k] for k in self.signature.numbers]))
        return values[len(inputs) :], shadows[len(inputs) :]


def pull_unit(pullback: Callable[..., Any], saved: list, seeds: list, sources: list) -> None:
    cotangents = pullback(saved.copy(), *[0.0 if seed is None else cotangent_in(seed) for seed in seeds])
    for source, cotangent in zip(sources, cotangents):
        if source is not None:
            accumulate(source, cotangent)


@dataclass
class ForwardUnit:
    """A function `(*inputs, *tangents of arrays, *tangents of numbers) -> (*results, *tangents)`."""

    signature: Signature
    kernel: Any

    def run(self, sweep: Sweep, inputs: Sequence[Any], shadows: list[Any]) -> Results:
        signature = self.signature
        if not signature.admits(sweep, shadows):
            return None
        numbers = [0.0 if shadows[k] is None else shadows[k] for k in signature.numbers]
        results = self.kernel.run(*inputs, *signature.array_shadows(sweep, inputs, shadows), *numbers)
        if results is None:
            return None
        count = len(results) - len(signature.seeded)
        known, tangents = list(inputs), dict(zip(signature.seeded, results[count:]))
        for k, result in enumerate(results[:count]):
            position, tangent = identify(result, known), tangents.get(k)
            known.append(result)
            if position is None and type(result) is np.ndarray and tangent is not None:
                tangent = zeros_for(result)
                tangent += tangents[k]
            shadows.append(tangent if position is None else shadows[position])
        return results[:count], shadows[len(inputs) :]
