"""Split the long loops of array operations into chunks, which threads take in turn.

The chunks depend on the sizes alone, and their sums are combined in order, so the result is the same on any machine.
The trips of one array operation are independent by construction, apart from what they reduce or add into.
"""

import functools
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from ssagrad.analysis.emitter import number
from ssagrad.ir.builder import Copier
from ssagrad.ir.nodes import Const, Function, Op, Operand, Region, Value
from ssagrad.ir.types import FLOAT, INT, RANGE
from ssagrad.native import elementary, support
from ssagrad.native.arrays import Arrays, Memory
from ssagrad.native.fusion import Fuser
from ssagrad.native.indexing import Indexing
from ssagrad.native.scalars import LIBM, POINTERS
from ssagrad.native.threads import CHUNKS_PER_THREAD, GRAIN, PER_WORD, count_chunks
from ssagrad.runtime.workspace import CORES

WEIGHTS = {**dict.fromkeys([*LIBM, *elementary.VECTORISED.values()], 25), operator.getitem: 2, operator.setitem: 2}
PADDING = 16  # words between the scratch of two chunks, which keeps them off one cache line
NEUTRAL = {
    operator.add: 0,
    support.add_unordered: 0.0,
    elementary.vector_maximum: -math.inf,
    elementary.vector_minimum: math.inf,
}


def reducer_of(loop: Op, position: int) -> Any:
    """The operation by which a carried value only accumulates, if there is one."""
    body, value, found = loop.regions[0], loop.carried[position], set()
    uses = list(body.used())
    for op in body.ops:
        if value in op.args and uses.count(value) == 1:
            if op.is_loop:
                found.add(reducer_of(op, inner := op.initial.index(value)))
                value = op.results[inner]
            else:
                found.add(op.prim)
                value = op.result if op.results else value
    is_chain = value is loop.following[position] and uses.count(value) == 1 and len(found) == 1
    return found.pop() if is_chain and found <= NEUTRAL.keys() else None


