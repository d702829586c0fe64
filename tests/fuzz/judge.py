"""Compare every way to differentiate a program with its plain call and with finite differences."""

import contextlib
import importlib.util
import io
import itertools
import os
import signal
import sys
import tempfile
import traceback
import warnings
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import numpy as np

import ssagrad
from ssagrad.derived import ENTRY_POINTS

FOLDER = tempfile.TemporaryDirectory(prefix="ssagrad-fuzz-")
NUMBERS = itertools.count()
INTENDED_ERRORS = (ValueError, IndexError, ZeroDivisionError, AssertionError)
GARBLED = "NumPy would overwrite"  # a documented refusal
SUBSETS = [(0, 1, 2, 3, 4), (0, 1, 2, 3, 4), (0,), (2,), (1, 3), (4,)]  # what is differentiated
OPTIONAL_PASSES = [
    "ssagrad.autodiff.sweeps.simplify",
    *(f"ssagrad.optimize.cleanup.{name}" for name in ("simplify", "hoist", "elide_copies")),
]
# Compiling is what takes the time, so each program gets one row. The lengths are prime to that of `SUBSETS`.
PLANS = {
    "python": [
        *[["grad"], ["jvp"], ["pullback"]] * 6,
        *[["grad erased", "jvp erased"], ["pullback erased"], ["grad unoptimised"]] * 3,
        *[["jvp unoptimised"], ["second"], ["second"], ["export"]],
    ],
    "native": [["grad"], ["grad"], ["jvp"], ["grad"], ["pullback"], ["grad"], ["second"]],
    "erased": [*[["grad", "pullback", "jvp"]] * 4, ["second"]],
}


class Failure(NamedTuple):
    check: str
    backend: str
    kind: str  # what shrinking preserves
    detail: str


class Outcome(NamedTuple):
    result: Any
    error: BaseException | None
    printed: str
    state: np.ndarray  # the arguments and the globals afterwards


class Hang(BaseException):
    """Not an `Exception`, so that neither the program nor the compiler catches it."""


@contextlib.contextmanager
def watchdog():
    """Turn a call that spins for FUZZ_PATIENCE seconds into a failure. Without that variable there is no limit."""

    def interrupt(*_):
        raise Hang

    signal.signal(signal.SIGVTALRM, interrupt)
    signal.setitimer(signal.ITIMER_VIRTUAL, float(os.environ.get("FUZZ_PATIENCE", 0)))
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)


def load(source):
    path = Path(FOLDER.name, f"program{next(NUMBERS)}.py")
    path.write_text(source)
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = sys.modules[path.stem] = importlib.util.module_from_spec(spec)  # exported code may import it
    spec.loader.exec_module(module)
    return module


def flat(parts):
    return np.concatenate([np.ravel(part) for part in parts]).astype(float)


def close(got, want, tolerance):
    scale = 1 + np.max(np.abs(want))
    return np.shape(got) == np.shape(want) and bool(np.all(np.abs(got - want) <= tolerance * scale))


