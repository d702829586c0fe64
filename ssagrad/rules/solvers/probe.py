"""Sample a callback's derivative in a random direction of whatever is being differentiated.

A grid that resolves a function need not resolve its derivative: think of a forcing term whose amplitude is now zero.
And a jump whose place depends on the inputs adds a term that no sample of the derivative shows. Probes find both.
"""

import math
import operator
import types
from collections import deque
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ssagrad.rules.registry import constant, twin
from ssagrad.runtime.forward import Forward
from ssagrad.runtime.memory import buffer_for, is_numeric, owner_of, view_into
from ssagrad.runtime.opaque import is_active
from ssagrad.runtime.reverse import Adjoint
from ssagrad.runtime.sweep import Call, Pair, Sweep

# Which smooth piece the arguments lie on, for the functions that have both a rule and several pieces.
PIECES: dict[Any, Callable[..., Any]] = {
    function: piece
    for functions, piece in (
        ((np.maximum, np.minimum, np.fmax, np.fmin), np.greater),
        ((abs, np.abs, np.fabs, math.fabs, np.heaviside), lambda x, *_: np.real(x) > 0),
        ((np.copysign, math.copysign), lambda a, b: np.signbit(np.multiply(a, b))),
        ((operator.mod, np.mod, np.fmod, math.fmod), np.floor_divide),
    )
    for function in functions
}


class RandomTangents(dict):
    """A sweep's table with random tangents in place of its shadows, each made when first asked for."""

    def __init__(self, source: dict[int, Any]) -> None:
        self.source, self.rng = source, np.random.default_rng(0)
        self.made: dict[int, Any] = {}

    def __bool__(self) -> bool:
        return True

    def __contains__(self, key: Any) -> bool:
        return self.get(key) is not None

    def get(self, key: Any, default: Any = None) -> Any:
        if key in self.source and not super().__contains__(key):
            self[key] = self.tangent(self.source[key])
        return super().get(key, default)

    def tangent(self, shadow: Any) -> Any:
        """What shares a shadow shares a tangent."""
        if type(shadow) is tuple:
            return tuple(map(self.tangent, shadow))
        if type(shadow) is np.ndarray:
            owner = owner_of(shadow)
            if id(owner) not in self.made:
                buffer = self.made[id(owner)] = buffer_for(owner)
                buffer[:] = self.rng.uniform(0.5, 1.5, buffer.size)
            return view_into(self.made[id(owner)], owner, shadow)
        if id(shadow) in self.made:
            return self.made[id(shadow)]
        if type(shadow) is Adjoint or is_numeric(shadow):
            self.made[id(shadow)] = np.float64(self.rng.uniform(0.5, 1.5))
        elif type(shadow) in (dict, list, deque):
            result = self.made[id(shadow)] = shadow.copy()
            for key in shadow if type(shadow) is dict else range(len(shadow)):
                result[key] = self.tangent(shadow[key])
        return self.made.get(id(shadow))