class Splitter:
    def __init__(self, code: Indexing, fuser: Fuser, example: Mapping[Operand, int]) -> None:
        """`example` has a value for the length of each axis of the inputs."""
        self.code, self.fuser, self.example = code, fuser, example
        self.parts: list[Function] = []
        self.would_split = False  # given larger inputs

    def estimate(self, value: Operand) -> int:
        """An integer's value in the example, or 1 if that cannot be told."""
        op = self.fuser.definitions.get(value)
        if value in self.example or op is None or op.prim not in (operator.add, operator.sub, operator.mul):
            return self.example.get(value) or number(value) or 1
        return op.prim(*map(self.estimate, op.args))

    def trips(self, loop: Op) -> Operand:
        return self.fuser.definitions[loop.args[0]].args[-1]

    def work(self, loop: Op, measure: Any, times: Any, plus: Any) -> Any:
        """The operations in a loop, in the arithmetic of the last three arguments."""
        ops = loop.regions[0].ops
        own = sum(WEIGHTS.get(op.prim, 1) for op in ops)
        inner = (self.work(op, measure, times, plus) for op in ops if op.is_loop)
        return times(measure(self.trips(loop)), functools.reduce(plus, inner, own))

    def shared_sums(self, loop: Op) -> list[Operand] | None:
        """The memory that several trips add into. None if they depend on one another in any other way."""
        accesses, own = self.fuser.accesses(loop), set(loop.regions[0].defined())
        if accesses is None or any(op.prim is support.assume for op in loop.regions[0].walk()):
            return None
        if len(self.fuser.definitions[loop.args[0]].args) > 1:
            return None
        # The index stands for an axis of its own in each array, so a place that moves with it is new on every trip.
        writes = [each for each in accesses if each.writes and each.memory not in own]
        shared = dict.fromkeys(
            a.memory
            for a in writes
            for b in writes
            if not a.moves or a.adds and b.adds and a.place != b.place and self.fuser.may_overlap(a.memory, b.memory)
        )
        for memory in shared:
            met = [each for each in accesses if self.fuser.may_overlap(each.memory, memory)]
            pointers = {op.args[0] for op in loop.regions[0].walk() if op in self.fuser.additions and op.args}
            is_direct = all(each is memory or self.fuser.memory(each) is not memory for each in pointers)
            if memory not in self.code.sizes or not is_direct or not all(e.adds and e.memory is memory for e in met):
                return None
        return [memory for memory in shared if memory]

    def visit(self, region: Region) -> None:
        ops, region.ops = region.ops, []
        for op in ops:
            if op not in self.fuser.generated:
                for inner in op.regions:
                    self.visit(inner)
            elif (shared := self.shared_sums(op)) is not None and self.is_worthwhile(op, shared):
                with self.code.apart(region):
                    self.split(op, shared)
                continue
            region.ops.append(op)

    def is_worthwhile(self, loop: Op, shared: Sequence[Operand]) -> bool:
        if isinstance(self.trips(loop), Const) or not all(reducer_of(loop, k) for k in range(len(loop.results))):
            return False
        work = self.work(loop, self.estimate, operator.mul, operator.add)
        extra = sum(self.estimate(self.code.sizes[memory]) for memory in shared)
        is_long = work >= 2 * CHUNKS_PER_THREAD * max(GRAIN, PER_WORD * extra)
        self.would_split |= not is_long
        return is_long

    def split(self, loop: Op, shared: Sequence[Operand]) -> None:
        code, reducers = self.code, [reducer_of(loop, k) for k in range(len(loop.results))]
        code.loc, inside = loop.loc, set(loop.regions[0].defined())
        sizes = [code.sizes[memory] for memory in shared]
        words = functools.reduce(code.plus, [Const(len(reducers) + PADDING), *sizes])
        work = self.work(loop, lambda trips: 1 if trips in inside else trips, code.times, code.plus)
        chunks = code.pure(count_chunks, work, words, type=INT)
        cores = code.emit(operator.getitem, code.routines, CORES, type=INT)
        scratch = code.emit(support.take, code.stack(), code.times(chunks, words), type=POINTERS[FLOAT], name="scratch")
        part, free = outline(loop, reducers, shared, sizes)
        self.parts.append(part)
        code.add(part, [0, self.trips(loop), scratch, words, chunks, cores, *free])

        def combine(chunk: Operand, *totals: Operand) -> list[Operand]:
            partials, *sums = regions_of(code, scratch, code.times(chunk, words), len(reducers), sizes)
            for memory, partial in zip(shared, sums):
                code.write(code.contiguous(partial.shape, FLOAT, memory), Const(...), partial, operator.add)
            items = (code.element(total_in(code, partials, k, total.type), ()) for k, total in enumerate(totals))
            return [code.pure(how, total, item, type=total.type) for how, total, item in zip(reducers, totals, items)]

        code.count(0, chunks, loop.initial, combine, "chunk")
        code.region.ops[-1].results = loop.results
        code.add(support.give_back, [code.stack(), code.times(chunks, words)])


def regions_of(code: Arrays, scratch: Operand, start: Operand, count: int, sizes: Sequence[Operand]) -> list[Memory]:
    """A chunk's scratch: its results, and then its own copy of each shared sum."""
    regions = []
    for size in (Const(count), *sizes):
        regions.append(replace(code.contiguous((size,), FLOAT, scratch), offset=start))
        start = code.plus(start, size)
    return regions


def total_in(code: Arrays, partials: Memory, position: int, kind: Any) -> Memory:
    return replace(code.contiguous((), kind, partials.pointer), offset=code.plus(partials.offset, position))


def outline(loop: Op, reducers: list[Any], shared: Sequence[Operand], sizes: list[Operand]) -> tuple[Function, list]:
    """A function for one chunk of the loop, and the values that it needs besides those that `in_chunks` gives."""
    code, wanted = Arrays(), dict.fromkeys([*loop.regions[0].free(), *sizes])
    free = [value for value in wanted if isinstance(value, Value) and value not in shared]
    first, last, *unread = (Value(name, INT) for name in ("first", "last", "words", "chunks", "cores"))
    copier, scratch = Copier(), Value("scratch", POINTERS[FLOAT])
    code.region.params = [first, last, scratch, *unread, *copier.define(free)]
    partials, *sums = regions_of(code, scratch, Const(0), len(reducers), copier.operands(sizes))
    for memory, own in zip(shared, sums):
        copier.mapping[memory] = code.start_of(code.fill(own, Const(0.0)))
    copy = copier.op(loop)
    copy.args = [
        code.emit(range, first, last, type=RANGE),
        *(code.cast(Const(NEUTRAL[how]), total.type) for how, total in zip(reducers, loop.results)),
    ]
    code.region.ops.append(copy)
    for position, result in enumerate(copy.results):
        code.put(total_in(code, partials, position, result.type), (), result)
    return Function("part", code.region, loop.loc), free
