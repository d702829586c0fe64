"""Keep in registers what fused loops would pass through memory, and drop the stores that nothing then reads."""

import operator
from collections.abc import Hashable
from typing import Any

from ssagrad.ir.builder import substitute
from ssagrad.ir.nodes import Op, Operand, Region, Value
from ssagrad.native import support
from ssagrad.optimize.simplify import operand_key

ACCESSES = (operator.getitem, operator.setitem)


def private_arrays(body: Region, arena: Value | None) -> set[Operand]:
    """The temporaries that are only loaded from and stored to, so that nothing else points into them."""
    made: set[Operand] = {
        op.result for op in body.walk() if op.prim is support.local or op.prim is support.take and op.args[0] is arena
    }
    for region in body.regions():
        made.difference_update(region.results, *(op.args[op.prim in ACCESSES :] for op in region.ops))
    return made


def pass_on_stores(region: Region, private: set[Operand], additions: set[Op], values: dict[Any, Operand]) -> None:
    """Remove the loads of what has just been stored, whose `values` are noted, and the stores that are overwritten."""
    sums: dict[Operand, Hashable] = {}
    latest: dict[Operand, tuple[Hashable, Op]] = {}  # the last store to each array, if no load has needed it
    needless: set[Op] = set()

    def form(index: Operand) -> Hashable:
        return sums.get(index) or operand_key(index)

    for op in region.ops:
        if op.regions:
            latest.clear()
        elif op.prim in (operator.add, operator.sub, operator.mul):
            sums[op.result] = op.prim, *map(form, op.args)
        elif op.prim in ACCESSES and op.args[0] in private:
            place, store = latest.pop(op.args[0], (None, op))
            if place == form(op.args[1]):
                needless.add(store if op.prim is operator.setitem else op)
                if op.prim is operator.getitem:
                    values[op.result] = values.get(store.args[2], store.args[2])
                    latest[op.args[0]] = place, store
            if op.prim is operator.setitem:
                latest[op.args[0]] = form(op.args[1]), op
    changed = {op.args[0] for op in needless - additions}  # which threads may no longer take for sums
    additions.difference_update(op for op in region.ops if op.prim in ACCESSES and op.args[0] in changed)
    region.ops = [op for op in region.ops if op not in needless]


def drop_unread(region: Region, private: set[Operand]) -> None:
    """Remove the stores to this region's own arrays that come after their last load."""
    unread = private.intersection(result for op in region.ops for result in op.results)
    if not unread:
        return
    kept: list[Op] = []
    for op in reversed(region.ops):
        whole = Region(ops=[op])
        unread.difference_update(each.args[0] for each in whole.walk() if each.prim is operator.getitem)
        for part in list(whole.regions()):
            part.ops = [each for each in part.ops if each.prim is not operator.setitem or each.args[0] not in unread]
        kept += whole.ops if unread.isdisjoint(op.results) else []
    region.ops = kept[::-1]


def avoid_memory(body: Region, arena: Value | None, additions: set[Op]) -> None:
    """`additions` holds the loads and stores of each `+=`, and loses those that are no longer that."""
    private = private_arrays(body, arena)
    values: dict[Value, Operand] = {}
    for region in list(body.regions()):
        pass_on_stores(region, private, additions, values)
    substitute(body, values)
    for region in list(body.regions()):
        drop_unread(region, private)
