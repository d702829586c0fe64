"""Structured SSA: values, operations and the regions that control flow owns.

Invariant: a value is defined once, and is used only later in its own region or in regions nested there.
"""

import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

from ssagrad.ir.types import ANY, NOTHING, Type, type_of
from ssagrad.runtime.errors import Location


@dataclass(eq=False, slots=True)
class Value:
    name: str = ""  # the user's variable, or empty for a temporary
    type: Type = ANY


@dataclass(eq=False, slots=True)
class Const:
    value: Any

    @property
    def type(self) -> Type:
        return NOTHING if self is UNDEFINED else type_of(self.value)


Operand = Value | Const

UNDEFINED = Const(None)  # what a variable holds on a path where nothing reads it
TRUE, FALSE, NONE = Const(True), Const(False), Const(None)


class Slot:
    """A constant that a `push` and its `pop` have in common."""

    __name__ = "slot"


class Form(enum.Enum):
    """The operations that are not calls."""

    IF = "if"  # (test); two regions, each giving the results
    FOR = "for"  # (iterable, *initial); a region (item, *carried) -> (stop, *carried)
    WHILE = "while"  # (*initial); a region (*carried) -> (stop, *carried)
    TRY = "try"  # (); a body and a handler (error), each giving the results
    RAISE = "raise"  # (error[, cause]), or () to raise the current error again
    YIELD = "yield"  # (value) -> what is sent


@dataclass(eq=False, slots=True)
class Op:
    """A call of `prim`, which is a Python callable or another `Function`, or else one of the `Form`s."""

    prim: "Callable[..., Any] | Function | Form"
    args: list[Operand]
    results: list[Value]
    regions: list["Region"] = field(default_factory=list)
    keywords: tuple[str, ...] = ()  # the names of the last arguments
    loc: Location | None = None
    derived: bool = False  # made by the compiler: it cannot raise, so it may be moved or dropped

    @property
    def result(self) -> Value:
        return self.results[0]

    @property
    def is_loop(self) -> bool:
        return self.prim is Form.FOR or self.prim is Form.WHILE

    @property
    def initial(self) -> list[Operand]:
        """A loop's carried values on entry."""
        return self.args[self.prim is Form.FOR :]

    @property
    def carried(self) -> list[Value]:
        """A loop's carried values at the top of its body."""
        return self.regions[0].params[self.prim is Form.FOR :]

    @property
    def following(self) -> list[Operand]:
        """A loop's carried values at the end of its body."""
        return self.regions[0].results[1:]

    def joins(self) -> Iterator[tuple[Value, Operand]]:
        """The phi nodes, as pairs of a value and one operand that may flow into it."""
        if self.is_loop:
            for targets in (self.carried, self.results):
                yield from zip(targets, self.initial)
                yield from zip(targets, self.following)
        elif isinstance(self.prim, Function):
            yield from zip(self.prim.body.params, self.args)
            yield from zip(self.results, self.prim.body.results)
        elif self.prim is Form.IF or self.prim is Form.TRY:
            for region in self.regions:
                yield from zip(self.results, region.results)


@dataclass(eq=False, slots=True)
class Region:
    params: list[Value] = field(default_factory=list)
    ops: list[Op] = field(default_factory=list)
    results: list[Operand] = field(default_factory=list)

    def walk(self) -> Iterator[Op]:
        """Every operation, each before those of its regions."""
        pending = [iter(self.ops)]
        while pending:
            for op in pending[-1]:
                yield op
                if op.regions:
                    pending += [iter(region.ops) for region in reversed(op.regions)]
                    break
            else:
                pending.pop()

    def regions(self) -> Iterator["Region"]:
        """This region and all those within it."""
        yield self
        for op in self.walk():
            yield from op.regions

    def defined(self) -> Iterator[Value]:
        for region in self.regions():
            yield from region.params
            for op in region.ops:
                yield from op.results

    def used(self) -> Iterator[Value]:
        """Every use of a value, with repeats."""
        for region in self.regions():
            for operands in (*(op.args for op in region.ops), region.results):
                yield from (operand for operand in operands if isinstance(operand, Value))

    def free(self) -> list[Value]:
        """The values that are used here and defined outside."""
        inside = set(self.defined())
        return [value for value in dict.fromkeys(self.used()) if value not in inside]


@dataclass(eq=False, slots=True)
class Function:
    name: str
    body: Region
    loc: Location | None = None


def callees(region: Region) -> list[Function]:
    """The functions that a region calls, at any depth."""
    found: dict[Function, None] = {}
    pending = [region]
    while pending:
        for op in pending.pop().walk():
            if isinstance(op.prim, Function) and op.prim not in found:
                found[op.prim] = None
                pending.append(op.prim.body)
    return list(found)


def reachable(region: Region) -> list[Region]:
    """A region and the bodies of the functions that it calls."""
    return list(dict.fromkeys([region, *(function.body for function in callees(region))]))


def is_constant(operand: Any, value: Any) -> bool:
    """Whether `operand` is the number or singleton `value`."""
    return isinstance(operand, Const) and operand is not UNDEFINED and operand.value is value
