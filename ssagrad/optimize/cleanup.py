"""Drop what is not needed, move out of loops what does not change, and avoid copies that nobody could tell."""

from collections import defaultdict
from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import TAPE_ACCESS, WRITES, all_ops, is_pure, is_view, may_raise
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
            slots[op.args[1].value].append(op)
        elif not is_view(op) and op.prim not in (primitives.shape_of, len) and not op.regions:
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
            return len(slots[op.args[1].value]) > 1  # type: ignore[union-attr]
        return op.prim not in (intrinsics.external, primitives.silence) and not may_raise(op)

    remove_dead_code(region, removable, needs)


def hoist(region: Region) -> None:
    """Compute before a loop what is the same on every trip and cannot raise."""
    aliases = Aliases(region)

    def is_invariant(op: Op, inside: set[Value]) -> bool:
        if not is_pure(op) or may_raise(op) or not op.results or not inside.isdisjoint(op.args):
            return False
        if is_view(op) or op.prim in (primitives.shape_of, len):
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
        uses: dict[Operand, int] = defaultdict(int)
        for value in body.used():
            uses[value] += 1
        originals: dict[Value, Operand] = {}
        for each in body.regions():
            waiting: dict[Operand, tuple[Operand, int]] = {}
            for op in each.ops:
                for arg in op.args if is_pure(op) and not is_view(op) or op.prim in WRITES else ():
                    if arg in waiting and (
                        op.prim not in WRITES or aliases.root(op.args[0]) != aliases.root(waiting[arg][0])
                    ):
                        source, left = waiting.pop(arg)
                        if left > 1:
                            waiting[arg] = source, left - 1
                        else:
                            originals[arg] = source  # type: ignore[index]
                if waiting and (written := aliases.written_by(op)):
                    waiting = {copy: entry for copy, entry in waiting.items() if aliases.root(entry[0]) not in written}
                if (
                    op.prim is np.ndarray.copy
                    and op.derived
                    and not aliases.is_written(op.result)
                    and op.args[0] not in waiting
                ):
                    waiting[op.result] = originals.get(op.args[0], op.args[0]), uses[op.result]  # type: ignore[arg-type]
        substitute(body, originals)


def optimise(region: Region) -> None:
    simplify(region)
    prune(region)
    hoist(region)
    elide_copies(region)
    simplify(region)
    prune(region)
