"""Which arrays may share memory, and where that memory is written.

Invariant: two values that may refer to the same memory are in the same class. Parameters start out apart, so a
caller must make sure that one that is written overlaps no other.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ssagrad.analysis.effects import MEASURES, WRITES, all_ops, is_pure, is_view, slot_of
from ssagrad.ir.nodes import Function, Op, Operand, Region, Value, reachable
from ssagrad.ir.types import TAPE, Array
from ssagrad.runtime import intrinsics

FOREVER = float("inf")


def flows(region: Region) -> Iterator[tuple[Op, Value, Operand]]:
    """Every way in which an operand becomes another value unchanged: through a phi node, a call or a tape."""
    ops = list(all_ops(region))
    pushed = {slot_of(op): op.args[2:] for op in ops if op.prim is intrinsics.push}
    for op in ops:
        pairs = zip(op.results, pushed.get(slot_of(op), ())) if op.prim is intrinsics.pop else op.joins()
        yield from ((op, target, source) for target, source in pairs)


class Aliases:
    def __init__(self, region: Region, exposed: Iterable[Operand] = ()) -> None:
        """Memory that is written and also `exposed` may be written again after the region has run."""
        self.parents: dict[Any, Any] = {}
        moves = [
            (op, target, source)
            for op, target, source in flows(region)
            if isinstance(target.type, Array) or target.type is TAPE
        ]
        ops = list(all_ops(region))
        views = [op for op in ops if is_view(op)]
        for first, second in [*(move[1:] for move in moves), *((op.result, op.args[0]) for op in views)]:
            self.parents[self.root(first)] = self.root(second)
        self.joined = {self.root(target) for _, target, _ in moves}  # classes that pass through a phi node
        self.passed = {self.root(target) for op, target, _ in moves if not op.regions}  # or a call or a tape
        self.writes: dict[Any, list[Op]] = defaultdict(list)
        self.starts: dict[Op, tuple[int, ...]] = {}  # of each loop around an operation, and then its own
        self.births: dict[Operand, int] = {}
        if any(op.prim in WRITES for op in ops):  # or the order does not matter
            self.number(region, ())
        self.last_write: dict[Any, float] = {}
        for op in ops:
            if op.prim in WRITES:
                self.writes[root := self.root(op.args[0])].append(op)
                time = self.starts[op][-1] if op in self.starts else FOREVER  # a callee may run at any time
                self.last_write[root] = max(time, self.last_write.get(root, 0))
        self.last_write.update({self.root(value): FOREVER for value in exposed if self.is_written(value)})
        self.fleeting: set[Value] = set()
        if any(op.prim in (np.reshape, np.ravel) and self.is_written(op.result) for op in views):
            for body in reachable(region):
                self.find_fleeting(body)

    def find_fleeting(self, body: Region) -> None:
        """Note the views that are only read, and for the last time before the next write to their memory."""
        uses = Counter(body.used())
        uses.subtract(op.args[0] for op in body.walk() if op.prim in MEASURES and isinstance(op.args[0], Value))
        for region in body.regions():
            reads: dict[Any, Counter[Operand]] = defaultdict(Counter)  # from here to the next write of each class
            for op in reversed(region.ops):
                for root in self.written_by(op):
                    reads[root].clear()
                if is_view(op):
                    if reads[self.root(op.result)][op.result] != uses[op.result]:
                        continue
                    self.fleeting.add(op.result)
                if op.prim in WRITES or is_pure(op) and op.prim not in (intrinsics.make_tuple, *MEASURES):
                    for arg in op.args[op.prim in WRITES :]:
                        reads[self.root(arg)][arg] += 1

    def number(self, region: Region, loops: tuple[int, ...]) -> None:
        for op in region.ops:
            self.starts[op] = starts = (*loops, len(self.starts) + 1)
            for result in op.results:
                self.births[result] = starts[-1]
            for inner in op.regions:
                self.number(inner, starts if op.is_loop else loops)

    def root(self, value: Any) -> Any:
        while (parent := self.parents.get(value, value)) is not value:
            self.parents[value] = self.parents.get(parent, parent)
            value = parent
        return value

    def is_written(self, value: Operand) -> bool:
        return self.root(value) in self.last_write

    def is_shared(self, value: Operand) -> bool:
        """Whether the memory of `value` is written, or handed to a callee or a tape."""
        return self.is_written(value) or self.root(value) in self.passed

    def is_settled(self, value: Operand, op: Op) -> bool:
        """Whether nothing can write to the memory of `value` once `op` has run."""
        return self.last_write.get(self.root(value), -1) < self.starts.get(op, [0])[0]

    def is_complete(self, value: Operand, op: Op) -> bool:
        """Like `is_settled`, but it sees that a loop which makes an array writes to a new one on its next trip."""
        root = self.root(value)
        birth = 0 if root in self.joined else self.births.get(root, 0)
        return self.last_write.get(root, -1) < next((start for start in self.starts.get(op, ()) if start > birth), 0)

    def may_be_copy(self, view: Op) -> bool:
        """Whether nothing could tell if a view were a copy."""
        return view.result in self.fleeting or self.is_complete(view.result, view)

    def written_by(self, op: Op) -> set[Any]:
        """The classes that an operation writes, with its regions and callees."""
        ops = all_ops(Region(ops=[op])) if op.regions or isinstance(op.prim, Function) else [op]
        return {self.root(each.args[0]) for each in ops if each.prim in WRITES}
