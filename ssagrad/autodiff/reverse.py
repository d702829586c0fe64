"""Reverse mode on typed IR: a loop becomes a loop and its reversal, and a function a forward sweep and a pullback.

The cotangent of a number is an SSA value, and so is that of an array to which the forward sweep gave no shadow.
Reversed regions use forward values freely here; `optimize.storage` then decides how each gets there.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.activity import pulls_of
from ssagrad.analysis.effects import WRITES, is_view, slot_of
from ssagrad.analysis.inference import Untypable, is_basic_index
from ssagrad.autodiff.augment import ForwardSweep
from ssagrad.autodiff.linear import (
    derivative_phis,
    has_elementwise_rule,
    named_after,
)
from ssagrad.ir.nodes import FALSE, Const, Form, Function, Op, Operand, Region, Slot, Value
from ssagrad.ir.types import INT, RANGE, TAPE, Array, Scalar, kind_of
from ssagrad.optimize.storage import Mirror
from ssagrad.runtime import intrinsics, primitives


class Reversal(ForwardSweep):
    def __init__(self, code: Any, region: Region, inputs: Iterable[Value], exposed: Iterable[Operand] = ()) -> None:
        super().__init__(code, region, inputs, exposed)
        self.cotangents: dict[Operand, Operand] = {}
        self.pullbacks: dict[Function, Function] = {}
        self.mirrored: list[Mirror] = []
        # Each tape of an earlier transform holds numbers, whose cotangents need a tape of their own.
        self.tapes: dict[Any, Value] = defaultdict(lambda: Value("d_tape", TAPE))
        self.slots: dict[Slot, Const] = defaultdict(lambda: Const(Slot()))

    def accumulate(self, value: Operand, cotangent: Operand | None) -> None:
        if value not in self.active or cotangent is None:
            return
        cotangent = self.fit(cotangent, value)
        if value in self.shadows:
            self.code.add(primitives.add_to, [self.shadows[value], ..., cotangent])
            return
        if value in self.cotangents:
            cotangent = named_after(value, self.code.apply(operator.add, self.cotangents[value], cotangent))
        self.cotangents[value] = cotangent

    def take(self, value: Value) -> Operand | None:
        """The whole cotangent of a value, at its definition."""
        cotangent = self.shadows[value] if value in self.owners else self.cotangents.pop(value, None)
        return None if cotangent is None else named_after(value, cotangent)

    def take_all(self, value: Value, forward: Region) -> Operand:
        """The same, with an explicit zero. `forward` is where the shape of `value` can be had."""
        cotangent = self.take(value)
        if cotangent is not None:
            return cotangent
        with self.code.inside(forward):
            shape = self.shape(value)
        return self.zero(value, shape)

    def by_value(self, values: Sequence[Operand]) -> list[int]:
        """The positions of the phi nodes whose cotangents are phi nodes of the reversal."""
        return [k for k, value in enumerate(values) if value in self.active and not self.in_memory(value)]

    def reverse(
        self,
        forward: Region,
        params: list[Value],
        seeds: Iterable[tuple[Operand, Operand | None]],
        finish: Callable[[], list[Operand]],
    ) -> Region:
        with self.code.inside(Region(params, list(self.prologues[forward]))) as region:
            for value, seed in seeds:
                self.accumulate(value, seed)
            for op in reversed(list(forward.ops)):
                self.code.loc = op.loc
                self.reverse_op(op, forward)
            region.results = finish()
        return region

    def outer_numbers(self, op: Op) -> list[Value]:
        free = dict.fromkeys(value for region in op.regions for value in region.free())
        return [value for value in free if value in self.active and isinstance(value.type, Scalar)]

    def reverse_if(self, op: Op) -> None:
        outer, before, regions = self.outer_numbers(op), self.cotangents, []
        seeds = [(k, self.take(op.results[k])) for k in self.by_value(op.results)]
        for region in op.regions:
            self.cotangents = {value: before[value] for value in outer if value in before}
            given = [(region.results[k], seed) for k, seed in seeds]
            regions.append(self.reverse(region, [], given, lambda: [self.take_all(value, region) for value in outer]))
            self.mirrored.append(Mirror(region, regions[-1]))
        self.code.loc = op.loc
        self.cotangents = before
        self.cotangents.update(zip(outer, self.code.add(Form.IF, op.args, derivative_phis(outer), regions).results))

    def reversed_steps(self, op: Op) -> Value:
        """The range of the trips that a loop made, last first."""
        code = self.code
        start, stop, step = self.bounds(op)
        if (op, "trips") in self.held:
            stop = code.apply(operator.add, start, code.apply(operator.mul, self.held[op, "trips"], step))
        last, beyond = code.apply(operator.sub, stop, step), code.apply(operator.sub, start, step)
        return code.emit(range, last, beyond, code.apply(operator.neg, step), type=RANGE)

    def reverse_loop(self, op: Op, forward: Region) -> None:
        code, body, outer, positions = self.code, op.regions[0], self.outer_numbers(op), self.by_value(op.results)
        carried = [op.carried[k] for k in positions]
        initial = [self.take_all(value, forward) for value in (*(op.results[k] for k in positions), *outer)]
        steps = self.reversed_steps(op)
        index = Value(body.params[0].name if op.prim is Form.FOR else "", INT)
        params, before = derivative_phis([*carried, *outer]), self.cotangents
        self.cotangents = dict(zip(outer, params[len(carried) :]))
        seeds = [(op.following[k], param) for k, param in zip(positions, params)]

        def finish() -> list[Operand]:
            return [FALSE, *(self.take_all(value, body) for value in (*carried, *outer))]

        region = self.reverse(body, [index, *params], seeds, finish)
        self.mirrored.append(Mirror(body, region, {body.params[0]: index} if op.prim is Form.FOR else {}))
        code.loc, self.cotangents = op.loc, before
        results = code.add(Form.FOR, [steps, *initial], derivative_phis([*carried, *outer]), [region]).results
        self.cotangents.update(zip(outer, results[len(carried) :]))
        for k, result in zip(positions, results):
            self.accumulate(op.initial[k], result)

    def reverse_call(self, op: Op, function: Function, forward: Region) -> None:
        body = function.body
        outputs, inputs = self.by_value(op.results), self.by_value(body.params)
        if function not in self.pullbacks:
            pullback = self.pullbacks[function] = Function(f"{function.name}_pullback", Region(), function.loc)
            function.name += "_forward"
            before, self.cotangents, params = self.cotangents, {}, derivative_phis(op.results[k] for k in outputs)
            given = [(body.results[k], param) for k, param in zip(outputs, params)]

            def finish() -> list[Operand]:
                return [self.take_all(body.params[k], body) for k in inputs]

            pullback.body = self.reverse(body, params, given, finish)
            self.mirrored.append(Mirror(body, pullback.body))
            self.code.loc, self.cotangents = op.loc, before
        seeds = [self.take_all(op.results[k], forward) for k in outputs]
        results = self.code.add(self.pullbacks[function], seeds, derivative_phis(op.args[k] for k in inputs)).results
        for k, result in zip(inputs, results):
            self.accumulate(op.args[k], result)

    def reverse_op(self, op: Op, forward: Region) -> None:
        if op.is_loop:
            self.reverse_loop(op, forward)
        elif op.prim is Form.IF:
            self.reverse_if(op)
        elif isinstance(op.prim, Function):
            self.reverse_call(op, op.prim, forward)
        elif op.prim is intrinsics.pop:
            self.reverse_pop(op, forward)
        elif op.prim is intrinsics.push:
            self.reverse_push(op)
        elif op.prim in WRITES and op.args[0] in self.active:
            self.reverse_write(op)
        elif len(op.results) == 1 and op.result in self.active and (cotangent := self.take(op.result)) is not None:
            self.reverse_primitive(op, cotangent)

    def cotangent_slot(self, op: Op) -> list[Operand]:
        """The tape and the slot for the cotangents of what `op` pushes or pops."""
        return [self.tapes[self.aliases.root(op.args[0])], self.slots[slot_of(op)]]

    def reverse_pop(self, op: Op, forward: Region) -> None:
        if popped := [op.results[k] for k in self.by_value(op.results)]:
            place = self.cotangent_slot(op)
            self.code.add(intrinsics.push, [*place, *(self.take_all(value, forward) for value in popped)])

    def reverse_push(self, op: Op) -> None:
        if pushed := [op.args[k] for k in self.by_value(op.args)]:
            pop = self.code.add(intrinsics.pop, self.cotangent_slot(op), derivative_phis(pushed))
            for value, cotangent in zip(pushed, pop.results):
                self.accumulate(value, cotangent)

    def reverse_write(self, op: Op) -> None:
        code, shadow, index, value = self.code, self.shadows[op.args[0]], self.held[op, "index"], op.args[2]
        cotangent = None
        if value in self.active:
            cotangent = code.copy(code.apply(operator.getitem, shadow, index))
            if (op, "shape") in self.held:
                mask = Array(np.dtype(bool), getattr(cotangent.type, "ndim", 0))
                stays = code.emit(primitives.last_writes, self.held[op, "shape"], index, type=mask)
                cotangent = code.apply(np.where, stays, cotangent, 0.0)
            if op.prim is primitives.subtract_from:
                cotangent = code.apply(operator.neg, cotangent)
        if op.prim is operator.setitem:
            code.add(operator.setitem, [shadow, index, 0.0])
        if cotangent is not None:
            self.accumulate(value, self.reduced(cotangent, value, op))

    def reduced(self, cotangent: Operand, value: Operand, op: Op) -> Operand:
        """Undo the broadcasting of `value` in `op`."""
        if not isinstance(value.type, Array) or op.results and self.shapes.root(value) is self.shapes.root(op.result):
            return cotangent
        if getattr(cotangent.type, "ndim", 0) < value.type.ndim:
            raise Untypable("an array is stored in fewer dimensions than it has")
        if not isinstance(cotangent.type, Array):
            return cotangent
        return self.code.apply(primitives.unbroadcast, cotangent, self.held[op, value])

    def reverse_primitive(self, op: Op, cotangent: Operand) -> None:
        code = self.code
        if op.prim is operator.getitem:
            add = primitives.add_to if is_basic_index(op.args[1].type) else primitives.scatter_add
            if op.args[0] in self.active:
                code.add(add, [self.shadows[op.args[0]], self.held[op, "index"], cotangent])
            return
        for pull in reversed(pulls_of(op)):
            arg = op.args[pull.position]
            if arg in self.active:
                held = [self.held[op, (pull.position, position)] for position in range(len(pull.reads))]
                if has_elementwise_rule(op):
                    partial = self.conjugate(self.partial(op, pull, held))
                    self.accumulate(arg, self.reduced(code.apply(primitives.scale, cotangent, partial), arg, op))
                elif is_view(op) and kind_of(arg.type) == kind_of(op.result.type):  # it only moves entries
                    self.accumulate(arg, code.compute(pull.function, cotangent, *held))
                else:
                    self.accumulate(arg, self.pull_back(pull.function, cotangent, held))
