"""Reverse mode on typed IR: a loop becomes a loop and its reversal, and a function a forward sweep and a pullback.

The cotangent of a number is an SSA value, and so is that of an array used whole. An array that is indexed, used in a
loop or written has a shadow instead: zeroed memory that cotangents are added into, and that its views share.
Reversed regions use forward values freely here; `optimize.storage` then decides how each gets there.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.activity import pulls_of
from ssagrad.analysis.effects import WRITES, rule_of
from ssagrad.analysis.emitter import number
from ssagrad.analysis.inference import Untypable, is_basic_index
from ssagrad.autodiff.linear import Transform, derivative_name, derivative_type
from ssagrad.ir.nodes import FALSE, Const, Form, Function, Op, Operand, Region, Slot, Value, reachable
from ssagrad.ir.types import INT, RANGE, TAPE, Array, Scalar
from ssagrad.optimize.storage import Mirror
from ssagrad.runtime import intrinsics, primitives


class Reversal(Transform):
    def __init__(self, code: Any, region: Region, inputs: Iterable[Value], exposed: Iterable[Operand] = ()) -> None:
        super().__init__(code, region, inputs, exposed)
        self.shadows: dict[Operand, Operand] = {}
        self.owners: set[Value] = set()  # the arrays whose shadows are their own, not views or phi nodes
        self.cotangents: dict[Operand, Operand] = {}
        self.held: dict[tuple[Op, Any], Operand] = {}  # operands as they were when an operation ran
        self.prologues: dict[Region, list[Op]] = defaultdict(list)  # shadows that only the reversal needs
        self.pullbacks: dict[Function, Function] = {}
        self.swept: set[Function] = set()
        self.slots: dict[Slot, Const] = defaultdict(lambda: Const(Slot()))
        self.mirrored: list[Mirror] = []
        self.shadows_in_forward = False
        self.definitions = {result: op for body in reachable(region) for op in body.walk() for result in op.results}
        self.buffered: set[Operand] = set()
        for each in (inner for body in reachable(region) for inner in body.regions()):
            local = {*each.params, *(result for op in each.ops for result in op.results)}
            used = [
                *(arg for op in each.ops if op.prim not in (len, primitives.shape_of) for arg in op.args),
                *each.results,
            ]
            self.buffered.update(value for value in used if value not in local)
            self.buffered.update(op.args[0] for op in each.ops if op.prim is operator.getitem)
        # Each tape of an earlier transform holds numbers, whose cotangents need a tape of their own.
        self.tapes: dict[Any, Value] = defaultdict(lambda: Value("d_tape", TAPE))

    def needs_shadow(self, value: Value) -> bool:
        return (
            self.in_memory(value) or value in self.active and isinstance(value.type, Array) and value in self.buffered
        )

    def shadow_op(self, value: Value, make: Callable[[], Operand]) -> None:
        """Make a shadow in the forward sweep if it passes through phi nodes there, and otherwise only in the reversal."""
        if self.in_memory(value) and self.aliases.root(value) in self.aliases.joined:
            self.shadows[value], self.shadows_in_forward = make(), True
            return
        forward = self.code.region
        with self.code.inside(Region(ops=self.prologues[forward])):
            self.shadows[value] = make()

    def allocate(self, values: Iterable[Value]) -> None:
        for value in values:
            if self.needs_shadow(value) and value not in self.shadows:
                shape = self.shape(value)
                self.shadow_op(value, lambda: self.zero(value, shape))
                self.owners.add(value)

    def thread(self, values: Sequence[Value]) -> list[Value]:
        """Phi nodes for the shadows of those of `values` that are in memory."""
        wanted = [value for value in values if self.in_memory(value)]
        self.shadows.update({value: Value(derivative_name(value), value.type) for value in wanted})
        return [self.shadows[value] for value in wanted]  # type: ignore[misc]

    def handles(self, targets: Sequence[Value], sources: Sequence[Operand]) -> list[Operand]:
        return [
            self.shadows.get(source) or self.zero(source)
            for target, source in zip(targets, sources)
            if self.in_memory(target)
        ]

    def forward(self, region: Region, targets: Sequence[Value] = (), given: Sequence[Value] = ()) -> None:
        """Add shadows and copies to a region. Its results flow to `targets`."""
        ops, region.ops = region.ops, []
        with self.code.inside(region):
            self.allocate([*region.params, *given])
            for op in ops:
                self.code.loc = op.loc
                self.forward_op(op)
            region.results = region.results + self.handles(
                targets, region.results[len(region.results) - len(targets) :]
            )

    def forward_op(self, op: Op) -> None:
        code, results = self.code, list(op.results)
        if op.is_loop:
            op.args += self.handles(op.carried, op.initial)
            op.regions[0].params += self.thread(op.carried)
            self.forward(op.regions[0], results)
            op.results += self.thread(results)
            self.count_trips(op)
        elif op.prim is Form.IF:
            for region in op.regions:
                self.forward(region, results)
            op.results += self.thread(results)
        elif isinstance(op.prim, Function):
            body = op.prim.body
            op.args += self.handles(body.params[: len(op.args)], op.args)
            if op.prim not in self.swept:
                self.swept.add(op.prim)
                body.params += self.thread(body.params)
                self.forward(body, results)
            op.results += self.thread(results)
        elif op.prim is intrinsics.push:
            op.args += [self.shadows[arg] for arg in op.args[2:] if self.in_memory(arg)]
        elif op.prim is intrinsics.pop:
            op.results += self.thread(results)
        else:
            return self.forward_call(op)
        code.region.ops.append(op)
        self.allocate(results)

    def count_trips(self, op: Op) -> None:
        """Give a loop that may stop early a counter."""
        body = op.regions[0]
        if op.prim is Form.WHILE or number(body.results[0]) is not False or number(self.bounds(op)[2]) not in (1, -1):
            count = Value("trips", INT)
            with self.code.inside(body):
                body.results.append(self.code.apply(operator.add, count, 1))
            body.params.append(count)
            op.args.append(Const(0))
            op.results.append(Value("trips", INT))
            self.held[op, "trips"] = op.results[-1]

    def bounds(self, op: Op) -> list[Operand]:
        if op.prim is Form.WHILE:
            return [Const(0), Const(0), Const(1)]
        if isinstance(op.args[0], Const):
            return [Const(getattr(op.args[0].value, name)) for name in ("start", "stop", "step")]
        args = self.definitions[op.args[0]].args  # type: ignore[index]
        return [Const(0), *args, Const(1)] if len(args) == 1 else [*args, Const(1)][:3]

    def snapshot(self, value: Operand, op: Op) -> Operand:
        source = self.definitions.get(value)  # type: ignore[arg-type]
        if (
            source
            and source.prim is intrinsics.make_tuple
            and (items := [self.snapshot(arg, op) for arg in source.args]) != source.args
        ):
            return self.code.apply(intrinsics.make_tuple, *items)
        return value if self.aliases.is_settled(value, op) else self.code.copy(value)

    def forward_call(self, op: Op) -> None:
        subject = op.args[0] if op.prim in WRITES else op.results[0] if op.results else None
        if subject in self.active and (op.prim in WRITES or op.prim is operator.getitem):
            self.held[op, "index"] = self.snapshot(op.args[1], op)
            if op.prim is operator.setitem and not is_basic_index(op.args[1].type):
                self.held[op, "shape"] = self.shape(subject)
        self.code.region.ops.append(op)
        if subject not in self.active:
            return
        if self.mirrors(op) and op.args[0] in self.shadows:
            args = [self.shadows[op.args[0]], *op.args[1:]]
            return self.shadow_op(
                op.result, lambda: self.code.emit(op.prim, *args, type=op.result.type, keywords=op.keywords)
            )
        self.allocate(op.results)
        for arg in op.args:
            if arg in self.active:
                self.held[op, arg] = self.shape(arg)
        for pull in pulls_of(op):
            for position, read in enumerate(pull.reads) if op.args[pull.position] in self.active else ():
                self.held[op, (pull.position, position)] = self.snapshot(self.read(op, read), op)

    def accumulate(self, value: Operand, cotangent: Operand | None) -> None:
        if value not in self.active or cotangent is None:
            return
        cotangent = self.fit(cotangent, value)
        if value in self.shadows:
            self.code.add(primitives.add_to, [self.shadows[value], ..., cotangent])
            return
        if value in self.cotangents:
            cotangent = self.code.apply(operator.add, self.cotangents[value], cotangent)
            if isinstance(cotangent, Value) and not cotangent.name:
                cotangent.name = derivative_name(value)
        self.cotangents[value] = cotangent

    def take(self, value: Value) -> Operand | None:
        """The whole cotangent of a value, at its definition."""
        cotangent = self.shadows[value] if value in self.owners else self.cotangents.pop(value, None)
        if isinstance(cotangent, Value) and not cotangent.name:
            cotangent.name = derivative_name(value)
        return cotangent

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

    def phis(self, values: Iterable[Operand]) -> list[Value]:
        return [Value(derivative_name(value), derivative_type(value)) for value in values]

    def reverse_if(self, op: Op) -> None:
        outer, before, regions = self.outer_numbers(op), self.cotangents, []
        seeds = [(k, self.take(op.results[k])) for k in self.by_value(op.results)]
        for region in op.regions:
            self.cotangents = {value: before[value] for value in outer if value in before}
            regions.append(
                self.reverse(
                    region,
                    [],
                    [(region.results[k], seed) for k, seed in seeds],
                    lambda: [self.take_all(value, region) for value in outer],
                )
            )
            self.mirrored.append(Mirror(region, regions[-1]))
        self.code.loc = op.loc
        self.cotangents = before
        self.cotangents.update(zip(outer, self.code.add(Form.IF, op.args, self.phis(outer), regions).results))

    def reverse_loop(self, op: Op, forward: Region) -> None:
        code, body, outer, positions = self.code, op.regions[0], self.outer_numbers(op), self.by_value(op.results)
        carried = [op.carried[k] for k in positions]
        initial = [self.take_all(value, forward) for value in (*(op.results[k] for k in positions), *outer)]
        start, stop, step = self.bounds(op)
        end = (
            code.apply(operator.add, start, code.apply(operator.mul, self.held[op, "trips"], step))
            if (op, "trips") in self.held
            else stop
        )
        steps = code.emit(
            range,
            code.apply(operator.sub, end, step),
            code.apply(operator.sub, start, step),
            code.apply(operator.neg, step),
            type=RANGE,
        )
        index, params, before = (
            Value(body.params[0].name if op.prim is Form.FOR else "", INT),
            self.phis([*carried, *outer]),
            self.cotangents,
        )
        self.cotangents = dict(zip(outer, params[len(carried) :]))
        seeds = [(op.following[k], param) for k, param in zip(positions, params)]
        region = self.reverse(
            body,
            [index, *params],
            seeds,
            lambda: [FALSE, *(self.take_all(value, body) for value in (*carried, *outer))],
        )
        self.mirrored.append(Mirror(body, region, {body.params[0]: index} if op.prim is Form.FOR else {}))
        code.loc, self.cotangents = op.loc, before
        results = code.add(Form.FOR, [steps, *initial], self.phis([*carried, *outer]), [region]).results
        self.cotangents.update(zip(outer, results[len(carried) :]))
        for k, result in zip(positions, results):
            self.accumulate(op.initial[k], result)

    def reverse_call(self, op: Op, function: Function, forward: Region) -> None:
        body = function.body
        outputs, inputs = self.by_value(op.results), self.by_value(body.params)
        if function not in self.pullbacks:
            pullback = self.pullbacks[function] = Function(f"{function.name}_pullback", Region(), function.loc)
            function.name += "_forward"
            before, self.cotangents, params = self.cotangents, {}, self.phis(op.results[k] for k in outputs)
            seeds = [(body.results[k], param) for k, param in zip(outputs, params)]
            pullback.body = self.reverse(
                body, params, seeds, lambda: [self.take_all(body.params[k], body) for k in inputs]
            )
            self.mirrored.append(Mirror(body, pullback.body))
            self.code.loc, self.cotangents = op.loc, before
        seeds = [self.take_all(op.results[k], forward) for k in outputs]
        results = self.code.add(self.pullbacks[function], seeds, self.phis(op.args[k] for k in inputs)).results
        for k, result in zip(inputs, results):
            self.accumulate(op.args[k], result)

    def reverse_op(self, op: Op, forward: Region) -> None:
        code = self.code
        if op.is_loop:
            self.reverse_loop(op, forward)
        elif op.prim is Form.IF:
            self.reverse_if(op)
        elif isinstance(op.prim, Function):
            self.reverse_call(op, op.prim, forward)
        elif op.prim is intrinsics.pop and (numbers := [op.results[k] for k in self.by_value(op.results)]):
            code.add(
                intrinsics.push,
                [
                    self.tapes[self.aliases.root(op.args[0])],
                    self.slots[op.args[1].value],
                    *(self.take_all(value, forward) for value in numbers),
                ],
            )  # type: ignore[union-attr]
        elif op.prim is intrinsics.push and (pushed := [op.args[k] for k in self.by_value(op.args)]):
            for value, cotangent in zip(
                pushed,
                code.add(
                    intrinsics.pop,
                    [self.tapes[self.aliases.root(op.args[0])], self.slots[op.args[1].value]],
                    self.phis(pushed),
                ).results,
            ):  # type: ignore[union-attr]
                self.accumulate(value, cotangent)
        elif op.prim in WRITES and op.args[0] in self.active:
            self.reverse_write(op)
        elif len(op.results) == 1 and op.result in self.active and op.prim is not intrinsics.pop:
            if (cotangent := self.take(op.result)) is not None:
                self.reverse_primitive(op, cotangent)

    def reverse_write(self, op: Op) -> None:
        code, shadow, index, value = self.code, self.shadows[op.args[0]], self.held[op, "index"], op.args[2]
        cotangent = None
        if value in self.active:
            cotangent = code.copy(code.apply(operator.getitem, shadow, index))
            if (op, "shape") in self.held:
                stays = code.emit(
                    primitives.last_writes,
                    self.held[op, "shape"],
                    index,
                    type=Array(np.dtype(bool), cotangent.type.ndim),
                )  # type: ignore[attr-defined]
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
        return (
            self.code.apply(primitives.unbroadcast, cotangent, self.held[op, value])
            if isinstance(cotangent.type, Array)
            else cotangent
        )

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
                if rule_of(op).elementwise:  # type: ignore[union-attr]
                    partial = self.conjugate(code.compute(pull.function, *held))
                    self.accumulate(arg, self.reduced(code.apply(primitives.scale, cotangent, partial), arg, op))
                else:
                    self.accumulate(arg, self.pull_back(pull.function, cotangent, held))
