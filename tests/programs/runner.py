"""Hold derivatives of whole programs against the plain function.

A case file defines `cases()`, which yields the fields of `Case` as dicts.
"""

import contextlib
import dataclasses
import importlib
import io
import pkgutil
import re
import warnings
from collections.abc import Callable

import numpy as np
import pytest

import ssagrad
from tests import oracle


@dataclasses.dataclass
class Case:
    fn: Callable  # returns a real scalar
    args: Callable  # makes fresh arguments
    name: str
    wrt: tuple = (0,)
    kwargs: dict = dataclasses.field(default_factory=dict)
    expect: tuple | None = None  # the gradients, where finite differences cannot judge
    raises: type | None = None  # what the plain call raises
    may_refuse: bool = False  # a refusal that names the line passes too
    rtol: float = 1e-6
    step: float = 1e-4

    @property
    def is_smooth(self):
        return self.expect is None and self.raises is None and not self.kwargs

    def chosen(self, args):
        return [args[k] for k in self.wrt]

    def direction(self):
        """A random change to each differentiated leaf, in proportion to its size."""
        parts = oracle.leaves(self.chosen(self.args()))
        changes = oracle.random_like(parts, np.random.default_rng(0))
        for k, leaf in enumerate(parts):
            sizes = np.abs(np.asarray(leaf))
            changes[k] *= float(np.median(sizes[np.isfinite(sizes) & (sizes > 0)])) if sizes.any() else 1.0
        return changes

    def slopes(self, function, direction, like):
        def with_chosen(*chosen):
            args = list(self.args())
            for k, value in zip(self.wrt, chosen):
                args[k] = value
            return function(*args, **self.kwargs)

        return oracle.slopes(with_chosen, self.chosen(self.args()), direction, like, self.step)

    def tangent(self, function, direction, backend):
        args = self.args()
        chosen = dict(zip(self.wrt, oracle.with_leaves(self.chosen(args), iter(direction), lambda _: None)))
        return ssagrad.jvp(function, args, [chosen.get(k) for k in range(len(args))], backend=backend)[1]

    def assert_slope(self, got, direction):
        want = self.slopes(lambda *args, **kwargs: float(self.fn(*args, **kwargs)), direction, 0.0)
        rounding = 1e-3 * abs(float(self.fn(*self.args(), **self.kwargs)))
        oracle.assert_close([got], want, self.rtol, floor=rounding)

    @contextlib.contextmanager
    def judged(self):
        with warnings.catch_warnings(action="ignore"):
            try:
                yield
            except ssagrad.UnsupportedError as error:
                if not (self.may_refuse and re.search(r"\.py:\d+", str(error))):
                    raise


def load_cases(*folders):
    found = []
    for folder in folders:
        package = importlib.import_module(f"tests.programs.{folder}")
        for file in pkgutil.iter_modules(package.__path__):
            for fields in importlib.import_module(f"{package.__name__}.{file.name}").cases():
                found.append(Case(**{**fields, "name": f"{file.name}.{fields.get('name', fields['fn'].__name__)}"}))
    return found


def discrete_state(value):
    """The integers and random streams inside `value`."""
    if isinstance(value, np.random.Generator):
        return repr(value.bit_generator.state)
    if isinstance(value, int | np.integer | np.ndarray) and not oracle.is_leaf(value):
        return value.tolist() if isinstance(value, np.ndarray) else value
    return [discrete_state(part) for part in oracle.children(value).values()]


def observe(case, function):
    """The result of a call, the floats in its arguments afterwards, and the effects that must match exactly."""
    args = case.args()
    np.random.seed(0)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        result = function(*args, **case.kwargs)
    return result, oracle.leaves(args), (printed.getvalue(), discrete_state(args), np.random.random())


def check_gradient(case, value_and_grad):
    with case.judged():
        if case.raises:
            with pytest.raises(case.raises) as caught:
                value_and_grad(*case.args(), **case.kwargs)
            assert not isinstance(caught.value, ssagrad.UnsupportedError)
            return
        want, want_floats, want_effects = observe(case, case.fn)
        for _ in range(2):  # the second call must not see the first one's tape
            (value, gradients), floats, effects = observe(case, value_and_grad)
            assert effects == want_effects
            for got, expected in zip([value, *floats], [want, *want_floats], strict=True):
                np.testing.assert_allclose(got, expected, rtol=case.rtol * 1e-2, atol=1e-12)
            check_entries(case, list(gradients))
            for array in (leaf for leaf in oracle.leaves(gradients) if isinstance(leaf, np.ndarray)):
                assert not any(np.shares_memory(array, other) for other in floats)
                array[...] = np.nan


def check_entries(case, gradients):
    if case.expect is not None:
        for got, want in zip(oracle.leaves(gradients), oracle.leaves(case.expect), strict=True):
            np.testing.assert_allclose(got, want, rtol=case.rtol, atol=1e-300)
        return
    primal = case.chosen(case.args())
    parts, direction = oracle.leaves(gradients, primal), case.direction()
    for part, leaf in zip(parts, oracle.leaves(primal), strict=True):
        assert (np.shape(part), np.result_type(part)) == (np.shape(leaf), np.result_type(leaf))
    case.assert_slope(oracle.inner(parts, direction), direction)


def check_reverse(case, backend):
    check_gradient(case, ssagrad.value_and_grad(case.fn, case.wrt, backend=backend))


def check_forward(case, backend):
    direction = case.direction()
    with case.judged():
        case.assert_slope(case.tangent(case.fn, direction, backend), direction)


def check_second_order(case, backend):
    gradient, direction = ssagrad.grad(case.fn, case.wrt, backend=backend), case.direction()
    like = tuple(case.chosen(case.args()))
    with case.judged():
        got = oracle.leaves(case.tangent(gradient, direction, backend), like)
        oracle.assert_close(got, case.slopes(gradient, direction, like), 100 * case.rtol)
