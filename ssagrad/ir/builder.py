"""Append operations to regions, and copy them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from ssagrad.ir.nodes import Const, Function, Op, Operand, Region, Value, callees
from ssagrad.ir.types import ANY, Type
from ssagrad.runtime.errors import Location


def operand(value: Any) -> Operand:
    return value if isinstance(value, Value | Const) else Const(value)


class Builder:
    """A place in a region, with the source position that new operations get."""

    def __init__(self, region: Region | None = None, loc: Location | None = None, derived: bool = False) -> None:
        self.region = region or Region()
        self.loc = loc
        self.derived = derived

    def add(
        self,
        prim: Any,
        args: Iterable[Any],
        results: Iterable[Value] = (),
        regions: Iterable[Region] = (),
        keywords: tuple[str, ...] = (),
    ) -> Op:
        op = Op(prim, [operand(arg) for arg in args], list(results), list(regions), keywords, self.loc, self.derived)
        self.region.ops.append(op)
        return op

    def emit(self, prim: Any, *args: Any, type: Type = ANY, name: str = "", keywords: tuple[str, ...] = ()) -> Value:
        """Append a call with one result. Arguments that are not operands become constants."""
        return self.add(prim, args, [Value(name, type)], keywords=keywords).result

    @contextmanager
    def inside(self, region: Region) -> Iterator[Region]:
        outer, self.region = self.region, region
        try:
            yield region
        finally:
            self.region = outer


class Copier:
    """Copies operations, giving each definition a new value."""

    def __init__(self, mapping: dict[Any, Any] | None = None) -> None:
        self.mapping: dict[Any, Any] = mapping or {}

    def operands(self, operands: Sequence[Operand]) -> list[Operand]:
        return [self.mapping.get(each, each) for each in operands]

    def define(self, values: Sequence[Value]) -> list[Value]:
        copies = [Value(value.name, value.type) for value in values]
        self.mapping.update(zip(values, copies))
        return copies

    def op(self, op: Op) -> Op:
        prim = self.mapping.get(op.prim, op.prim) if isinstance(op.prim, Function) else op.prim
        args, regions = self.operands(op.args), [self.region(region) for region in op.regions]
        return replace(op, prim=prim, args=args, regions=regions, results=self.define(op.results))

    def region(self, region: Region) -> Region:
        return Region(self.define(region.params), [self.op(op) for op in region.ops], self.operands(region.results))

    def program(self, region: Region) -> Region:
        """Copy a region and every function that it calls."""
        functions = callees(region)
        self.mapping.update({function: replace(function) for function in functions})
        for function in functions:
            self.mapping[function].body = self.region(function.body)
        return self.region(region)


def copy_function(function: Function) -> Function:
    return replace(function, body=Copier().program(function.body))


def substitute(region: Region, mapping: dict[Value, Operand]) -> None:
    """Replace uses, in place."""
    for each in region.regions():
        for operands in (*(op.args for op in each.ops), each.results):
            operands[:] = [mapping.get(used, used) if isinstance(used, Value) else used for used in operands]
