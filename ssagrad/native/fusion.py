"""Merge neighbouring loops of array operations, so that each element is used while it is still in a register.

Two loops over one range merge if every place that one writes is touched by the other only in the same trip.
Loops over rows also merge where both only add into memory, since the order of additions is free.
"""

import operator
from collections.abc import Container, Hashable
from typing import NamedTuple

from ssagrad.ir.builder import substitute
from ssagrad.ir.nodes import Op, Operand, Region, Value, reachable
from ssagrad.native import support
from ssagrad.native.elementary import VECTORISED
from ssagrad.optimize.simplify import operand_key

ALLOCATIONS = (support.take, support.local, support.data_of)
UNFOLLOWED = (support.give_back, support.fortran, support.eliminate)
MOST_POINTERS = 7  # LLVM gives up vectorising when it would have to compare more


class Access(NamedTuple):
    memory: Operand | None  # the allocation, or the tape that it was given back to, if it is known
    place: Hashable  # the address, as an expression in the loops' indices
    moves: bool  # with the outermost index
    writes: bool
    adds: bool


class Fuser:
    def __init__(self, body: Region, generated: Container[Op], additions: Container[Op]) -> None:
        """`generated` holds the loops that may merge, and `additions` the loads and stores of each `+=`."""
        self.generated, self.additions = generated, additions
        self.definitions: dict[Operand, Op] = {
            result: op for each in reachable(body) for op in each.walk() for result in op.results
        }

    def memory(self, pointer: Operand) -> Operand | None:
        op = self.definitions.get(pointer)
        if op is not None and op.prim in (support.pointer_to, support.shifted):
            return self.memory(op.args[0])
        if op is not None and op.prim is support.give_back:
            return op.args[0]
        return pointer if op is not None and op.prim in ALLOCATIONS else None

    def may_overlap(self, first: Operand | None, second: Operand | None) -> bool:
        if first is None or second is None or first is second:
            return True
        taken_from = {
            arg for each in (first, second) if each in self.definitions for arg in self.definitions[each].args
        }
        return first in taken_from or second in taken_from

    def steps(self, loop: Op) -> Hashable:
        return tuple(map(operand_key, self.definitions[loop.args[0]].args))

    def accesses(self, loop: Op) -> list[Access] | None:
        """What a loop reads and writes, or None if it does anything else."""
        forms: dict[Operand, tuple[Hashable, bool]] = {}
        found = []

        def visit(op: Op, depth: int) -> bool:
            if op.regions:
                forms[op.regions[0].params[0]] = (depth, self.steps(op)) if op in self.generated else op, depth == 0
                return op in self.generated and all(visit(each, depth + 1) for each in op.regions[0].ops)
            parts = [forms.get(arg) or (operand_key(arg), False) for arg in op.args]
            moves = any(part[1] for part in parts[:2])
            if op.prim in (operator.getitem, operator.setitem):
                found.append(
                    Access(
                        self.memory(op.args[0]),
                        (parts[0][0], parts[1][0]),
                        moves,
                        op.prim is operator.setitem,
                        op in self.additions,
                    )
                )
            is_arithmetic = op.prim in (operator.add, operator.sub, operator.mul)
            forms.update(
                dict.fromkeys(
                    op.results, ((op.prim, *(part[0] for part in parts)), moves) if is_arithmetic else (op, False)
                )
            )
            return op.prim not in UNFOLLOWED and op.prim is not support.take

        return found if visit(loop, 0) else None

    def can_merge(self, first: Op, second: Op) -> bool:
        ours, theirs = self.accesses(first), self.accesses(second)
        if ours is None or theirs is None or self.steps(first) != self.steps(second):
            return False
        flat = [loop.regions[0].ops for loop in (first, second) if not any(op.regions for op in loop.regions[0].ops)]
        are_rows = not flat
        if len(flat) == 1 and any(op.prim in VECTORISED.values() for op in flat[0]):
            return False  # it would no longer be innermost
        if not are_rows and len({access.place for access in ours + theirs}) > MOST_POINTERS:
            return False
        for a in ours:
            for b in theirs:
                may_meet = (a.writes or b.writes) and self.may_overlap(a.memory, b.memory)
                if may_meet and not (a.place == b.place and a.moves or are_rows and a.adds and b.adds):
                    return False
        return set(first.results).isdisjoint(Region(ops=[second]).used())

    def with_header(self, op: Op) -> list[Op]:
        return [self.definitions[op.args[0]], op] if op in self.generated else [op]

    def fuse(self, region: Region) -> None:
        ops: list[Op] = []
        last: Op | None = None  # the loop that the next one might join
        after: list[Op] = []  # what has to wait for its results
        late: set[Value] = set()
        headers = {self.definitions[op.args[0]] for op in region.ops if op in self.generated}
        for op in (op for op in region.ops if op not in headers):
            waits = not late.isdisjoint(Region(ops=self.with_header(op)).used())
            if last and op in self.generated and not waits and self.can_merge(last, op):
                merge(last, op)
                late.update(op.results)
            elif (
                last
                and not op.regions
                and callable(op.prim)
                and op.prim not in (operator.getitem, operator.setitem, *UNFOLLOWED)
                and not (waits and op.prim in (support.require, support.assume))
            ):
                (after if waits else ops).append(op)
                late.update(op.results if waits else ())
            else:
                ops += [last, *after] if last else []
                last, after, late = (op, [], set(op.results)) if op in self.generated else (None, [], set())
                ops += [] if last else [op]
        region.ops = [each for op in ops + ([last, *after] if last else []) for each in self.with_header(op)]
        for op in region.ops:
            for inner in op.regions:
                self.fuse(inner)


def merge(first: Op, second: Op) -> None:
    body, other = first.regions[0], second.regions[0]
    substitute(other, {other.params[0]: body.params[0]})
    body.params += other.params[1:]
    body.ops += other.ops
    body.results += other.results[1:]
    first.args += second.args[1:]
    first.results += second.results
