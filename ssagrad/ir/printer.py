"""The IR as text. Block arguments are the phi nodes."""

import types
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np

from ssagrad.ir.nodes import UNDEFINED, Const, Form, Function, Op, Operand, Region, Value, callees
from ssagrad.ir.types import ANY

ARMS: dict[object, tuple[str, ...]] = {Form.IF: ("then", "else"), Form.TRY: ("body", "except")}


def describe(value: Any) -> str:
    """A constant, in words that are the same on every run."""
    if isinstance(value, Form):
        return value.value
    if isinstance(value, Function):
        return f"@{value.name}"
    if isinstance(value, types.CodeType):
        return f"<code {value.co_name}>"
    if isinstance(value, np.ndarray):
        return f"<array {value.shape}>"
    if isinstance(value, tuple):
        return f"({', '.join(map(describe, value))}{',' * (len(value) == 1)})"
    if isinstance(value, int | float | complex | str | bytes | slice | range | np.generic | np.dtype | None):
        return repr(value)
    return "..." if value is ... else getattr(value, "__name__", f"<{type(value).__name__}>")


class Printer:
    def __init__(self, marked: Container[Value]) -> None:
        self.marked = marked
        self.names: dict[Value, str] = {}
        self.counts: Counter[str] = Counter()

    def use(self, operand: Operand) -> str:
        if isinstance(operand, Const):
            return "undefined" if operand is UNDEFINED else describe(operand.value)
        if operand not in self.names:
            name, count = operand.name, self.counts[operand.name]
            self.counts[name] += 1
            self.names[operand] = f"%{name}.{count}" if name and count else f"%{name or count}"
        return self.names[operand]

    def uses(self, operands: Sequence[Operand], keywords: tuple[str, ...] = ()) -> str:
        prefixes = [""] * (len(operands) - len(keywords)) + [f"{keyword}=" for keyword in keywords]
        return ", ".join(prefix + self.use(operand) for prefix, operand in zip(prefixes, operands))

    def definitions(self, values: Sequence[Value]) -> str:
        return ", ".join(
            self.use(value) + "*" * (value in self.marked) + ("" if value.type is ANY else f": {value.type}")
            for value in values
        )

    def lines(self, region: Region, indent: str, ending: str) -> Iterator[tuple[str, Op | None]]:
        for op in region.ops:
            target = f"{self.definitions(op.results)} = " if op.results else ""
            yield f"{indent}{target}{describe(op.prim)} {self.uses(op.args, op.keywords)}".rstrip(), op
            for label, inner in zip(ARMS.get(op.prim, ("body",)), op.regions):
                params = f"({self.definitions(inner.params)})" if inner.params else ""
                yield f"{indent}  {label}{params}:", op
                yield from self.lines(inner, indent + "    ", "next" if op.is_loop else "give")
        if region.results:
            yield f"{indent}{ending} {self.uses(region.results)}", None


def listing(function: Function, marked: Container[Value] = ()) -> Iterator[tuple[str, Op | None]]:
    """The lines of a function and of those that it calls, each with its operation."""
    for position, each in enumerate(dict.fromkeys([function, *callees(function.body)])):
        printer = Printer(marked)
        if position:
            yield "", None
        yield f"fn {each.name}({printer.definitions(each.body.params)}):", None
        yield from printer.lines(each.body, "  ", "return")


def dump(function: Function, marked: Container[Value] = ()) -> str:
    """The text of a function and of those that it calls. Values in `marked` get a star."""
    return "".join(f"{line}\n" for line, _ in listing(function, marked))