class Trial:
    """One program at one point, with a direction in which to move the arguments at `wrt`."""

    def __init__(self, module, variant, wrt):
        self.module, self.variant, self.wrt = module, variant, wrt
        rng, args = np.random.default_rng(variant), module.arguments(variant)
        self.direction = [rng.uniform(-1, 1, np.shape(args[k]) or None) for k in wrt]
        self.tangents = tuple(dict(zip(wrt, self.direction)).get(k) for k in range(len(args)))
        self.plain = self.run(module.f)

    def run(self, function, step=0.0):
        module, args = self.module, list(self.module.arguments(self.variant))
        for k, change in zip(self.wrt, self.direction):
            args[k] += step * change
        result = error = None
        with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(action="ignore"):
            try:
                with watchdog():
                    result = function(*args)
            except (Exception, Hang) as raised:
                error = raised
        state = flat([*args, module.TABLE, module.total, module.STATE.mass, module.STATE.position])
        return Outcome(result, error, printed.getvalue(), state)

    def slope(self, function):
        """The derivative along the direction, or None near a kink or a jump, where step sizes or sides disagree."""
        step = 1e-5
        outcomes = [self.run(function, k * step) for k in (-2, -1, 0, 1, 2)]
        if any(outcome.error for outcome in outcomes):
            return None
        far_back, back, middle, near, far = (np.asarray(outcome.result, float) for outcome in outcomes)
        short, long = (near - back) / (2 * step), (far - far_back) / (4 * step)
        one_sided = (4 * near - far - 3 * middle) / (2 * step)
        return (4 * short - long) / 3 if close(short, long, 1e-6) and close(short, one_sided, 1e-6) else None

    def is_fit(self):
        """Whether the program is sound, and so tame that rounding does not decide its result."""
        if self.plain.error:
            return isinstance(self.plain.error, INTENDED_ERRORS) and np.max(np.abs(self.plain.state)) < 1e4
        if not isinstance(self.plain.result, float) or not np.max(np.abs([self.plain.result, *self.plain.state])) < 1e4:
            return False
        self.expected = self.slope(self.module.f)
        nearby = self.run(self.module.f, 1e-12)
        # A huge intermediate value can swallow the steps, and shows only when the other arguments move too.
        shaken = self.run(lambda *args: self.module.f(*(arg * (1 + 1e-12) for arg in args[:-1]), args[-1]))
        is_steady = not shaken.error and close(shaken.result, self.plain.result, 1e-7)
        return self.expected is not None and is_steady and close(nearby.state, self.plain.state, 1e-9)

    def along(self, gradients):
        assert [np.shape(each) for each in gradients] == [np.shape(each) for each in self.direction]
        return flat(gradients) @ flat(self.direction)

    def grad(self, backend, *args):
        value, gradients = ssagrad.value_and_grad(self.module.f, self.wrt, backend=backend)(*args)
        return value, self.along(gradients)

    def pullback(self, backend, *args):
        value, back = ssagrad.pullback(self.module.f, *args, backend=backend)
        first, second = (self.along([cotangents[k] for k in self.wrt]) for cotangents in (back(1.0), back(-2.0)))
        return value, np.array([first, second / -2])

    def jvp(self, backend, *args):
        return ssagrad.jvp(self.module.f, args, self.tangents, backend=backend)

    def second(self, backend, *args):
        function = ssagrad.value_and_grad(self.module.f, self.wrt, backend=backend)
        (value, _), (_, tangents) = ssagrad.jvp(function, args, self.tangents, backend=backend)
        return value, flat(tangents)

    def export(self, backend, *args):
        value, gradients = self.exported.value_and_grad_f(*args)
        return value, self.along(gradients)

    def curvature(self):
        gradient = ssagrad.grad(self.module.f, self.wrt, backend="python")
        return self.slope(lambda *args: flat(gradient(*args)))

    def difference(self, check, backend):
        """How a check departs from the plain call, as a kind and a detail, or None."""
        if check == "export":  # which may rehearse the function, so it gets a run of its own
            written = self.run(lambda *args: ssagrad.export(self.module.f, args, wrt=self.wrt, backend=backend))
            if written.error:
                is_expected = self.plain.error or GARBLED in str(written.error)
                return None if is_expected else ("cannot export", repr(written.error))
            self.exported = load(written.result)
        got, want = self.run(lambda *args: getattr(self, check)(backend, *args)), self.plain
        if GARBLED in str(got.error):
            return None
        if type(got.error).__name__ != type(want.error).__name__:
            detail = "".join(traceback.format_exception(got.error, limit=-4)) if got.error else repr(want.error)
            return f"raises {type(got.error).__name__}, not {type(want.error).__name__}", detail
        if got.printed != want.printed:
            return "printed text", f"{got.printed!r}, not {want.printed!r}"
        if not close(got.state, want.state, 1e-8):
            return "effects", f"arguments and globals are off by {got.state - want.state}"
        if want.error:
            return None
        value, derivative = got.result
        if not close(value, want.result, 1e-8):
            return "value", f"{value}, not {want.result}"
        expected = self.curvature() if check == "second" else np.broadcast_to(self.expected, np.shape(derivative))
        if expected is not None and not close(derivative, expected, 1e-5):
            return "derivative", f"{derivative}, not {expected}"
        return None


def judge(source, seed, plan, tally=None):
    """The first failure among the pairs of a check and a backend in `plan`."""
    tally = Counter() if tally is None else tally
    trials = fit_trials(source, seed)
    for check, backend in plan:
        with switched(backend) as name:
            for trial in fit_trials(source, seed) if backend == "unoptimised" else trials:
                if found := trial.difference(check, name):
                    return Failure(check, backend, *found)
    tally["clean" if trials else "unfit"] += 1
    tally.update(tiers_reached(trials[0].module.f) if trials else ())
    return None


def fit_trials(source, seed):
    """Trials on a new copy of the program, for which nothing has been compiled."""
    module = load(source)
    trials = [Trial(module, variant, SUBSETS[seed % len(SUBSETS)]) for variant in range(2)]
    return [trial for trial in trials if trial.is_fit()]


@contextlib.contextmanager
def switched(backend):
    """Give ssagrad's name for a backend. "erased" is the untyped tier alone, and "unoptimised" only drops dead code."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, SSAGRAD_ERASE_TYPES="1" * (backend == "erased")))
        for name in OPTIONAL_PASSES if backend == "unoptimised" else ():
            stack.enter_context(mock.patch(name, lambda region: None))
        yield "python" if backend in ("erased", "unoptimised") else backend


def tiers_reached(function):
    """Whether a whole derivative of the function was typed, and whether it was native."""
    entries = itertools.chain(*ENTRY_POINTS.get(id(function.__code__), {}).values())
    kernels = [entry.kernel for entry in entries if hasattr(entry, "kernel")]
    is_native = any(type(getattr(kernel.run, "__self__", None)).__name__ == "NativeFunction" for kernel in kernels)
    return ["typed"] * bool(kernels) + ["native"] * is_native


def plan_for(seed, backend, is_thorough=False):
    """The pairs of a check and a backend to try on one program: its row of `PLANS`, or all the rows."""
    rows = PLANS.get(backend, PLANS["native"])
    steps = dict.fromkeys(itertools.chain(*rows)) if is_thorough else rows[seed % len(rows)]
    return [tuple(f"{step} {backend}".split()[:2]) for step in steps]
