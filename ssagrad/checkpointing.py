"""The gradient of a long loop in bounded memory, by binomial checkpointing (Griewank, 1992).

The loop becomes a function from its state at one step to its state at a later one. Steps go in chunks, each small
enough to tape and large enough to pay for a call.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad import pipeline
from ssagrad.analysis.inference import Untypable
from ssagrad.ir.builder import copy_function
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region, Value
from ssagrad.ir.types import INT, RANGE
from ssagrad.kernels import Kernel
from ssagrad.recomputation import Recomputation, Snapshot
from ssagrad.runtime import primitives
from ssagrad.runtime.checkpoints import checkpointed
from ssagrad.runtime.errors import call_chain, refusal
from ssagrad.runtime.memory import overlap, zeros_for
from ssagrad.runtime.reverse import Reverse, accumulate, cotangent_in
from ssagrad.runtime.units import Results, Signature, identify
from ssagrad.specialize.entry import Specialisation

CHUNK_BYTES = 1 << 19  # of state, summed over the steps of a chunk


def first_part(count: int, spare: int) -> int:
    """How many of `count` chunks to advance over before taking one of `spare` snapshots."""
    repeats = next(r for r in itertools.count(1) if math.comb(spare + 1 + r, r) >= count)
    return max(1, count - math.comb(spare + repeats, repeats))


def take_seed(shadow: Any) -> Any:
    """The cotangent of a result. An array's shadow is emptied: it may be that of an input, which is added to next."""
    if type(shadow) is not np.ndarray:
        return 0.0 if shadow is None else cotangent_in(shadow)
    seed = np.copy(shadow)
    shadow[...] = 0
    return seed


class CheckpointedLoop:
    """A unit for an outlined loop over `checkpointed(...)`. A chunk takes `(start, stop, *state, *fixed)`."""

    def __init__(self, typed: Specialisation, signature: Signature, step: int, backend: str) -> None:
        body = copy_function(typed.function).body
        loop = body.ops[-1]
        stop = loop.regions[0].results[0] if loop.prim is Form.FOR else None
        if not isinstance(stop, Const) or stop.value:
            raise Untypable("it may stop early")
        if typed.has_effects and signature.may_decline:
            raise Untypable("it would have to be able to take back its messages or random draws")
        if any(op.prim is primitives.insist for op in body.ops):
            raise Untypable("its first trip is unlike the rest")
        free = loop.regions[0].free()
        param_positions: dict[Operand, int] = {value: k for k, value in enumerate(body.params)}
        result_positions: dict[Operand, int] = {value: k for k, value in enumerate(loop.results)}
        if not param_positions.keys() >= set(free) or not result_positions.keys() >= set(body.results):
            raise Untypable("its state cannot be told apart")
        self.signature, self.step = signature, step
        self.fixed = [param_positions[value] for value in free]
        self.initial = [param_positions.get(value) for value in loop.initial]
        self.start = Kernel(Function("start", Region(body.params, body.ops[:-1], list(loop.initial))), "python")
        self.outputs = [result_positions[value] for value in body.results]
        state = [Value(value.name, value.type) for value in loop.carried]
        bounds, steps = [Value("start", INT), Value("stop", INT)], Value("", RANGE)
        ops = [
            Op(range, [*bounds, Const(step)], [steps], derived=True),
            Op(Form.FOR, [steps, *state], loop.results, loop.regions, loc=loop.loc),
        ]
        chunk = copy_function(Function(typed.function.name, Region([*bounds, *state, *free], ops, list(loop.results))))
        given = {*signature.shadowed, *signature.numbers}
        active = [k + 2 for k, source in enumerate([*self.initial, *self.fixed]) if source in given]
        active += [k + 2 for k in pipeline.roles_of(chunk, active, False).seeded]  # each chunk's results feed the next
        self.roles = pipeline.roles_of(chunk, active, signature.may_decline)
        self.forward = Kernel(pipeline.optimised(chunk), backend, signature.may_decline)
        self.recomputation = Recomputation(chunk, self.roles, backend)
        self.count = len(state)

    def run(self, sweep: Reverse, inputs: Sequence[Any], shadows: list[Any], steps: checkpointed) -> Results:
        if not self.signature.admits(sweep, shadows):
            return None
        state, fixed = list(self.start.run(*inputs)), [inputs[k] for k in self.fixed]
        if not steps.steps or self.is_tangled([0, 0, *state, *fixed]):
            return None
        self.signature.array_shadows(sweep, inputs, shadows)
        given = [None if k is None else shadows[k] for k in (*self.initial, *self.fixed)]
        run = Run(self, sweep, steps, [*state, *fixed], given)
        final = run.forward(state, fixed)
        if final is None:
            return None
        results = self.final_shadows(sweep, inputs, shadows, final)
        sweep.steps.append((run.reverse, results))
        return [final[k] for k in self.outputs], [results[k] for k in self.outputs]

    def final_shadows(self, sweep: Reverse, inputs: Sequence[Any], shadows: list[Any], state: list[Any]) -> list[Any]:
        """A shadow for each value of the final state. One that is an input, or an earlier value, shares its shadow."""
        known, owners = list(inputs), list(shadows)
        for k, value in enumerate(state):
            if (position := identify(value, known)) is not None:
                owners.append(owners[position])
            else:
                owners.append(sweep.new_shadow(value) if k in self.roles.seeded else None)
            known.append(value)
        return owners[len(inputs) :]

    def is_tangled(self, inputs: Sequence[Any]) -> bool:
        arrays = [k for k, value in enumerate(inputs) if type(value) is np.ndarray]
        return any(j != k and overlap(inputs[j], inputs[k]) for j in self.roles.written for k in arrays)