class Probe(Forward):
    """A forward sweep that varies what another sweep follows, and notes each decision that depends on it."""

    mode = "probe"  # in which only code without such decisions is typed

    def __init__(self, sweep: Sweep) -> None:
        super().__init__(sweep.program)
        self.typed = sweep.typed
        self.table = RandomTangents(sweep.table)
        self.decisions: list[bytes] = []
        self.observer = self.note
        self.depth = 0  # of calls
        self.may_decide = False  # until some call is not typed as a whole

    def call_with(self, names: tuple[str, ...], callee: Any, shadow: Any, *flat: Any) -> Pair:
        self.may_decide |= self.depth > 0
        self.depth += 1
        try:
            y, tangent = super().call_with(names, callee, shadow, *flat)
        finally:
            self.depth -= 1
        self.note(callee, Call((callee, *flat[::2]), (shadow, *flat[1::2]), names), y, tangent)
        return y, tangent

    def vary(self, function: Any, *flat: Any) -> Pair:
        """A call that may be typed whatever it decides."""
        self.mode = "forward"
        try:
            return self.call(function, None, *flat)
        finally:
            self.mode = "probe"

    def finite(self, y: Any, tangent: Any) -> np.ndarray:
        """A tangent that is not finite guides nothing; the real sweep will report it."""
        tangent = self.find(y, tangent)
        return np.zeros_like(y) if tangent is None else np.where(np.isfinite(tangent), tangent, 0)

    def note(self, callee: Any, call: Call, y: Any, tangent: Any) -> None:
        """`call` lists the callee before its arguments."""
        if self.mode != "probe":
            return
        is_piecewise = isinstance(callee, (np.ufunc, types.BuiltinFunctionType)) and callee in PIECES
        if is_piecewise and tangent is not None and not call.names:
            self.decisions.append(np.asarray(PIECES[callee](*call.args[1:])).tobytes())
        elif tangent is None and is_numeric(y) and is_active(self, call.args, call.shadows):
            if np.all(np.real(y) % 1 == 0):
                self.decisions.append(np.asarray(y).tobytes())


constant(Probe, pure=False)


def probes(value: Any) -> tuple[Probe, ...]:
    """One probe for each of the nested derivatives now being taken that `value` is active in."""
    return ()


def probes_twin(sweep: Sweep, value: Any, shadow: Any) -> Pair:
    # When this code is differentiated in its turn, the call of `probes` here comes to the enclosing sweep's twin.
    enclosing = probes(value)
    return (*enclosing, Probe(sweep)) if is_active(sweep, [value], [shadow]) else enclosing, None


twin(probes_twin, probes)


def repeated(function: Any) -> Any:
    """Mark a function of the solvers' own that is called so often that it is worth specialising by itself."""
    function.is_repeated = True
    return function


constant(repeated, pure=False)


def observed(x: np.ndarray) -> np.ndarray:
    """`x` stacked on its tangent, as a constant, so that code which runs under a probe can steer by both."""
    return np.array([x, np.zeros_like(x)])


def observed_twin(sweep: Sweep, x: np.ndarray, shadow: Any) -> Pair:
    tangent = sweep.find(x, shadow)
    return observed(x) if tangent is None else np.array([x, tangent]), None


constant(observed)
twin(observed_twin, observed)


class Sample(NamedTuple):
    rows: np.ndarray  # the value, then its tangent under each probe
    decisions: list[bytes]


def sample(found: Sequence[Probe], function: Any, t: float, state: np.ndarray | None = None) -> Sample:
    """Evaluate `function(t)`, or `function(t, y)` where `state` has `y` and its tangents as rows."""
    rows, decisions = [], list[bytes]()
    for k, probe in enumerate(found, 1):
        probe.decisions = decisions
        y, tangent = probe.call(function, None, t, None, *(() if state is None else (state[0].copy(), state[k].copy())))
        rows.append(probe.finite(y, tangent))
    return Sample(np.array([y, *rows]), decisions)


def has_moving_jump(evaluate: Callable[[Any], Sample], points: Sequence[Any], samples: Sequence[Sample]) -> bool:
    """Whether the function jumps where a decision changes. For higher derivatives, a kink counts too."""
    count = 1 if len(samples[0].rows) == 2 else None
    noise = 1e-6 * np.max([np.abs(each.rows[:count]) for each in samples], axis=0)

    def differ(left: Sample, right: Sample) -> bool:
        return bool(np.any(np.abs(right.rows - left.rows)[:count] > noise))

    for start, end, left, last in zip(points, points[1:], samples, samples[1:]):
        for _ in range(16):
            if left.decisions == last.decisions:
                break
            low, high, right = start, end, last
            for halvings in range(44):
                if halvings >= 10 and not differ(left, right):
                    break
                middle = 0.5 * (low + high)
                between = evaluate(middle)
                if between.decisions == left.decisions:
                    low, left = middle, between
                else:
                    high, right = middle, between
            if differ(left, right):
                return True
            start, left = high, right
    return False
