"""Typed functions under reverse mode in untyped code: with a tape, or by running them again from their inputs."""

import copy
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from ssagrad import pipeline
from ssagrad.analysis.effects import all_regions, has_effects
from ssagrad.ir.builder import copy_function
from ssagrad.ir.nodes import Function, Op
from ssagrad.kernels import Kernel, Meter, decline
from ssagrad.rules.registry import constant
from ssagrad.runtime import intrinsics
from ssagrad.runtime.journal import is_message
from ssagrad.runtime.memory import zeros_for
from ssagrad.runtime.reverse import Reverse
from ssagrad.runtime.units import Results, ReverseUnit, Signature

constant(pipeline.load_python, pure=False)  # a pullback that is itself being differentiated may have to be loaded


def writes_message(op: Op) -> bool:
    return op.prim is intrinsics.external and is_message(getattr(op.args[0], "value", None))


class Snapshot(NamedTuple):
    inputs: list[Any]
    stream: Any  # the state of NumPy's global random stream


class Recomputation:
    """Runs a function again as it ran once: with the same random draws, and without its messages."""

    def __init__(self, function: Function, signature: Signature, backend: str) -> None:
        self.signature, self.quiet = signature, copy_function(function)
        for region in all_regions(self.quiet.body):
            region.ops = [op for op in region.ops if not writes_message(op)]
        self.draws = has_effects(self.quiet.body)
        self.again = Kernel(pipeline.optimised(self.quiet), backend)
        self.pullback = Kernel(pipeline.recomputing_pullback(self.quiet, signature), backend)

    def snapshot(self, inputs: Sequence[Any], hold: Callable[[Any], Any]) -> Snapshot:
        if not self.draws:
            return Snapshot([hold(value) for value in inputs], None)
        kept = [copy.deepcopy(value) if hasattr(value, "standard_normal") else hold(value) for value in inputs]
        return Snapshot(kept, sys.modules["numpy.random"].get_state())

    @contextmanager
    def resumed(self, snapshot: Snapshot) -> Iterator[list[Any]]:
        """Inputs that the function may use up, with the global stream where it was."""
        inputs = [
            value.copy(order="K") if k in self.signature.written else value for k, value in enumerate(snapshot.inputs)
        ]
        if not self.draws:
            yield inputs
            return
        present = np.random.get_state()
        np.random.set_state(snapshot.stream)
        try:
            yield [copy.deepcopy(value) if hasattr(value, "standard_normal") else value for value in inputs]
        finally:
            np.random.set_state(present)

    def pull(self, saved: list, *seeds: Any) -> tuple:
        """Add to the shadows in `saved`, which also holds a snapshot, and give the cotangents of the numbers."""
        (snapshot, shadows), written = saved, self.signature.written
        # Shadows that are only added to may overlap one another, so each gets memory of its own meanwhile.
        own = [shadow if k in written else zeros_for(shadow) for k, shadow in zip(self.signature.shadowed, shadows)]
        with self.resumed(snapshot) as inputs:
            cotangents = self.pullback.run_anyhow(*inputs, *own, *seeds)
        for shadow, added in zip(shadows, own):
            if added is not shadow:
                shadow += added
        return cotangents


class PairKernel:
    """In Python, a forward sweep and a pullback.

    Native code keeps only a copy of the inputs and runs both sweeps when the pullback is due, so that no tape has to
    outlive a call. Under `checkpoint`, so does Python.
    """

    def __init__(self, function: Function, signature: Signature, backend: str) -> None:
        self.function, self.signature, self.backend = pipeline.optimised(function), signature, backend
        forward, pullback, kept, is_reusable = pipeline.forward_and_pullback(self.function, signature)
        self.sweeps = forward, pullback
        self.taped = ReverseUnit(
            signature, self.lazily("forward", forward), self.lazily("pullback", pullback), kept, is_reusable
        )
        self.recorder = ReverseUnit(signature, decline, decline, (), True)
        self.meter = Meter(self.function, backend, is_part=True)
        self.native: Callable[..., Any] | None = None
        self.run: Callable[..., Results] = self.run_metered if self.meter.can_gain else self.run_python

    def lazily(self, name: str, function: Function) -> Callable[..., tuple]:
        def load(*args: Any) -> tuple:
            setattr(self.taped, name, pipeline.load_python(function, self.signature.may_decline))
            return getattr(self.taped, name)(*args)

        return load

    @functools.cached_property
    def recomputation(self) -> Recomputation:
        return Recomputation(self.function, self.signature, "native" if self.native else "python")

    @functools.cached_property
    def plain(self) -> Kernel:
        return Kernel(self.function, "python", self.signature.may_decline)

    def run_python(self, sweep: Reverse, inputs: Sequence[Any], shadows: list[Any]) -> Results:
        if sweep.recomputes:
            return self.run_twice(self.plain.run, sweep, inputs, shadows)
        return self.taped.run(sweep, inputs, shadows)

    def run_metered(self, sweep: Reverse, inputs: Sequence[Any], shadows: list[Any]) -> Results:
        if not self.meter.is_hot(inputs):
            return self.run_python(sweep, inputs, shadows)
        self.native = self.meter.native(decline, inputs)
        if self.native:
            vars(self).pop("recomputation", None)  # so that it is built again, as native code
            self.run = self.run_native
        elif self.meter.gains_from_splitting(inputs):
            self.run = decline
        else:
            self.run = self.run_python
        return self.run(sweep, inputs, shadows)

    def run_native(self, sweep: Reverse, inputs: Sequence[Any], shadows: list[Any]) -> Results:
        return self.run_twice(self.native, sweep, inputs, shadows) or self.run_python(sweep, inputs, shadows)

    def run_twice(self, primal: Any, sweep: Reverse, inputs: Sequence[Any], shadows: list[Any]) -> Results:
        if not self.signature.admits(sweep, shadows):
            return None
        snapshot = self.recomputation.snapshot(inputs, sweep.hold)
        results = primal(*inputs)
        if results is None:
            return None
        saved = [snapshot, self.signature.array_shadows(sweep, inputs, shadows)]
        return self.recorder.record(sweep, self.recomputation.pull, saved, inputs, inputs, shadows, results)
