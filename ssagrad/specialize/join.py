"""Where paths meet, the numbers in which they differ get phi nodes, however deep they lie."""

from collections.abc import Sequence
from typing import Any

from ssagrad.analysis.inference import Untypable, join_all
from ssagrad.ir.nodes import UNDEFINED, Const, Operand, Value
from ssagrad.specialize.outside import Outside
from ssagrad.specialize.static import (
    UNKNOWN,
    Bound,
    Heap,
    Items,
    Record,
    Static,
    as_items,
    as_optional,
    is_array,
    is_container,
    is_none,
    is_number,
    is_optional,
    is_scalar,
    same,
)

State = tuple[list[Static], Heap]  # variables and memory at the end of a path


class Grows(Untypable):
    def __init__(self, record: Record) -> None:
        super().__init__(f"a {record.cls.__name__} grows or shrinks in a loop or a branch")
        self.record = record


class Join:
    """The state in which several paths meet."""

    def __init__(self, spec: Outside, states: Sequence[State], names: Sequence[str] = ()) -> None:
        self.spec, self.heaps = spec, [heap for _, heap in states]
        self.phis: list[Value] = []
        self.operands: list[list[Operand]] = []
        self.outline: list[Any] = []  # equal between two joins of the same form
        self.copies: dict[tuple, Record] = {}
        self.number_becomes_array = False
        self.heap: Heap = {}
        columns = list(zip(*(values for values, _ in states)))
        self.values = [self.join(sides, name) for sides, name in zip(columns, [*names, *[""] * len(columns)])]
        for record in dict.fromkeys(record for heap in self.heaps for record in heap):
            contents = [heap[record] for heap in self.heaps if record in heap]
            if len(contents) == len(self.heaps) and all(each is contents[0] for each in contents):
                self.heap[record] = contents[0]
            elif self.exists_everywhere(record):
                self.heap[record] = self.join_contents(record)

    def join_contents(self, record: Record) -> dict[Any, Static]:
        keys = dict.fromkeys(key for heap in self.heaps for key in heap.get(record, ()))
        is_own_container = is_container(record) and record.source is None
        if is_own_container and any(list(heap[record]) != list(keys) for heap in self.heaps):
            raise Grows(record)
        contents = {}
        for key in keys:
            sides = [self.read(record, key, heap) for heap in self.heaps]
            contents[key] = self.join(sides, "" if key == "cell_contents" else str(key))
        return contents

    def read(self, record: Record, key: Any, heap: Heap) -> Static:
        try:
            return self.spec.load(record, key, heap)
        except Untypable:
            return UNKNOWN

    def exists_everywhere(self, value: Static) -> bool:
        if isinstance(value, Record):
            return value.source is not None or all(value in heap for heap in self.heaps)
        return isinstance(value, Const) or getattr(value, "source", None) is not None

    def join(self, sides: Sequence[Static], name: str) -> Static:
        given = [side for side in sides if side is not UNDEFINED] or [UNDEFINED]
        first = given[0]
        if all(same(first, side) for side in given) and (len(given) == len(sides) or self.exists_everywhere(first)):
            self.outline.append(None)
            return first
        if all(map(is_number, given)) and (type_ := join_all([side.type for side in given])):
            self.outline.append(type_)
            self.phis.append(Value(name, type_))
            self.operands.append(list(sides))
            return self.phis[-1]
        self.number_becomes_array |= is_scalar(sides[0]) and is_array(sides[-1])
        if any(is_none(side) or is_optional(side) for side in given):
            sides = [as_optional(side) for side in sides]
        return self.join_structures([as_items(side) for side in sides], name)

    def join_structures(self, sides: Sequence[Static], name: str) -> Static:
        given = [side for side in sides if side is not UNDEFINED]
        first = given[0]
        are_items = all(isinstance(side, Items) for side in given)
        if are_items and all(side.cls is first.cls and len(side.items) == len(first.items) for side in given):
            columns = zip(*(side.items if side is not UNDEFINED else [side] * len(first.items) for side in sides))
            return Items(first.cls, tuple(self.join(column, name) for column in columns))
        if all(isinstance(side, Bound) and same(side.function, first.function) for side in sides):
            return Bound(first.function, self.join([side.receiver for side in sides], name))
        if all(isinstance(side, Record) and side.cls is first.cls for side in given):
            return self.join_by_value(sides, first.cls, name)
        self.outline.append(UNKNOWN)
        return UNKNOWN

    def join_by_value(self, sides: Sequence[Static], cls: type, name: str) -> Static:
        """Different objects of one form become a new one. That is sound while none of them changes."""
        if tuple(sides) not in self.copies:
            live = [(side, heap) for side, heap in zip(sides, self.heaps) if side is not UNDEFINED]
            keys = [self.spec.keys(side, heap) for side, heap in live]
            if any(each != keys[0] for each in keys):
                self.outline.append(UNKNOWN)
                return UNKNOWN
            copy = self.copies[tuple(sides)] = Record(cls, frozen=True, by_value=True)
            for side, _ in live:
                side.frozen = True
            contents = {}
            for key in keys[0]:
                column = [side if side is UNDEFINED else self.read(side, key, h) for side, h in zip(sides, self.heaps)]
                contents[key] = self.join(column, f"{name}_{key}")
            self.heap[copy] = contents
        return self.copies[tuple(sides)]

    def given_by(self, side: int) -> list[Operand]:
        """What one path gives to each phi node. Call it at the end of that path."""
        pairs = zip(self.phis, self.operands)
        return [self.spec.placeholder(phi.type) if each[side] is UNDEFINED else each[side] for phi, each in pairs]
