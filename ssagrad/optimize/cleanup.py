"""Drop what is not needed, move out of loops what does not change, and avoid copies that nobody could tell."""

from collections import Counter, defaultdict
from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import (
    MEASURES,
    TAPE_ACCESS,
    WRITES,
    all_ops,
    is_pure,
    is_view,
    may_raise,
    reads_layout_only,
    slot_of,
)
from ssagrad.ir.builder import substitute
from ssagrad.ir.dead_code import remove_dead_code
from ssagrad.ir.nodes import Form, Op, Operand, Region, Value, reachable
from ssagrad.ir.types import Array
from ssagrad.optimize.simplify import simplify
from ssagrad.runtime import intrinsics, primitives


def prune(region: Region, outside: list[Value] | None = None) -> None:
    """Remove dead code. A write is dead if nothing reads its memory and that does not come from `outside`."""
    aliases, needs = Aliases(region), list[tuple[Any, Any]]()
    visible = {aliases.root(value) for value in ([*region.params, *region.free()] if outside is None else outside)}
    slots = defaultdict(list)
    for op in all_ops(region):
        if op.prim in WRITES:
            needs.append(((aliases.root(op.args[0]),), op))
        elif op.prim in TAPE_ACCESS:
            slots[slot_of(op)].append(op)
        elif not is_view(op) and op.prim not in MEASURES and not op.regions:
            needs += [(op, (aliases.root(arg),)) for arg in op.args if isinstance(arg.type, Array)]
        if op.prim in WRITES:
            needs += [(op, (aliases.root(arg),)) for arg in op.args[1:] if isinstance(arg.type, Array)]
        if op.prim is intrinsics.make_tuple or op.prim is Form.IF:
            needs += [(op, (aliases.root(arg),)) for arg in op.args]
    needs += [(result, (aliases.root(result),)) for result in region.results]
    needs += [(first, second) for ops in slots.values() for first in ops for second in ops]

    def removable(op: Op) -> bool:
        if op.prim in WRITES:
            return op.derived and aliases.root(op.args[0]) not in visible
        if op.prim in TAPE_ACCESS:
            return len(slots[slot_of(op)]) > 1
        return op.prim not in (intrinsics.external, primitives.silence) and not may_raise(op)

    remove_dead_code(region, removable, needs)


def hoist(region: Region) -> None:
    """Compute before a loop what is the same on every trip and cannot raise."""
    aliases = Aliases(region)

    def is_invariant(op: Op, inside: set[Value]) -> bool:
        if not is_pure(op) or may_raise(op) or not op.results or not inside.isdisjoint(op.args):
            return False
        if reads_layout_only(op):
            return is_safe_anywhere(op)
        changes = any(isinstance(each.type, Array) and aliases.is_written(each) for each in (*op.args, op.result))
        return not changes and is_safe_anywhere(op) and aliases.root(op.result) not in returned

    returned = {aliases.root(result) for result in region.results if isinstance(result.type, Array)}
    for body in reachable(region):
        for outer in reversed(list(body.regions())):
            ops = []
            for op in outer.ops:
                if op.is_loop:
                    loop = op.regions[0]
                    inside, staying = set(loop.params), []
                    for each in loop.ops:
                        if is_invariant(each, inside):
                            ops.append(each)
                        else:
                            staying.append(each)
                            inside.update(each.results)
                    loop.ops = staying
                ops.append(op)
            outer.ops = ops


def is_safe_anywhere(op: Op) -> bool:
    """Whether an operation cannot raise even if its loop has no trips, and so none of the checks before it ran."""
    unchecked = Op(op.prim, op.args, op.results, keywords=op.keywords)
    return not may_raise(unchecked) or not any(isinstance(arg, Value) for arg in op.args) or op.prim is np.transpose


def elide_copies(region: Region) -> None:
    """Use the original in place of a copy that is used up before the original next changes."""
    aliases = Aliases(region)
    for body in reachable(region):
        uses = Counter(body.used())
        originals: dict[Value, Operand] = {}
        for each in body.regions():
            find_needless_copies(each, aliases, uses, originals)
        substitute(body, originals)


def find_needless_copies(
    region: Region, aliases: Aliases, uses: Counter[Value], originals: dict[Value, Operand]
) -> None:
    """Add to `originals` the copies that are made and used up among the region's own operations."""
    waiting: dict[Value, tuple[Operand, int]] = {}  # each copy's original, and how many uses are still to come
    for op in region.ops:
        only_reads = op.prim in WRITES or is_pure(op) and not is_view(op)
        for arg in op.args:
            if not only_reads or not isinstance(arg, Value) or arg not in waiting:
                continue
            source, left = waiting[arg]
            if op.prim in WRITES and aliases.root(op.args[0]) is aliases.root(source):
                continue
            waiting[arg] = source, left - 1
            if left <= 1:
                del waiting[arg]
                originals[arg] = source
        if waiting and (written := aliases.written_by(op)):
            waiting = {copy: entry for copy, entry in waiting.items() if aliases.root(entry[0]) not in written}
        is_own_copy = op.prim is np.ndarray.copy and op.derived
        if is_own_copy and not aliases.is_written(op.result) and op.args[0] not in waiting:
            source = op.args[0]
            waiting[op.result] = originals.get(source, source) if isinstance(source, Value) else source, uses[op.result]


def optimise(region: Region) -> None:
    simplify(region)
    prune(region)
    hoist(region)
    elide_copies(region)
    simplify(region)
    prune(region)
