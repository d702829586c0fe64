"""Forward mode on typed IR: each operation is followed by its tangent, and each phi node is doubled.

It has no rules of its own. A tangent comes from the partial derivatives, from a linear operation itself, or from
the transpose of a pullback, which is that pullback's own reversal. Several directions can share a sweep.
"""

import operator
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.activity import pulls_of
from ssagrad.analysis.effects import WRITES, rule_of
from ssagrad.autodiff.linear import (
    Transform,
    derivative_phis,
    derivative_type,
    has_elementwise_rule,
    named_after,
)
from ssagrad.autodiff.sweeps import inline_pullback, splice
from ssagrad.ir.nodes import Form, Function, Op, Operand, Region, Value
from ssagrad.ir.types import Array, kind_of
from ssagrad.optimize.cleanup import optimise
from ssagrad.rules.solvers.probe import observed
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.entries import Pull

Direction = dict[Operand, Operand]  # the tangent of each value


class Tangents(Transform):
    def __init__(self, code: Any, region: Region, inputs: Iterable[Value], count: int) -> None:
        super().__init__(code, region, inputs)
        self.directions: list[Direction] = [{} for _ in range(count)]
        self.partials: dict[tuple[Op, int], Operand] = {}
        self.done: set[Function] = set()

    def define(self, values: Sequence[Value]) -> list[Value]:
        wanted, phis = [value for value in values if value in self.active], []
        for tangents in self.directions:
            phis += (own := derivative_phis(wanted))
            tangents.update(zip(wanted, own))
        return phis

    def of(self, value: Operand, tangents: Direction) -> Operand:
        return tangents.get(value) or self.zero(value)

    def given(self, targets: Sequence[Operand], sources: Sequence[Operand]) -> list[Operand]:
        wanted = [source for target, source in zip(targets, sources) if target in self.active]
        return [self.of(source, tangents) for tangents in self.directions for source in wanted]

    def transform(self, region: Region, targets: Sequence[Value] = ()) -> None:
        """Add the tangents to a region whose results flow to `targets`."""
        ops, region.ops = region.ops, []
        with self.code.inside(region):
            for op in ops:
                self.code.loc = op.loc
                self.operation(op)
            region.results = region.results + self.given(targets, region.results[len(region.results) - len(targets) :])

    def operation(self, op: Op) -> None:
        results = list(op.results)
        if op.is_loop:
            op.args += self.given(op.carried, op.initial)
            op.regions[0].params += self.define(op.carried)
        elif isinstance(op.prim, Function):
            op.args += self.given(op.prim.body.params[: len(op.args)], op.args)
            if op.prim not in self.done:
                self.done.add(op.prim)
                op.prim.body.params += self.define(op.prim.body.params)
                self.transform(op.prim.body, results)
        elif op.prim is intrinsics.push:
            op.args += self.given(op.args, op.args)
        elif op.prim is observed:
            op.prim, op.args = primitives.stack_items, [op.args[0], self.of(op.args[0], self.directions[0])]
        elif op.prim is not Form.IF and op.prim is not intrinsics.pop:
            self.code.region.ops.append(op)
            for tangents in self.directions:
                self.call(op, tangents)
            return
        for region in op.regions:
            self.transform(region, results)
        op.results += self.define(results)
        self.code.region.ops.append(op)

    def call(self, op: Op, tangents: Direction) -> None:
        code = self.code
        if op.prim in WRITES and op.args[0] in self.active:
            if op.prim is operator.setitem or op.args[2] in tangents:
                code.add(op.prim, [tangents[op.args[0]], op.args[1], tangents.get(op.args[2], 0.0)])
        if len(op.results) != 1 or op.result not in self.active:
            return
        result = op.result
        if (self.mirrors(op) or op.prim is operator.getitem) and op.args[0] in tangents:
            tangents[result] = code.apply(op.prim, tangents[op.args[0]], *op.args[1:], keywords=op.keywords)
            return
        pulls = [pull for pull in pulls_of(op) if op.args[pull.position] in tangents]
        if not pulls:
            if self.in_memory(result):
                tangents[result] = self.zero(result)
            return
        if op.prim is primitives.stack_items:
            total = code.apply(op.prim, *(self.of(arg, tangents) for arg in op.args))
        else:
            total, *others = (self.term(op, pull, tangents[op.args[pull.position]]) for pull in pulls)
            for term in others:
                total = code.apply(operator.add, total, term)
        if isinstance(result.type, Array):
            covered = {self.shapes.root(op.args[pull.position]) for pull in pulls}
            operands = {self.shapes.root(arg) for arg in op.args if isinstance(arg.type, Array)}
            if has_elementwise_rule(op) and not operands <= covered:
                total = code.apply(primitives.spread, total, self.shape(result))
            elif any(map(self.in_memory, (result, *op.args))):
                total = code.copy(total)  # it may be the very tangent of an argument
        tangents[result] = named_after(result, self.fit(total, result))

    def term(self, op: Op, pull: Pull, tangent: Operand) -> Operand:
        code, rule = self.code, rule_of(op)
        assert rule is not None
        if rule.linear:
            prim = primitives.scale_matmul if op.prim in (operator.matmul, np.matmul) else op.prim
            args = [tangent if k == pull.position else arg for k, arg in enumerate(op.args)]
            return code.apply(prim, *args, keywords=op.keywords)
        held = [self.read(op, read) for read in pull.reads]
        if rule.elementwise:
            if (op, pull.position) not in self.partials:
                self.partials[op, pull.position] = self.partial(op, pull, held)
            return code.apply(primitives.scale, tangent, self.partials[op, pull.position])
        cotangent = Value("", derivative_type(op.result))
        with code.inside(Region([cotangent])) as pullback:
            pullback.results = [self.pull_back(pull.function, cotangent, held)]
        return inline_pullback(code, pullback, [self.zero(op.result)], [tangent])[1][0]


def inline_tangents(
    code: Any, region: Region, args: Sequence[Operand], directions: Sequence[Sequence[Operand | None]], count: int
) -> tuple[list[Operand], list[list[Operand]]]:
    """Append a call of `region` in forward mode. Every direction has seeds for the same arguments.

    Gives its results, and for each direction the tangents of the first `count` of them.
    """
    optimise(region)
    moving = [param for param, seed in zip(region.params, directions[0]) if seed is not None]
    transform, size = Tangents(code, region, moving, len(directions)), len(region.results)
    derived, code.derived = code.derived, True
    for tangents, seeds in zip(transform.directions, directions):
        for value, arg, seed in [*zip(region.params, args, seeds), *((free, free, None) for free in region.free())]:
            if seed is not None:
                seed = transform.fit(seed if kind_of(seed.type) in "fc" else code.apply(operator.mul, seed, 1.0), value)
                tangents[value] = code.copy(seed) if transform.in_memory(value) else seed
            elif transform.in_memory(value):
                tangents[value] = transform.zero(value, code.shape(arg))
    transform.transform(region)
    with code.inside(region):
        outputs = region.results[:count]
        region.results += [transform.of(output, tangents) for tangents in transform.directions for output in outputs]
    code.add(primitives.silence, [])
    code.derived = derived
    results = splice(code, region, args)
    return results[:size], [results[size + k * count :][:count] for k in range(len(directions))]
