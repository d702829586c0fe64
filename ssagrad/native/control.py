"""Loops, branches and calls in a kernel. Whatever crosses one of them is taken apart into machine values."""

import operator
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from ssagrad.analysis.effects import all_ops, is_view
from ssagrad.analysis.emitter import number, range_bounds
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region, Value, callees
from ssagrad.ir.types import BOOL, FLOAT, INT, RANGE, TAPE, Array
from ssagrad.native import support
from ssagrad.native.arrays import MOST_SEPARATE, Memory, fixed_size, is_data
from ssagrad.native.carriers import AsEntries, AsPointer, Carrier, InTwoBuffers
from ssagrad.native.parts import mapped_parts, parts_of, with_parts
from ssagrad.native.recursion import unrolled_bodies
from ssagrad.native.scalars import CLASSES, POINTERS, SIZE_BITS, NotNative, machine_type
from ssagrad.native.tapes import Tapes
from ssagrad.optimize.simplify import operand_key
from ssagrad.runtime import intrinsics


def works_on_arrays(op: Op) -> bool:
    return op.is_loop or not is_view(op) and any(isinstance(result.type, Array) for result in op.results)


class Lowering(Tapes):
    def __init__(self, body: Region, cautious: bool) -> None:
        super().__init__(body, cautious)
        self.functions: dict[Function, Function] = {}
        self.unrolled: dict[Function, list[Region]] = {}  # what is left to write in place of calls
        self.will_free = False  # inside a loop or a function
        self.fresh = {
            op.result
            for op in all_ops(body)
            if len(op.results) == 1 and callable(op.prim) and not is_view(op) and op.prim is not intrinsics.pop
        }
        self.shared = {self.aliases.root(param) for param in body.params} & self.returned

    def step(self, op: Op) -> None:
        if op.is_loop:
            self.loop(op)
        elif op.prim is Form.IF:
            self.branch(op)
        elif isinstance(op.prim, Function):
            self.invoke(op, op.prim)
        elif op.prim is intrinsics.push:
            self.push(op)
        elif op.prim is intrinsics.pop:
            self.pop(op)
        else:
            super().step(op)

    def allocate(self, shape: Any, kind: Any, lasting: bool = False, name: str = "") -> Memory:
        memory = super().allocate(shape, kind, lasting, name)
        if lasting and self.will_free:
            self.add(operator.setitem, [self.stack(), support.FLOOR, self.height(support.TOP)])
        return memory

    def height(self, cell: int) -> Operand:
        address = self.emit(operator.getitem, self.stack(), cell, type=INT)
        self.region.ops[-1].derived = False  # it must be read in its place
        return address

    @contextmanager
    def temporaries(self) -> Iterator[None]:
        """Free what is allocated inside, down to the last allocation that has to outlive it."""
        mark, allocations = self.height(support.TOP), self.allocations
        outer, self.will_free = self.will_free, True
        yield
        self.will_free = outer
        if self.allocations > allocations:
            floor = self.height(support.FLOOR)
            top = self.choose(self.test(operator.gt, floor, mark), floor, mark)
            self.add(operator.setitem, [self.stack(), support.TOP, top])

    def as_given(self, target: Value, value: Any) -> Any:
        """A number in the machine type of the phi node that it flows to."""
        if isinstance(target.type, Array):
            return value
        result = self.cast(value, machine_type(target.type))
        if value.type == INT != result.type == FLOAT and self.width(value) > 53:
            self.require_exact(result)
        return result

    def condition(self, value: Any) -> Operand:
        if is_data(value):
            raise NotNative("an array is used as a test")
        return self.cast(value, BOOL)

    def by_reference(self, value: Value) -> bool:
        return self.aliases.is_written(value) or self.aliases.root(value) in self.shared

    def branch(self, op: Op) -> None:
        test, loc, regions, sides = self.condition(self.get(op.args[0])), self.loc, [Region(), Region()], []
        failing = [
            bool(region.ops) and region.ops[-1].prim is Form.RAISE and len(region.ops) == 1 for region in op.regions
        ]
        if any(failing) and not op.results and not op.regions[failing[0]].ops:
            how = support.expect_finite if op.regions[failing[1]].ops[0].derived else support.require
            return self.check(self.pure(operator.not_, test, type=BOOL) if failing[0] else test, how)
        if isinstance(test, Const):
            for result, value in zip(op.results, self.run(op.regions[0 if test.value else 1])):
                self.bind(result, self.joinable(result, self.as_given(result, value), value))
            return
        scopes = []
        for source, region in zip(op.regions, regions):
            with self.inside(region):
                sides.append([self.as_given(*pair) for pair in zip(op.results, self.run(source))])
                scopes.append(self.scopes[-1][1])
        for side, other, region, known in zip(sides, sides[::-1], regions, scopes):
            with self.inside(region):
                self.scopes[-1][1].update(known)
                side[:] = [self.joinable(*each) for each in zip(op.results, side, other)]
        phis, parts = [], []
        for first, second in zip(*map(parts_of, sides)):
            if operand_key(first) != operand_key(second):
                phis.append(Value("", first.type))
                regions[0].results.append(first)
                regions[1].results.append(second)
            parts.append(first if operand_key(first) == operand_key(second) else phis[-1])
        self.loc = loc
        self.add(Form.IF, [test], phis, regions)
        for result, value in zip(op.results, with_parts(sides[0], iter(parts))):
            self.bind(result, value)

    def joinable(self, target: Value, own: Any, other: Any) -> Any:
        if not is_data(own):
            return own
        if fixed_size(own.shape) == 0 < fixed_size(other.shape) < np.inf and not self.by_reference(target):
            unread = Const(CLASSES[other.kind](0))
            own = self.mapped(lambda: unread, [], other.kind, 0, other.shape)
        is_small = fixed_size(own.shape) <= MOST_SEPARATE and [*map(number, own.shape)] == [*map(number, other.shape)]
        is_small = is_small or fixed_size(other.shape) == 0 < fixed_size(own.shape) <= MOST_SEPARATE
        if is_small and not self.by_reference(target):
            return self.separate(own, own.shape)
        return self.stored(own, self.is_lasting(target))

    def bounds(self, steps: Operand) -> list[Operand]:
        """The arguments of a loop's range."""
        if isinstance(steps, Value):
            return self.get(steps)
        return [Const(steps.value.start), Const(steps.value.stop), Const(steps.value.step)]

    def loop(self, op: Op) -> None:
        loc, source = self.loc, op.regions[0]
        index, header = Value(source.params[0].name if op.prim is Form.FOR else "", INT), []
        if op.prim is Form.FOR:
            bounds = self.bounds(op.args[0])
            start, stop, step = range_bounds(bounds)
            self.check(self.test(operator.ne, step, 0))
            self.bits[index], self.values[source.params[0]] = SIZE_BITS + 9, index
            if number(step) and (lowest := self.lowest(start if number(step) > 0 else self.plus(stop, 1))) is not None:
                self.least[index] = lowest
            header = [self.emit(range, *bounds, type=RANGE)]
        branches = [region for each in source.walk() if each.prim is Form.IF for region in each.regions]
        replaced = {
            self.aliases.root(each.result) for region in branches for each in region.ops if each.prim is np.empty
        }
        carriers = [
            self.carrier(target, self.as_given(target, self.get(first)), following, replaced)
            for target, first, following in zip(op.carried, op.initial, op.following)
        ]
        copied = {self.aliases.root(target) for target, each in zip(op.carried, carriers) if each.is_copied}
        if op.prim is Form.FOR and copied & self.shared:
            # With no trips the result would be the very array that came in, not a copy.
            self.check(self.test(operator.lt, self.times(start, step), self.times(stop, step)))
        initial = [part for each in carriers for part in each.entering()]
        params = [Value("", part.type) for part in initial]
        with self.inside(Region([index, *params] if header else params)) as region, self.temporaries():
            parts = iter(params)
            for carrier, target in zip(carriers, op.carried):
                self.bind(target, carrier.current(parts))
            is_tight, self.is_tight = self.is_tight, not any(map(works_on_arrays, source.walk()))
            ends, *values = self.run(source)
            self.is_tight = is_tight
            region.results = [self.condition(ends)]
            for each, target, following, value in zip(carriers, op.carried, op.following, values):
                region.results += each.leaving(self.handed_on(each, target, following, value))
        self.loc = loc
        parts = iter(
            self.add(op.prim, [*header, *initial], [Value("", part.type) for part in initial], [region]).results
        )
        for carrier, result in zip(carriers, op.results):
            self.bind(result, carrier.current(parts))

    def may_be_shared(self, target: Value, following: Operand) -> bool:
        return self.aliases.root(target) in self.shared and following not in self.fresh

    def carrier(self, target: Value, first: Any, following: Operand, replaced: set[Any]) -> Carrier:
        """`replaced` has the memory in whose place a branch of the loop may put a new array."""
        if not is_data(first):
            return Carrier(self, first)
        size = fixed_size(first.shape)
        if self.cautious or size == 0:
            return Carrier(self, self.stored(first))
        if self.aliases.is_written(target) or self.may_be_shared(target, following):
            return (Carrier if self.aliases.root(target) in replaced else AsPointer)(self, self.stored(first))
        return InTwoBuffers(self, first, target.name) if size > MOST_SEPARATE else AsEntries(self, first)

    def handed_on(self, carrier: Carrier, target: Value, following: Operand, value: Any) -> Any:
        """What a trip leaves for the next, in a form that outlives it."""
        if not is_data(value):
            return self.as_given(target, value)
        if carrier.is_copied or self.aliases.is_written(target):
            return value
        if self.may_be_shared(target, following):
            raise NotNative("a loop may give back one of its inputs or a new array")
        return self.copied(value, lasting=True)

    def invoke(self, op: Op, function: Function) -> None:
        args = [self.get(arg) for arg in op.args]
        args = [
            value if param.type is TAPE else self.stored(value) if is_data(value) else self.as_given(param, value)
            for param, value in zip(function.body.params, args)
        ]
        types = [machine_type(result.type) for result in op.results]
        is_mutual = any(function in callees(other.body) for other in callees(function.body) if other is not function)
        if is_mutual or any(isinstance(result.type, Array) for result in op.results):
            raise NotNative("only a function that calls itself and returns numbers can recurse natively")
        if function not in self.functions:
            self.define(function, args, types)
        results: Sequence[Operand]
        if bodies := self.unrolled.get(function):
            outer = dict(self.values), self.depth, self.unrolled
            self.depth, self.unrolled = self.plus(self.depth, int(bodies[0] is function.body)), {function: bodies[1:]}
            results = self.enter(bodies[0], args, types)
            self.values, self.depth, self.unrolled = outer
        else:
            given = [self.plus(self.depth, 1), self.stack(), self.routines, *parts_of(args)]
            results = self.add(self.functions[function], given, [Value("", kind) for kind in types]).results
        for pair in zip(op.results, results):
            self.bind(*pair)

    def enter(self, body: Region, args: list[Any], types: list[Any]) -> list[Operand]:
        for pair in zip(body.params, args):
            self.bind(*pair)
        return [self.cast(value, kind) for value, kind in zip(self.run(body), types)]

    def define(self, function: Function, args: list[Any], types: list[Any]) -> None:
        body, params = Region(), mapped_parts(args, lambda part: Value("", part.type))
        self.functions[function] = Function(function.name, body, function.loc)
        own = {
            "region": body,
            "scopes": [(body, {})],
            "stacks": {},
            "depth": Value("depth", INT),
            "routines": Value("routines", POINTERS[INT]),
            "unrolled": {function: unrolled_bodies(function)},
            "loc": self.loc,
        }
        callers = {name: getattr(self, name) for name in own}
        vars(self).update(own)
        given: list[Any] = [self.depth, self.stack(), self.routines, *parts_of(params)]
        body.params = given
        self.check(self.test(operator.lt, self.depth, min(sys.getrecursionlimit(), 5000) - 50))
        with self.temporaries():
            body.results = self.enter(function.body, params, types)
        vars(self).update(callers)
