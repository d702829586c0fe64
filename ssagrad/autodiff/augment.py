"""The forward sweep of reverse mode: the original code, with the shadows, copies and counters that its reversal needs.

An array that is indexed, used in a loop or written has a shadow: zeroed memory that cotangents are added into, and
that its views share.
"""

import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from ssagrad.analysis.activity import pulls_of
from ssagrad.analysis.effects import MEASURES, WRITES, all_ops, all_regions
from ssagrad.analysis.emitter import number, range_bounds
from ssagrad.analysis.inference import is_basic_index
from ssagrad.autodiff.linear import Transform, derivative_phis
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region, Value
from ssagrad.ir.types import INT, Array
from ssagrad.runtime import intrinsics


def used_in_parts(region: Region) -> set[Operand]:
    """The values that are indexed, or used in a region other than their own."""
    found: set[Operand] = set()
    for each in all_regions(region):
        local = {*each.params, *(result for op in each.ops for result in op.results)}
        read = [arg for op in each.ops if op.prim not in MEASURES for arg in op.args]
        found.update(value for value in (*read, *each.results) if value not in local)
        found.update(op.args[0] for op in each.ops if op.prim is operator.getitem)
    return found


class ForwardSweep(Transform):
    def __init__(self, code: Any, region: Region, inputs: Iterable[Value], exposed: Iterable[Operand] = ()) -> None:
        super().__init__(code, region, inputs, exposed)
        self.shadows: dict[Operand, Operand] = {}
        self.owners: set[Value] = set()  # the arrays whose shadows are their own, not views or phi nodes
        self.held: dict[tuple[Op, Any], Operand] = {}  # operands as they were when an operation ran
        self.prologues: dict[Region, list[Op]] = defaultdict(list)  # shadows that only the reversal needs
        self.copies: dict[Operand, Operand] = {}  # made since the last write
        self.swept: set[Function] = set()
        self.shadows_in_forward = False
        self.definitions: dict[Operand, Op] = {result: op for op in all_ops(region) for result in op.results}
        self.buffered = used_in_parts(region)

    def needs_shadow(self, value: Value) -> bool:
        is_buffered = value in self.active and isinstance(value.type, Array) and value in self.buffered
        return is_buffered or self.in_memory(value)

    def shadow_op(self, value: Value, make: Callable[[], Operand]) -> None:
        """Make a shadow in the forward sweep if it passes through phi nodes there, or else only in the reversal."""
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
        shadows = derivative_phis(wanted)
        self.shadows.update(zip(wanted, shadows))
        return shadows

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
            self.copies.clear()
            for op in ops:
                self.code.loc = op.loc
                self.forward_op(op)
                if op.regions or isinstance(op.prim, Function):
                    self.copies.clear()
            sources = region.results[len(region.results) - len(targets) :]
            region.results = region.results + self.handles(targets, sources)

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
            self.forward_call(op)
            return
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
        return range_bounds(self.definitions[op.args[0]].args)

    def snapshot(self, value: Operand, op: Op) -> Operand:
        source = self.definitions.get(value)
        if source and source.prim is intrinsics.make_tuple:
            items = [self.snapshot(arg, op) for arg in source.args]
            if items != source.args:
                return self.code.apply(intrinsics.make_tuple, *items)
        if self.aliases.is_settled(value, op):
            return value
        if value not in self.copies:
            self.copies[value] = self.code.copy(value)
        return self.copies[value]

    def forward_call(self, op: Op) -> None:
        subjects = op.args if op.prim in WRITES else op.results
        is_active = bool(subjects) and subjects[0] in self.active
        if is_active and (op.prim in WRITES or op.prim is operator.getitem):
            self.held[op, "index"] = self.snapshot(op.args[1], op)
            if op.prim is operator.setitem and not is_basic_index(op.args[1].type):
                self.held[op, "shape"] = self.shape(op.args[0])
        self.code.region.ops.append(op)
        if op.prim in WRITES:
            self.copies.clear()
        if not is_active:
            return
        if self.mirrors(op) and op.args[0] in self.shadows:
            args = [self.shadows[op.args[0]], *op.args[1:]]
            self.shadow_op(op.result, lambda: self.code.emit(op.prim, *args, type=op.result.type, keywords=op.keywords))
            return
        self.allocate(op.results)
        for arg in op.args:
            if arg in self.active:
                self.held[op, arg] = self.shape(arg)
        for pull in pulls_of(op):
            if op.args[pull.position] in self.active:
                for position, read in enumerate(pull.reads):
                    self.held[op, (pull.position, position)] = self.snapshot(self.read(op, read), op)