class Run:
    """One execution of the loop. A snapshot holds the state and the fixed inputs at the start of a chunk."""

    def __init__(
        self, loop: CheckpointedLoop, sweep: Reverse, steps: checkpointed, inputs: list[Any], shadows: list[Any]
    ) -> None:
        self.loop, self.shadows, self.steps = loop, shadows, steps.steps
        changing = [value for k, value in enumerate(inputs) if k < loop.count or k + 2 in loop.roles.written]
        self.size = max(1, CHUNK_BYTES // max(sum(getattr(value, "nbytes", 8) for value in changing), 32))
        self.chunks = -(-len(self.steps) // self.size)
        self.spare = (steps.snapshots or 2 * self.chunks.bit_length()) - 1
        unwritten = [value for k, value in enumerate(inputs) if k >= loop.count and k + 2 not in loop.roles.written]
        self.held = {id(value): sweep.hold(value) for value in unwritten if type(value) is np.ndarray}
        self.held.update({id(value): value for value in self.held.values()})
        self.stored: dict[int, Snapshot] = {}
        self.seeds: list[Any] = []  # the cotangents of the state, after the chunk that is reversed next
        self.fixed_shadows: dict[int, Any] = {}

    def keep(self, value: Any) -> Any:
        """What a snapshot holds for `value`. All snapshots share the arrays that the loop does not write."""
        if id(value) in self.held:
            return self.held[id(value)]
        return np.copy(value) if type(value) is np.ndarray else value

    def snapshot(self, inputs: list[Any]) -> Snapshot:
        if self.loop.is_tangled([0, 0, *inputs]):
            raise refusal(
                call_chain(),
                "Two variables of this checkpointed loop share memory that it writes to.",
                "Copy one of them.",
            )
        return self.loop.recomputation.snapshot([0, 0, *inputs], self.keep)

    def bounds(self, first: int, last: int) -> list[int]:
        part = self.steps[first * self.size : last * self.size]
        return [part.start, part.stop]

    def forward(self, state: list[Any], fixed: list[Any]) -> list[Any] | None:
        """Run the loop on the program's own memory, keeping the snapshots that the reversal starts with."""
        at, spare = 0, self.spare
        while at < self.chunks:
            self.stored[at] = self.snapshot([*state, *fixed])
            end = at + first_part(self.chunks - at, spare) if spare and self.chunks - at > 1 else self.chunks
            results = self.loop.forward.run_anyhow(*self.bounds(at, end), *state, *fixed)
            if results is None:
                for value, before in zip(fixed, self.stored[0].inputs[2 + self.loop.count :]):
                    if type(value) is np.ndarray and id(value) not in self.held:
                        value[...] = before
                return None
            state, at, spare = list(results), end, spare - 1
        return state

    def advance(self, snapshot: Snapshot, first: int, last: int) -> Snapshot:
        if last in self.stored and last:
            return self.stored.pop(last)
        with self.loop.recomputation.resumed(snapshot) as inputs:
            state = self.loop.recomputation.again.run_anyhow(*self.bounds(first, last), *inputs[2:])
            return self.snapshot([*state, *inputs[2 + self.loop.count :]])

    def reverse(self, results: list[Any]) -> None:
        roles, count = self.loop.roles, self.loop.count
        self.seeds = [take_seed(results[k]) for k in roles.seeded]
        self.fixed_shadows = {
            k: zeros_for(self.stored[0].inputs[k]) if self.shadows[k - 2] is None else self.shadows[k - 2]
            for k in roles.shadowed
            if k - 2 >= count
        }
        pending = [(0, self.stored[0])]
        for chunk in reversed(range(self.chunks)):
            while pending[-1][0] > chunk:
                pending.pop()
            first, snapshot = pending[-1]
            while first < chunk:
                spare = self.spare + 1 - len(pending)
                middle = first + first_part(chunk + 1 - first, spare) if spare else chunk
                first, snapshot = middle, self.advance(snapshot, first, middle)
                if spare:
                    pending.append((first, snapshot))
            self.pull(snapshot, chunk)

    def pull(self, snapshot: Snapshot, chunk: int) -> None:
        roles, count = self.loop.roles, self.loop.count
        inputs: list[Any] = [*self.bounds(chunk, chunk + 1), *snapshot.inputs[2:]]
        shadows = {k: self.fixed_shadows[k] if k - 2 >= count else zeros_for(inputs[k]) for k in roles.shadowed}
        shadows |= {k: self.shadows[k - 2] for k in shadows if not chunk and self.shadows[k - 2] is not None}
        numbers = self.loop.recomputation.pull([snapshot._replace(inputs=inputs), list(shadows.values())], *self.seeds)
        cotangents = {**shadows, **dict(zip(roles.numbers, numbers))}
        self.seeds = [cotangents[k + 2] for k in roles.seeded]
        for k in roles.numbers:
            if (k - 2 >= count or not chunk) and self.shadows[k - 2] is not None:
                accumulate(self.shadows[k - 2], cotangents[k])
