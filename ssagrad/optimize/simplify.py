"""Constants, algebra, common subexpressions and trivial control flow, in one walk."""

import operator
from collections import ChainMap
from collections.abc import Hashable
from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import is_elementwise, is_pure, is_view, reads_layout_only
from ssagrad.analysis.emitter import Emitter, fold, is_literal, number
from ssagrad.analysis.inference import constant_key
from ssagrad.analysis.shapes import Shapes
from ssagrad.ir.nodes import Const, Form, Op, Operand, Region, Value, reachable
from ssagrad.ir.types import Array, Scalar, kind_of
from ssagrad.runtime import intrinsics, primitives

OPPOSITES: dict[Any, Any] = {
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
        if op.is_loop:
            for carried, result, first, following in zip(op.carried, op.results, op.initial, op.following):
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
        if not is_pure(op) or len(op.results) != 1 or self.depends_on_memory(op):
            return False
        simpler = self.algebra(op)
        if simpler is None:
            simpler = known.setdefault((op.prim, op.keywords, *map(operand_key, op.args)), op.result)
        if simpler is op.result:
            return False
        self.replace(op.result, simpler)
        return True

    def depends_on_memory(self, op: Op) -> bool:
        """Whether an operation reads an array that changes, or gives one that must have memory of its own."""
        if reads_layout_only(op):
            return False
        is_own = isinstance(op.result.type, Array) and not is_view(op)
        return is_own and self.aliases.root(op.result) in self.returned or any(map(self.changes, [*op.args, op.result]))

    def made_by(self, value: Operand, prim: Any) -> list[Operand] | None:
        """The arguments of the call of `prim` that gave `value`, if they are still what they were then."""
        op = self.definitions.get(value)
        if op is None or op.prim is not prim or op.keywords or any(map(self.changes, [value, *op.args])):
            return None
        return op.args

    def absorb_negation(self, op: Op) -> None:
        if op.prim is operator.add and self.made_by(op.args[0], operator.neg):
            op.args.reverse()
        negated = self.made_by(op.args[-1], operator.neg) if op.prim in OPPOSITES else None
        if negated and kind_of(negated[0].type) in "fc":
            op.prim, op.args[-1] = OPPOSITES[op.prim], negated[0]

    def algebra(self, op: Op) -> Operand | None:
        prim, args = op.prim, op.args
        if all(map(is_literal, args)) and (folded := fold(prim, args, op.keywords)):
            return folded
        if prim is operator.getitem and (items := self.made_by(args[0], intrinsics.make_tuple)):
            return items[number(args[1])]
        if prim is primitives.unbroadcast and self.shapes.root(args[0]) is self.shapes.measured.get(args[1]):
            return args[0]
        if not op.derived or op.keywords:
            return None
        if prim in (operator.neg, np.conjugate) and (inner := self.made_by(args[0], prim)):
            return inner[0]
        if prim is np.real and self.aliases.root(op.result) not in self.returned:
            op.args = self.made_by(args[0], np.conjugate) or args
        if prim is np.conjugate and (source := self.made_by(args[0], primitives.convert)):
            return None if kind_of(source[0].type) == "c" else args[0]
        if is_elementwise(op) and len(args) == 2:
            self.use_unspread(op)
        simpler = self.simplify(prim, args)
        if simpler is not None and (isinstance(simpler.type, Scalar) or simpler.type == op.result.type):
            return simpler
        return None

    def use_unspread(self, op: Op) -> None:
        """An operand that was spread to the shape of the other one would be broadcast to it anyway."""
        for position, other in ((0, op.args[1]), (1, op.args[0])):
            source = self.made_by(op.args[position], primitives.spread)
            is_like_result = isinstance(other.type, Array) and other.type == op.result.type
            if source and is_like_result and self.shapes.root(other) is self.shapes.measured.get(source[1]):
                op.args[position] = source[0]
                return


def simplify(region: Region) -> None:
    simplifier = Simplifier(region)
    for body in reachable(region):
        simplifier.visit(body, ChainMap())
