"""Compare every entry of a derivative with central differences."""

import contextlib
import copy
import random
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ssagrad.api import Backend
from ssagrad.derived import parameter_names
from ssagrad.program import program_for
from ssagrad.runtime import drivers
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.structures import Layout, like

MOST_OUTPUTS = 1000  # beyond this many numbers in the result, random combinations of them are compared
COMBINATIONS = 8
MOST_LISTED = 5


class Mismatch(NamedTuple):
    excess: float  # the difference, in units of what is allowed
    entry: str
    output: str
    found: float
    expected: float


@contextlib.contextmanager
def same_draws() -> Iterator[None]:
    """Leave the global random streams as they were."""
    states = np.random.get_state(), random.getstate()
    try:
        yield
    finally:
        np.random.set_state(states[0])
        random.setstate(states[1])


def copy_of(value: Any) -> Any:
    """A deep copy. Where something refuses to be copied, as an open file does, the numbers around it still are."""
    try:
        return copy.deepcopy(value)
    except (TypeError, ValueError, copy.Error):
        layout = Layout(value)
        return layout.build([copy.copy(leaf) for leaf in layout.leaves], keep=True)


def widened(leaf: Any) -> Any:
    """A copy in double precision."""
    wide = np.array(leaf, complex if np.iscomplexobj(leaf) else float)
    return wide if type(leaf) is np.ndarray else wide[()] if isinstance(leaf, np.generic) else wide.item()


def coordinates(leaves: list[Any]) -> np.ndarray:
    """The entries of all the leaves as one real vector, with each imaginary part after its real part."""
    return np.concatenate([np.ravel(widened(leaf)).view(float) for leaf in leaves] or [np.empty(0)])


def from_coordinates(leaves: list[Any], vector: np.ndarray) -> list[Any]:
    """The inverse of `coordinates`, in the shapes of `leaves` and in their order in memory."""
    found, start = [], 0
    for leaf in leaves:
        end, entries = start + np.size(leaf) * (1 + np.iscomplexobj(leaf)), np.array(widened(leaf))
        entries.flat[:] = np.array(vector[start:end]).view(entries.dtype)
        found.append(like(widened(leaf), entries))
        start = end
    return found


def coordinate_names(name: str, leaf: Any) -> list[str]:
    places = [f"{name}{list(index) or ''}" for index in np.ndindex(np.shape(leaf))]
    return [f"{place}.{part}" for place in places for part in ("real", "imag")] if np.iscomplexobj(leaf) else places


def precision(leaves: list[Any]) -> float:
    return max([np.finfo(float).eps, *(float(np.finfo(np.result_type(x)).eps) for x in leaves if is_inexact(x))])


def is_inexact(leaf: Any) -> bool:
    return np.result_type(leaf).kind in "fc"


