"""Choose which forward values the reverse sweep takes from the tape, and which it computes again.

The reverse transform lets a reversed region use the values of the region that it reverses. This pass makes that
valid SSA. Invariant: an adjoint reads every operand as it stood when its forward operation ran.
"""

import operator
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import MEASURES, TOTAL, all_ops, all_regions, is_pure, reads_layout_only
from ssagrad.ir.builder import Copier, substitute
from ssagrad.ir.nodes import Const, Function, Op, Operand, Region, Slot, Value, callees
from ssagrad.ir.types import Array, kind_of
from ssagrad.runtime import intrinsics, primitives

# Arithmetic that native code does faster than it reads the result back from memory.
CHEAP = TOTAL | {
    operator.truediv,
    operator.getitem,
    primitives.stack_items,
    primitives.spread,
    float,
    np.sum,
    np.ndarray.sum,
}


@dataclass
class Mirror:
    """A forward region and its reversal."""

    forward: Region
    reverse: Region
    replayed: dict[Value, Value] = field(default_factory=dict)  # a loop's index, which the reversed loop has too


class Planner:
    def __init__(self, mirror: Mirror, aliases: Aliases, frugal: bool) -> None:
        self.mirror, self.aliases, self.frugal = mirror, aliases, frugal
        self.definitions = {result: op for op in mirror.forward.ops for result in op.results}
        self.order = {value: k for k, value in enumerate([*mirror.forward.params, *self.definitions])}
        needed = {value for value in mirror.reverse.used() if self.is_local(value)}
        self.needed = sorted(needed, key=self.order.__getitem__)

    def is_local(self, value: Operand) -> bool:
        return value in self.order and value not in self.mirror.replayed

    def local_args(self, value: Value) -> list[Value]:
        return [arg for arg in self.definitions[value].args if isinstance(arg, Value) and self.is_local(arg)]

    def can_repeat(self, value: Value) -> bool:
        op = self.definitions.get(value)
        if op is None or not is_pure(op):
            return False
        is_reshaped = op.prim in (np.reshape, np.ravel) and self.aliases.is_complete(value, op)
        if reads_layout_only(op) or is_reshaped:
            return self.frugal or op.prim in MEASURES or self.aliases.is_written(value)
        arrays = [arg for arg in op.args if isinstance(arg.type, Array)]
        if self.aliases.is_written(value) or not all(self.aliases.is_settled(array, op) for array in arrays):
            return False
        is_counting = op.prim in CHEAP and not arrays and kind_of(value.type) == "i"
        if is_counting or op.prim in (slice, range, intrinsics.make_tuple):
            return True
        is_dot = op.prim is operator.matmul and not isinstance(value.type, Array)
        is_small_power = op.prim is operator.pow and isinstance(op.args[1], Const) and op.args[1].value in (2, 3, 4)
        return self.frugal and (op.prim in CHEAP or is_dot or is_small_power)

    def plan(self, saved: Iterable[Value]) -> list[Value]:
        """What to save besides `saved`: each needed value that does not follow from earlier ones."""
        kept, wanted, available = [], set(self.needed), set(saved)
        for value in self.order:
            if value in available or not self.is_local(value):
                continue
            if self.can_repeat(value) and available.issuperset(self.local_args(value)):
                available.add(value)
            elif value in wanted:
                kept.append(value)
                available.add(value)
        return kept

    def sources(self, through_measures: bool = False, stop: Iterable[Value] = ()) -> tuple[list[Value], set[Op]]:
        """The values that cannot be repeated, or are in `stop`, from which the needed ones follow, and how."""
        roots, ops, pending, seen, stop = [], set(), list(self.needed), set(), set(stop)
        while pending:
            value = pending.pop()
            if value in seen:
                continue
            seen.add(value)
            if value in stop or not self.can_repeat(value):
                roots.append(value)
            elif through_measures or self.definitions[value].prim not in MEASURES:
                ops.add(self.definitions[value])
                pending += self.local_args(value)
        return sorted(roots, key=self.order.__getitem__), ops

    def choose(self) -> tuple[list[Value], set[Op]]:
        """The values to save and the operations to repeat."""
        options = [self.plan([])]
        if self.frugal:
            roots = self.sources()[0]
            options.append(roots + self.plan(roots))
        return self.sources(True, min(options, key=lambda saved: sum(map(weight, saved))))


def weight(value: Value) -> int:
    return 4**value.type.ndim if isinstance(value.type, Array) else int(kind_of(value.type) != "O")


def resolve(mirror: Mirror, aliases: Aliases, tape: Value, frugal: bool) -> None:
    saved, repeated = Planner(mirror, aliases, frugal).choose()
    forward, reverse, copier, prologue = mirror.forward, mirror.reverse, Copier(dict(mirror.replayed)), []
    if saved:
        slot, defined = Const(Slot()), set(saved)
        # As early as the order of the stack allows, which shortens the lives of the values.
        last = (
            k + 1
            for k, op in enumerate(forward.ops)
            if op.regions or isinstance(op.prim, Function) or not defined.isdisjoint(op.results)
        )
        forward.ops.insert(max(last, default=0), Op(intrinsics.push, [tape, slot, *saved], [], derived=True))
        prologue.append(Op(intrinsics.pop, [tape, slot], copier.define(saved), derived=True))
    for op in forward.ops:
        if op in repeated:
            prologue.append(copier.op(op))
            prologue[-1].derived, prologue[-1].loc = True, None
    substitute(reverse, copier.mapping)
    reverse.ops[:0] = prologue


def store(program: Region, mirrors: list[Mirror], tape: Value, frugal: bool, exposed: Iterable[Operand] = ()) -> None:
    """Resolve `mirrors`, which are listed innermost first. `frugal` trades arithmetic for memory."""
    aliases = Aliases(program, exposed)
    alive = {id(region) for region in all_regions(program)}
    for mirror in mirrors:
        if id(mirror.reverse) in alive:
            resolve(mirror, aliases, tape, frugal)
    close_over(program)


def close_over(program: Region) -> None:
    """Pass to each callee the values that it uses from outside itself."""
    functions = callees(program)
    calls = [(op, op.prim) for op in all_ops(program) if isinstance(op.prim, Function)]
    extra: dict[Function, list[Value]] = {function: [] for function in functions}
    while True:
        fresh = {each: [value for value in each.body.free() if value not in extra[each]] for each in functions}
        if not any(fresh.values()):
            break
        for function, free in fresh.items():
            extra[function] += free
        for op, function in calls:
            op.args += fresh[function]
    for function, free in extra.items():
        copier = Copier()
        params = copier.define(free)
        substitute(function.body, copier.mapping)
        function.body.params += params
