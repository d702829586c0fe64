"""Constants, algebra, common subexpressions and trivial control flow, in one walk."""

import operator
from collections import ChainMap
from collections.abc import Hashable
from typing import Any

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import is_elementwise, is_pure, is_view
from ssagrad.analysis.emitter import Emitter, fold, number
from ssagrad.analysis.inference import constant_key
from ssagrad.analysis.shapes import Shapes
from ssagrad.ir.nodes import Const, Form, Op, Operand, Region, Value, reachable
from ssagrad.ir.types import Array, Scalar, kind_of
from ssagrad.runtime import intrinsics, primitives

OPPOSITES = {
    operator.add: operator.sub,
    operator.sub: operator.add,
    primitives.add_to: primitives.subtract_from,
    primitives.subtract_from: primitives.add_to,
}


def operand_key(operand: Operand) -> Hashable:
    return constant_key(operand.value) if isinstance(operand, Const) else operand


class Simplifier(Emitter):
    def __init__(self, region: Region) -> None:
        super().__init__()
        self.aliases, self.shapes = Aliases(region), Shapes()
        self.returned = {self.aliases.root(result) for result in region.results}
        self.replaced: dict[Operand, Operand] = {}
        self.definitions: dict[Operand, Op] = {}

    def current(self, operands: list[Operand]) -> list[Operand]:
        return [self.replaced.get(each, each) for each in operands]

    def replace(self, value: Value, other: Operand) -> None:
        self.replaced[value] = other
        if isinstance(other, Value):
            other.name = other.name or value.name

    def changes(self, value: Operand) -> bool:
        return isinstance(value.type, Array) and self.aliases.is_written(value)

    def visit(self, region: Region, known: ChainMap) -> None:
        ops, region.ops = region.ops, []
        with self.inside(region):
            self.run(ops, known)
        region.results = self.current(region.results)

    def run(self, ops: list[Op], known: ChainMap) -> None:
        for op in ops:
            op.args = self.current(op.args)
            if op.prim is Form.IF and isinstance(op.args[0], Const):
                taken = op.regions[0 if op.args[0].value else 1]
                self.run(taken.ops, known)
                self.replaced.update(zip(op.results, self.current(taken.results)))
            elif op.regions:
                self.control(op, known)
            elif not self.operation(op, known):
                self.region.ops.append(op)
                self.definitions.update(dict.fromkeys(op.results, op))
                self.shapes.add(op)

    def control(self, op: Op, known: ChainMap) -> None:
        for carried, result, first, following in (
            zip(op.carried, op.results, op.initial, op.following) if op.is_loop else ()
        ):
            if following is carried or operand_key(self.replaced.get(following, following)) == operand_key(first):
                self.replaced[carried] = self.replaced[result] = first
        for region in op.regions:
            self.visit(region, known.new_child())
        if op.prim is Form.IF:
            for result, first, second in zip(op.results, *(region.results for region in op.regions)):
                if operand_key(first) == operand_key(second):
                    self.replaced[result] = first
                elif number(first) is True and number(second) is False and op.args[0].type == result.type:
                    self.replaced[result] = op.args[0]
        self.region.ops.append(op)

    def operation(self, op: Op, known: ChainMap) -> bool:
        """Rewrite an operation, and tell whether it has been replaced altogether."""
        self.loc, self.derived = op.loc, op.derived
        if op.derived:
            self.absorb_negation(op)
        if not is_pure(op) or len(op.results) != 1:
            return False
        result = op.result
        is_own = (
            isinstance(result.type, Array)
            and not is_view(op)
            and (self.changes(result) or self.aliases.root(result) in self.returned)
        )
        reads_changing = (
            op.prim not in (primitives.shape_of, len) and not is_view(op) and any(map(self.changes, op.args))
        )
        simpler = None if is_own or reads_changing else self.algebra(op)
        if simpler is None and not is_own and not reads_changing:
            key = op.prim, op.keywords, *map(operand_key, op.args)
            simpler = known.get(key)
            known.setdefault(key, result)
        if simpler is not None:
            self.replace(result, simpler)
        return simpler is not None

    def made_by(self, value: Operand, prim: Any) -> list[Operand] | None:
        """The arguments of the call of `prim` that gave `value`, if they are still what they were then."""
        op = self.definitions.get(value)
        usable = (
            op is not None and op.prim is prim and not op.keywords and not any(map(self.changes, [value, *op.args]))
        )
        return op.args if usable else None  # type: ignore[union-attr]

    def absorb_negation(self, op: Op) -> None:
        if op.prim is operator.add and self.made_by(op.args[0], operator.neg):
            op.args.reverse()
        if (
            op.prim in OPPOSITES
            and (negated := self.made_by(op.args[-1], operator.neg))
            and kind_of(negated[0].type) in "fc"
        ):
            op.prim, op.args[-1] = OPPOSITES[op.prim], negated[0]

    def algebra(self, op: Op) -> Operand | None:
        prim, args = op.prim, op.args
        if all(isinstance(arg, Const) and not isinstance(arg.type, Array) for arg in args) and (
            folded := fold(prim, args, op.keywords)
        ):
            return folded
        if prim is operator.getitem and (items := self.made_by(args[0], intrinsics.make_tuple)):
            return items[number(args[1])]
        if prim is primitives.unbroadcast and self.shapes.root(args[0]) is self.shapes.measured.get(args[1]):
            return args[0]
        if not op.derived or op.keywords:
            return None
        if prim is operator.neg and (inner := self.made_by(args[0], operator.neg)):
            return inner[0]
        if is_elementwise(op) and len(args) == 2:
            self.use_unspread(op)
        simpler = self.simplify(prim, args)
        return (
            simpler if simpler is None or isinstance(simpler.type, Scalar) or simpler.type == op.result.type else None
        )

    def use_unspread(self, op: Op) -> None:
        """An operand that was spread to the shape of the other one would be broadcast to it anyway."""
        for position, other in ((0, op.args[1]), (1, op.args[0])):
            source = self.made_by(op.args[position], primitives.spread)
            if (
                source
                and isinstance(other.type, Array)
                and self.shapes.root(other) is self.shapes.measured.get(source[1])
            ):
                if other.type == op.result.type:
                    op.args[position] = source[0]
                    return


def simplify(region: Region) -> None:
    simplifier = Simplifier(region)
    for body in reachable(region):
        simplifier.visit(body, ChainMap())
