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

FOLDER = tempfile.TemporaryDirectory(prefix="ssagrad-fuzz-")
NUMBERS = itertools.count()
INTENDED_ERRORS = (ValueError, IndexError, ZeroDivisionError, AssertionError)
SUBSETS = [(0, 1, 2, 3, 4), (0, 1, 2, 3, 4), (0,), (2,), (1, 3), (4,)]  # what is differentiated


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
        return self.expected is not None and close(nearby.state, self.plain.state, 1e-9)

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
                return None if self.plain.error else ("cannot export", repr(written.error))
            self.exported = load(written.result)
        got, want = self.run(lambda *args: getattr(self, check)(backend, *args)), self.plain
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
    """The first failure among the pairs of a check and a backend in `plan`. "erased" is the untyped tier alone."""
    tally = Counter() if tally is None else tally
    module = load(source)
    trials = [Trial(module, variant, SUBSETS[seed % len(SUBSETS)]) for variant in range(2)]
    trials = [trial for trial in trials if trial.is_fit()]
    for check, backend in plan:
        with mock.patch.dict(os.environ, SSAGRAD_ERASE_TYPES="1" * (backend == "erased")):
            for trial in trials:
                if found := trial.difference(check, backend.replace("erased", "python")):
                    return Failure(check, backend, *found)
    tally["clean" if trials else "unfit"] += 1
    tally.update(tiers_reached(module.f) if trials else ())
    return None


def tiers_reached(function):
    """Whether a whole derivative of the function was typed, and whether it was native."""
    from ssagrad.derived import ENTRY_POINTS

    entries = itertools.chain(*ENTRY_POINTS.get(id(function.__code__), {}).values())
    kernels = [entry.kernel for entry in entries if hasattr(entry, "kernel")]
    is_native = any(type(getattr(kernel.run, "__self__", None)).__name__ == "NativeFunction" for kernel in kernels)
    return ["typed"] * bool(kernels) + ["native"] * is_native


def plan_for(seed, backend):
    """What to try on one program. Compiling natively is slow, so there each program gets one check."""
    if backend == "native":
        return [(("grad", "grad", "jvp", "grad", "pullback", "grad", "second")[seed % 7], backend)]
    checks = ["grad", "pullback", "jvp", *["second"] * (seed % 5 == 0)]
    checks += ["export"] * (seed % 20 == 1 and backend == "python")
    return [(check, backend) for check in checks]
