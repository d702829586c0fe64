"""Check the invariants that every pass relies on."""

import os

from ssagrad.ir.nodes import Form, Function, Op, Region, Value, callees
from ssagrad.ir.printer import dump


class InvalidIR(Exception):
    """A fault in the compiler, not in the user's program."""


def verify_if_asked(function: Function) -> None:
    """The tests set this switch, so that every pass is checked."""
    if os.environ.get("SSAGRAD_VERIFY"):
        verify(function)


def verify(function: Function) -> None:
    seen: set[Value] = set()
    for each in dict.fromkeys([function, *callees(function.body)]):
        try:
            verify_region(each.body, set(), seen)
        except InvalidIR as error:
            raise InvalidIR(f"{error}\n{dump(each)}") from None


def verify_region(region: Region, visible: set[Value], seen: set[Value]) -> None:
    own: list[Value] = []

    def define(values: list[Value]) -> None:
        for value in values:
            if value in seen:
                raise InvalidIR(f"%{value.name} is defined twice")
            seen.add(value)
        own.extend(values)
        visible.update(values)

    def use(operands: list, user: object) -> None:
        for operand in operands:
            if isinstance(operand, Value) and operand not in visible:
                raise InvalidIR(f"%{operand.name}: {operand.type} is used by {user} where it is not defined")

    define(region.params)
    for op in region.ops:
        use(op.args, op.prim)
        if not has_matching_counts(op):
            raise InvalidIR(f"the arguments, regions and results of {op.prim} differ in number")
        for inner in op.regions:
            verify_region(inner, visible, seen)
        define(op.results)
    use(region.results, "a region's end")
    visible.difference_update(own)


def has_matching_counts(op: Op) -> bool:
    count = len(op.results)
    if op.is_loop:
        return len(op.initial) == len(op.carried) == len(op.following) == count
    if op.prim is Form.IF or op.prim is Form.TRY:
        return [len(region.results) for region in op.regions] == [count, count]
    if isinstance(op.prim, Function):
        return len(op.args) == len(op.prim.body.params) and count == len(op.prim.body.results)
    return True
