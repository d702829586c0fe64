"""Reverse mode in untyped code: each call that was resolved at run time leaves its pullback on the tape."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.runtime import calls
from ssagrad.runtime.entries import Pull, Rule
from ssagrad.runtime.memory import NUMBERS, PYTHON_NUMBERS, is_basic, is_numeric, positions_in, same_contents, zeros_for
from ssagrad.runtime.primitives import convert, is_short_integer, last_writes, scale, scatter_add, unbroadcast
from ssagrad.runtime.structures import is_leaf, like
from ssagrad.runtime.sweep import Call, Pair, Poison, Sweep

SMALL = 256  # arrays up to this size are copied without looking for an earlier copy


class Adjoint:
    """The shadow of a number."""

    __slots__ = ("value", "is_complex")

    def __init__(self, is_complex: bool) -> None:
        self.value: Any = 0.0
        self.is_complex = is_complex


def accumulate(shadow: Any, cotangent: Any) -> None:
    """Add a cotangent, undoing the broadcasting and the promotion to complex that it came through."""
    if type(shadow) is Adjoint:
        if type(cotangent) is np.ndarray:
            cotangent = np.sum(cotangent)
        if not shadow.is_complex and isinstance(cotangent, (complex, np.complexfloating)):
            cotangent = cotangent.real
        shadow.value += cotangent
        return
    if type(cotangent) is np.ndarray and cotangent.shape != shadow.shape:
        cotangent = unbroadcast(
            np.broadcast_to(cotangent, np.broadcast_shapes(cotangent.shape, shadow.shape)), shadow.shape
        )
    cotangent = cotangent if shadow.dtype.kind == "c" else cotangent.real
    if shadow.flags.writeable:
        shadow += cotangent
    else:
        pull_read(shadow, ..., cotangent)


def pull_read(shadow: np.ndarray, index: Any, result: Any) -> None:
    cotangent = result.value if type(result) is Adjoint else result
    if not shadow.flags.writeable:  # a view that may overlap itself, as those of `broadcast_to` do
        memory, positions = positions_in(shadow, index)
        scatter_add(memory, positions, cotangent)
    elif type(result) is Adjoint:
        shadow[index] += cotangent
    else:
        scatter_add(shadow, index, cotangent)


def cotangent_in(shadow: Any) -> Any:
    if type(shadow) is tuple:
        return tuple([cotangent_in(part) for part in shadow])
    return np.asarray(shadow.value)[()] if type(shadow) is Adjoint else shadow


def pull_elementwise(partial: Callable[..., Any], held: list, source: Any, result: Any) -> None:
    accumulate(source, scale(result.value if type(result) is Adjoint else result, partial(*held).conjugate()))


def pull_back(pull: Callable[..., Any], cotangent: Any, held: list) -> Any:
    """Rules are written as plain transposes, and the adjoint is the conjugate of that."""
    if isinstance(cotangent, tuple):
        conjugated = tuple([part.conjugate() for part in cotangent])
    else:
        conjugated = cotangent.conjugate()
    return pull(conjugated, *held).conjugate()


def pull_structured(pull: Callable[..., Any], held: list, source: Any, result: Any) -> None:
    accumulate(source, pull_back(pull, cotangent_in(result), held))


def pull_write(shadow: np.ndarray, index: Any, source: Any) -> None:
    cotangent = shadow[index]
    if type(cotangent) is np.ndarray and source is not None:
        cotangent = cotangent.copy() if is_basic(index) else np.where(last_writes(shadow.shape, index), cotangent, 0)
    shadow[index] = 0
    if source is not None:
        accumulate(source, cotangent)


def pull_add_at(shadow: np.ndarray, index: Any, source: Any) -> None:
    accumulate(source, np.copy(shadow[index]))


def pull_unknown(shadow: Any, poison: Poison) -> None:
    if np.any(cotangent_in(shadow)):
        raise poison.error()


def pull_custom(back: Callable[[list], list], sources: list, outputs: list, results: list) -> None:
    seeds = [like(output, cotangent_in(result)) for output, result in zip(outputs, results)]
    for source, cotangent in zip(sources, back(seeds)):
        accumulate(source, cotangent)


def gather_reads(pull: Pull, call: Call, y: Any, hold: Callable[[Any], Any], elementwise: bool) -> list:
    """The arguments of a pull."""
    held = []
    for source, shape_only in pull.reads:
        value = source.value if type(source) is not int else y if source < 0 else call.args[source]
        if shape_only:
            value = np.shape(value)
        elif type(value) in PYTHON_NUMBERS:
            if elementwise or type(value) in (float, complex):
                value = np.complex128(value) if type(value) is complex else np.float64(value)  # which never raise
        elif type(value) not in NUMBERS:
            value = hold(value)
        if elementwise and not shape_only and is_short_integer(getattr(value, "dtype", None)):
            value = convert(value, np.result_type(y, 1.0))
        held.append(value)
    return held


def remember(copies: dict[tuple, np.ndarray], array: np.ndarray) -> np.ndarray:
    """A copy of `array`. One that is read again and again without changing is stored once."""
    if array.size <= SMALL:
        return array.copy(order="K")
    key = array.__array_interface__["data"][0], array.shape, array.strides
    if key not in copies or not same_contents(copies[key], array):
        copies[key] = array.copy(order="K")
    return copies[key]


class Reverse(Sweep):
    mode = "reverse"
    call_with = calls.call_with

    def __init__(self, program: Any, reusable: bool = False) -> None:
        super().__init__(program)
        self.steps: list[tuple] = []
        self.copies: dict[tuple, np.ndarray] = {}
        self.shadows: list[Any] | None = [] if reusable else None  # to be zeroed before each pass

    def track(self, shadow: Any) -> Any:
        if self.shadows is not None:
            self.shadows.append(shadow)
        return shadow

    def new_shadow(self, value: Any) -> Any:
        if type(value) is float or type(value) is np.float64:
            return self.track(Adjoint(False))
        if isinstance(value, tuple):
            return tuple([self.new_shadow(part) for part in value])
        if not is_leaf(value):
            return None
        return self.track(zeros_for(value) if type(value) is np.ndarray else Adjoint(np.iscomplexobj(value)))

    def hold(self, value: Any) -> Any:
        """`value` as it is now, whatever is written to it later."""
        if type(value) is np.ndarray:
            return remember(self.copies, value) if is_numeric(value) else value.copy()
        if isinstance(value, (tuple, list)):
            items = [self.hold(item) for item in value]
            return items if type(value) is list else tuple(items)
        return value

    def derive(self, callee: Any, rule: Rule, plan: Sequence[Pull], call: Call, y: Any) -> Any:
        result = self.new_shadow(y)
        if result is not None:
            step = pull_elementwise if rule.elementwise else pull_structured
            for pull in plan:
                source = call.shadows[pull.position]
                if source is not None:
                    self.steps.append(
                        (step, pull.function, gather_reads(pull, call, y, self.hold, rule.elementwise), source, result)
                    )
        return result

    def read(self, shadow: np.ndarray, index: Any, y: Any) -> Any:
        result = self.new_shadow(y)
        self.steps.append((pull_read, shadow, self.hold(index), result))
        return result

    def write(self, shadow: np.ndarray, index: Any, source: Any) -> None:
        self.steps.append((pull_write, shadow, self.hold(index), source))

    def add_at(self, shadow: np.ndarray, index: Any, source: Any) -> None:
        self.steps.append((pull_add_at, shadow, self.hold(index), source))

    def unknown(self, value: Any, poison: Poison) -> Any:
        shadow = self.new_shadow(value)
        self.steps.append((pull_unknown, shadow, poison))
        return shadow

    def custom(self, back: Any, inputs: list[Pair], outputs: list[Any]) -> list[Any]:
        results = [self.new_shadow(output) for output in outputs]
        self.steps.append((pull_custom, back, [pair[1] for pair in inputs], outputs, results))
        return results

    def run_backwards(self, results: Sequence[Any], seeds: Sequence[Any]) -> None:
        """Seed the shadows of the results, and run every pullback."""
        for shadow in self.shadows or ():
            if type(shadow) is Adjoint:
                shadow.value = 0.0
            else:
                shadow[...] = 0
        steps = self.steps if self.shadows is None else list(self.steps)
        with np.errstate(all="ignore"):
            for shadow, seed in zip(results, seeds):
                if type(shadow) is Poison and seed is not None:
                    raise shadow.error()
                if shadow is not None and seed is not None:
                    accumulate(shadow, seed)
            while steps:
                step = steps.pop()
                step[0](*step[1:])
