"""Turn the adjoint of a stencil, which adds one array into several shifted slices of another, into a single gather.

The array is stored with a border of zeros, so that every element of the target can read all its neighbours.
"""

import operator
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import all_ops, all_regions, reads_layout_only
from ssagrad.ir.builder import substitute
from ssagrad.ir.nodes import Const, Op, Operand, Region, Value
from ssagrad.ir.types import Array
from ssagrad.runtime import primitives

LEAST_TERMS = 3
MOST_MARGIN = 8


class Term(NamedTuple):
    position: int  # in its region
    starts: tuple[int, ...]


def with_border(value: Any, target_shape: tuple, margins: tuple) -> Any:
    padded = np.empty(tuple([size + margin for size, margin in zip(target_shape, margins)]))
    for axis, margin in enumerate(margins):
        for side in (slice(margin), slice(-margin, None)) if margin else ():
            padded[(*(slice(None),) * axis, side)] = 0.0
    inner = padded[tuple([slice(margin, -margin or None) for margin in margins])]
    inner[...] = value
    return padded, inner


def gather(target: Any, padded: Any, margins: tuple, terms: tuple) -> None:
    parts = [padded[tuple([slice(m - s, -s or None) for m, s in zip(margins, starts)])] for starts in terms]
    target += sum(parts[1:], parts[0])


def window(index: Any, ndim: int) -> tuple[tuple[int, ...], tuple[int, ...]] | None:
    """For an index that only trims the ends of axes: where each starts, and how much it loses in all."""
    items = index if type(index) is tuple else (index,)
    if not all(type(item) is slice and item.step is None and item.stop != 0 for item in items):
        return None
    ends = [(item.start or 0, -(item.stop or 0)) for item in items] + [(0, 0)] * (ndim - len(items))
    if not all(0 <= end <= MOST_MARGIN for pair in ends for end in pair):
        return None
    return tuple(start for start, _ in ends), tuple(map(sum, ends))


class Gatherer:
    def __init__(self, code: Any, body: Region) -> None:
        self.code, self.aliases = code, Aliases(body)
        self.definitions: dict[Operand, Op] = {result: op for op in all_ops(body) for result in op.results}

    def behind(self, value: Operand, prim: Any) -> list[Operand] | None:
        op = self.definitions.get(value)
        return op.args if op is not None and op.prim is prim else None

    def groups(self, region: Region) -> dict[tuple, list[Term]]:
        """The additions of each value into windows of one size of each target."""
        found = defaultdict(list)
        for position, op in enumerate(region.ops):
            if op.prim is not primitives.add_to or not op.derived:
                continue
            target, index, value = op.args
            if getattr(index, "value", None) is ... and (view := self.behind(target, operator.getitem)):
                target, index = view
            while wider := self.behind(value, primitives.unbroadcast):
                value = wider[0]
            fits = isinstance(target.type, Array) and value.type == target.type and target.type.dtype == float
            if fits and isinstance(index, Const) and (place := window(index.value, getattr(target.type, "ndim"))):
                found[target, value, place[1]].append(Term(position, place[0]))
        return found

    def can_wait(self, region: Region, target: Operand, terms: list[Term]) -> bool:
        """Whether nothing looks at the target between the first term and the last."""
        root = self.aliases.root(target)
        for op in Region(ops=region.ops[terms[0].position : terms[-1].position]).walk():
            looked_at = () if reads_layout_only(op) else op.args[op.prim in primitives.UPDATES :]
            if not callable(op.prim) or any(self.aliases.root(arg) is root for arg in looked_at):
                return False
        return True

    def rewrite(self, region: Region) -> bool:
        """Make one gather, if there is any to make."""
        for (target, value, margins), terms in self.groups(region).items():
            made = next((k for k, op in enumerate(region.ops) if value in op.results), None)
            if len(terms) < LEAST_TERMS or made is None or self.aliases.is_written(value) or value in region.results:
                continue
            early = Region(ops=region.ops[made + 1 :])
            if not self.can_wait(region, target, terms) or target in early.defined():
                continue
            with self.code.inside(Region()) as padding:
                shape = self.code.taken_apart(self.code.shape(target))
                padded, inner = self.code.call_on(with_border, value, shape, Const(margins)).items
            with self.code.inside(Region()) as gathering:
                self.code.call_on(gather, target, padded, Const(margins), Const(tuple(term.starts for term in terms)))
            replaced: dict[int, list[Op]] = {term.position: [] for term in terms}
            replaced |= {made: [region.ops[made], *padding.ops], terms[-1].position: gathering.ops}
            if isinstance(value, Value) and self.aliases.root(value) not in self.aliases.joined:
                substitute(early, {value: inner})
            region.ops = [each for k, op in enumerate(region.ops) for each in replaced.get(k, [op])]
            return True
        return False


def gather_stencils(code: Any, body: Region) -> None:
    gatherer = Gatherer(code, body)
    for region in list(all_regions(body)):
        while gatherer.rewrite(region):
            gatherer = Gatherer(code, body)