class Comparison:
    """A function of nested arguments, seen as a map between real vectors."""

    def __init__(self, function: Callable[..., Any], args: tuple) -> None:
        self.function, self.args = function, args
        layouts, names = [Layout(arg) for arg in args], parameter_names(function, len(args))
        places = [(position, k) for position, layout in enumerate(layouts) for k in range(len(layout.leaves))]
        self.places = [(position, k) for position, k in places if is_inexact(layouts[position].leaves[k])] or places
        self.leaves = [layouts[position].leaves[k] for position, k in self.places]
        self.names = [
            f"{name} (argument {position})"
            for (position, k), leaf in zip(self.places, self.leaves)
            for name in coordinate_names(names[position] + layouts[position].name(k), leaf)
        ]
        if not self.names:
            raise ValueError("check_grad needs an argument that holds a number")
        self.point = coordinates(self.leaves)
        self.output = Layout(self.call(self.point))
        self.value = coordinates(self.output.leaves)
        if not self.value.size:
            raise ValueError("check_grad needs a result that holds a number")
        if not np.allclose(self.value, self.shifted(0, 0.0), rtol=1e-12, atol=0, equal_nan=True):
            raise ValueError("check_grad needs a function that gives the same result for the same arguments")
        self.weights = None
        self.outputs = [
            name
            for k, leaf in enumerate(self.output.leaves)
            for name in coordinate_names(f"result{self.output.name(k)}", leaf)
        ]
        if self.value.size > MOST_OUTPUTS:
            self.weights = np.random.default_rng(0).standard_normal((COMBINATIONS, self.value.size))
            self.outputs = ["a weighted sum of the result"] * COMBINATIONS

    def call(self, point: np.ndarray) -> Any:
        layouts = [Layout(copy_of(arg)) for arg in self.args]
        for (position, k), leaf in zip(self.places, from_coordinates(self.leaves, point)):
            layouts[position].leaves[k] = leaf
        with same_draws():
            return self.function(*(layout.build(layout.leaves, keep=True) for layout in layouts))

    def shifted(self, entry: int, step: float) -> np.ndarray:
        """The result when one entry moves, or NaNs if that leaves the function's domain."""
        point = self.point.copy()
        point[entry] += step
        try:
            with warnings.catch_warnings(action="ignore"):
                value = coordinates(Layout(self.call(point)).leaves)
        except Exception:
            return self.value * np.nan
        return value if value.shape == self.value.shape else self.value * np.nan

    def jacobian(self, backend: str) -> np.ndarray:
        """What ssagrad gives, in the precision of the arguments, with a row for each of `outputs`."""
        positions = list(dict.fromkeys(position for position, _ in self.places))
        layouts, rows = {position: Layout(self.args[position]) for position in positions}, []
        with same_draws(), Headroom():
            args = [copy_of(arg) for arg in self.args]
            _, back = drivers.vjp(program_for(backend), self.function, args, (), positions, reusable=True)
            for weights in np.eye(self.value.size) if self.weights is None else self.weights:
                cotangents = back(self.output.build(from_coordinates(self.output.leaves, weights)))
                found = {k: layouts[k].match(each, "the gradient") for k, each in zip(positions, cotangents)}
                rows.append(coordinates([found[position][k] for position, k in self.places]))
        return np.array(rows)

    def differences(self, entry: int, step: float) -> tuple[np.ndarray, np.ndarray]:
        """An estimate of one column of the Jacobian, and a bound on its error."""
        changes = np.array([self.shifted(entry, part * step) - self.value for part in (-1, -0.5, 0.5, 1)])
        rounding = 4 * precision(self.output.leaves) * (abs(self.value) + abs(changes).max(0)) / step
        if self.weights is not None:
            changes, rounding = changes @ self.weights.T, abs(self.weights) @ rounding
        far_left, left, right, far_right = changes / step
        coarse, fine = (far_right - far_left) / 2, right - left
        # At a kink any slope between those of its sides is right. This is their gap, and is tiny where there is none.
        gap = abs(4 * (right + left) - (far_right + far_left))
        error = 4 * abs(fine - coarse) + 0.501 * gap + rounding
        return (4 * fine - coarse) / 3, np.where(np.isnan(error), np.inf, error)

    def mismatches(self, entry: int, found: np.ndarray, allowed: np.ndarray) -> list[Mismatch]:
        """Try steps of several sizes, and trust for each output the one with the least error."""
        size = abs(self.point[entry])
        scales = dict.fromkeys([max(size, 1.0), size or 1.0])
        best, least = np.full(len(found), np.nan), np.full(len(found), np.inf)
        for step in (factor * scale for factor in (1e-5, 1e-7, 1e-3, 1e-2) for scale in scales):
            estimate, error = self.differences(entry, step)
            best, least = np.where(error < least, estimate, best), np.minimum(error, least)
            if np.all(abs(found - best) <= allowed):
                return []
        if np.all(np.isinf(least)):
            raise ValueError(f"the function has no finite value on both sides of {self.names[entry]}")
        excess = np.where(np.isfinite(found), abs(found - best) / (allowed + least + np.finfo(float).tiny), np.inf)
        return [
            Mismatch(excess[k], self.names[entry], self.outputs[k], found[k], best[k])
            for k in np.flatnonzero((excess > 1) & np.isfinite(least))
        ]


def check_grad(
    f: Callable[..., Any], /, *args: Any, rtol: float | None = None, atol: float = 0.0, backend: Backend = "auto"
) -> None:
    """Raise `AssertionError` unless the derivative of `f` at `args` agrees with central differences in every entry.

    The result may be of any type. `f` gets copies of the arguments, and is called at least four times for each of
    their entries. Integers are held fixed unless there are no other numbers. `rtol` is by default 1e-6, or 1e-3 in
    single precision, and the estimated error of the differences is allowed on top of it.
    """
    comparison = Comparison(f, args)
    jacobian, eps = comparison.jacobian(backend), precision([*comparison.leaves, *comparison.output.leaves])
    rtol = (1e-6 if eps < 1e-10 else max(1e-3, 20 * eps)) if rtol is None else rtol
    sizes = np.where(np.isfinite(jacobian), abs(jacobian), 0.0)
    # An entry in which large terms cancel keeps their rounding errors.
    allowed = atol + rtol * sizes + 100 * eps * sizes.max(1, keepdims=True)
    with np.errstate(all="ignore"):
        wrong = [each for k, pair in enumerate(zip(jacobian.T, allowed.T)) for each in comparison.mismatches(k, *pair)]
    if wrong:
        name = getattr(f, "__name__", type(f).__name__)
        lines = [
            f"  {each.output} by {each.entry}: ssagrad gives {each.found:.8g}, differences give {each.expected:.8g}"
            for each in sorted(wrong, reverse=True)[:MOST_LISTED]
        ]
        title = f"The derivative of `{name}` disagrees with central differences in {len(wrong)} of {sizes.size} entries"
        raise AssertionError("\n".join([f"{title}. The worst:", *lines]))
