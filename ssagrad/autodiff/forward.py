"""Forward mode on typed IR: each operation is followed by its tangent, and each phi node is doubled.

It has no rules of its own. A tangent comes from the partial derivatives, from a linear operation itself, or from
the transpose of a pullback, which is that pullback's own reversal.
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
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.entries import Pull


class Tangents(Transform):
    def __init__(self, code: Any, region: Region, inputs: Iterable[Value]) -> None:
        super().__init__(code, region, inputs)
        self.tangents: dict[Operand, Operand] = {}
        self.done: set[Function] = set()

    def define(self, values: Sequence[Value]) -> list[Value]:
        wanted = [value for value in values if value in self.active]
        tangents = derivative_phis(wanted)
        self.tangents.update(zip(wanted, tangents))
        return tangents

    def of(self, value: Operand) -> Operand:
        return self.tangents.get(value) or self.zero(value)

    def given(self, targets: Sequence[Operand], sources: Sequence[Operand]) -> list[Operand]:
        return [self.of(source) for target, source in zip(targets, sources) if target in self.active]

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
        elif op.prim is not Form.IF and op.prim is not intrinsics.pop:
            self.code.region.ops.append(op)
            self.call(op)
            return
        for region in op.regions:
            self.transform(region, results)
        op.results += self.define(results)
        self.code.region.ops.append(op)

    def call(self, op: Op) -> None:
        code = self.code
        if op.prim in WRITES and op.args[0] in self.active:
            if op.prim is operator.setitem or op.args[2] in self.tangents:
                code.add(op.prim, [self.tangents[op.args[0]], op.args[1], self.tangents.get(op.args[2], 0.0)])
        if len(op.results) != 1 or op.result not in self.active:
            return
        result = op.result
        if (self.mirrors(op) or op.prim is operator.getitem) and op.args[0] in self.tangents:
            self.tangents[result] = code.apply(op.prim, self.tangents[op.args[0]], *op.args[1:], keywords=op.keywords)
            return
        pulls = [pull for pull in pulls_of(op) if op.args[pull.position] in self.tangents]
        if not pulls:
            if self.in_memory(result):
                self.tangents[result] = self.zero(result)
            return
        if op.prim is primitives.stack_items:
            total = code.apply(op.prim, *map(self.of, op.args))
        else:
            total, *others = (self.term(op, pull) for pull in pulls)
            for term in others:
                total = code.apply(operator.add, total, term)
        if isinstance(result.type, Array):
            covered = {self.shapes.root(op.args[pull.position]) for pull in pulls}
            operands = {self.shapes.root(arg) for arg in op.args if isinstance(arg.type, Array)}
            if has_elementwise_rule(op) and not operands <= covered:
                total = code.apply(primitives.spread, total, self.shape(result))
            elif any(map(self.in_memory, (result, *op.args))):
                total = code.copy(total)  # it may be the very tangent of an argument
        self.tangents[result] = named_after(result, self.fit(total, result))

    def term(self, op: Op, pull: Pull) -> Operand:
        code, rule, tangent = self.code, rule_of(op), self.tangents[op.args[pull.position]]
        assert rule is not None
        if rule.linear:
            prim = primitives.scale_matmul if op.prim in (operator.matmul, np.matmul) else op.prim
            args = [tangent if k == pull.position else arg for k, arg in enumerate(op.args)]
            return code.apply(prim, *args, keywords=op.keywords)
        held = [self.read(op, read) for read in pull.reads]
        if rule.elementwise:
            return code.apply(primitives.scale, tangent, code.compute(pull.function, *held))
        cotangent = Value("", derivative_type(op.result))
        with code.inside(Region([cotangent])) as pullback:
            pullback.results = [self.pull_back(pull.function, cotangent, held)]
        return inline_pullback(code, pullback, [self.zero(op.result)], [tangent])[1][0]


def inline_tangents(
    code: Any, region: Region, args: Sequence[Operand], seeds: Sequence[Operand | None], count: int
) -> tuple[list[Operand], list[Operand]]:
    """Append a call of `region` in forward mode. Gives its results, and the tangents of the first `count` of them."""
    optimise(region)
    transform = Tangents(code, region, [param for param, seed in zip(region.params, seeds) if seed is not None])
    derived, code.derived = code.derived, True
    for value, arg, seed in [*zip(region.params, args, seeds), *((free, free, None) for free in region.free())]:
        if seed is not None:
            seed = transform.fit(seed if kind_of(seed.type) in "fc" else code.apply(operator.mul, seed, 1.0), value)
            transform.tangents[value] = code.copy(seed) if transform.in_memory(value) else seed
        elif transform.in_memory(value):
            transform.tangents[value] = transform.zero(value, code.shape(arg))
    transform.transform(region)
    with code.inside(region):
        region.results += [transform.of(output) for output in region.results[:count]]
    code.add(primitives.silence, [])
    code.derived = derived
    results = splice(code, region, args)
    return results[: len(results) - count], results[len(results) - count :]
