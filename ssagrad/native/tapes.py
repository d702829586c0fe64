"""Tapes in a kernel: stacks of machine values, and of the contents of arrays."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from ssagrad.analysis.effects import slot_of
from ssagrad.ir.nodes import Const, Op, Operand, Region, Value
from ssagrad.ir.types import FLOAT, INT
from ssagrad.native import support
from ssagrad.native.arrays import MOST_SEPARATE, Memory, Shape, fixed_size, is_data
from ssagrad.native.lower import Operations
from ssagrad.native.parts import mapped_parts, parts_of
from ssagrad.native.scalars import CLASSES, POINTERS

ON_TAPE = Const(None)  # in place of the pointer of an array whose contents were pushed


class Tapes(Operations):
    def __init__(self, body: Region, cautious: bool) -> None:
        super().__init__(body, cautious)
        self.layouts: dict[Any, Any] = {}  # what each push leaves on its tape
        self.depth: Operand = Const(0)  # of recursion

    def is_global(self, part: Operand) -> bool:
        """Whether a machine value is still at hand in the reverse sweep."""
        return isinstance(part, Const) or self.levels.get(part, 0) == 0 and isinstance(self.depth, Const)

    def push(self, op: Op) -> None:
        tape = self.get(op.args[0])
        layout = [
            self.get(arg) if self.aliases.is_written(arg) else self.put_away(tape, self.get(arg)) for arg in op.args[2:]
        ]
        saved = list(dict.fromkeys(part for part in parts_of(layout) if not self.is_global(part)))
        self.layouts[slot_of(op)] = layout, saved
        for part, cell in zip(saved, self.cells(support.take, tape, saved)):
            self.put(cell, (), part if part.type in CLASSES else self.pure(support.address_of, part, type=INT))

    def pop(self, op: Op) -> None:
        tape, (layout, saved), restored = self.get(op.args[0]), self.layouts[slot_of(op)], {}
        for part, cell in zip(saved, self.cells(support.give_back, tape, saved)):
            word = self.element(cell, ())
            kind = next((kind for kind, pointer in POINTERS.items() if pointer == part.type), None)
            restored[part] = self.contiguous((), kind, word).pointer if kind else self.cast(word, part.type)
        self.least.update({restored[part]: self.least[part] for part in saved if part in self.least})
        values = mapped_parts(tuple(layout), lambda part: restored.get(part, part))
        for result, value in zip(op.results, self.taken_back(tape, values)):
            self.bind(result, value)

    def put_away(self, tape: Value, value: Any) -> Any:
        """`value`, with nothing left in it that points to memory which the next trip may use again."""
        if isinstance(value, tuple):
            return tuple(self.put_away(tape, item) for item in value)
        if is_data(value) and fixed_size(value.shape) <= MOST_SEPARATE:
            return self.separate(value, value.shape)
        if not is_data(value) or isinstance(value, Memory) and self.is_global(value.pointer):
            return value
        self.fill(self.on_tape(support.take, tape, value.shape, value.kind), value)
        return Memory(value.shape, value.kind, ON_TAPE, Const(0), ())

    def taken_back(self, tape: Value, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple([self.taken_back(tape, item) for item in value[::-1]][::-1])
        is_on_tape = isinstance(value, Memory) and value.pointer is ON_TAPE
        return self.on_tape(support.give_back, tape, value.shape, value.kind) if is_on_tape else value

    def on_tape(self, move: Any, tape: Value, shape: Shape, kind: Any) -> Memory:
        """The array that `move` takes from a tape or gives back to it."""
        return self.contiguous(shape, kind, self.emit(move, tape, self.product(shape), type=POINTERS[FLOAT]))

    def cells(self, move: Any, tape: Value, parts: Sequence[Operand]) -> Iterator[Memory]:
        """One word of a tape for each machine value."""
        if parts:
            room = self.on_tape(move, tape, (Const(len(parts)),), FLOAT).pointer
            for position, part in enumerate(parts):
                yield replace(self.contiguous((), FLOAT if part.type == FLOAT else INT, room), offset=Const(position))
