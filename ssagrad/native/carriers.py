"""The ways in which an array goes round a native loop, whose phi nodes hold only machine values."""

import operator
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ssagrad.ir.nodes import Const, Operand
from ssagrad.native import support
from ssagrad.native.arrays import Data, Memory, fixed_size
from ssagrad.native.lower import Operations
from ssagrad.native.parts import parts_of, with_parts


class Carrier:
    """As all of its parts: a number as itself, and an array as a pointer with its shape and strides."""

    is_copied = False

    def __init__(self, code: Operations, first: Any) -> None:
        self.code, self.first = code, first

    def entering(self) -> Sequence[Operand]:
        return parts_of(self.first)

    def current(self, parts: Iterator[Operand]) -> Any:
        return with_parts(self.first, parts)

    def leaving(self, value: Any) -> Sequence[Operand]:
        return parts_of(value)

    def assume_equal(self, found: Sequence[Operand], wanted: Sequence[Operand]) -> None:
        for pair in zip(found, wanted):
            self.code.check(self.code.test(operator.eq, *pair), support.assume)


class AsPointer(Carrier):
    """On the assumption that its layout stays as it was."""

    def entering(self) -> Sequence[Operand]:
        return [self.code.start_of(self.first)]

    def current(self, parts: Iterator[Operand]) -> Memory:
        return replace(self.first, pointer=next(parts), offset=Const(0))

    def leaving(self, value: Memory) -> Sequence[Operand]:
        self.assume_equal((*value.shape, *value.strides), (*self.first.shape, *self.first.strides))
        return [self.code.start_of(value)]


class AsEntries(Carrier):
    """A small array, as one number for each entry."""

    is_copied = True

    def __init__(self, code: Operations, first: Data) -> None:
        super().__init__(code, code.separate(first, first.shape))

    def leaving(self, value: Data) -> Sequence[Operand]:
        self.assume_equal(value.shape, self.first.shape)
        if fixed_size(value.shape) not in (np.inf, fixed_size(self.first.shape)):
            return self.entering()  # never used, since the assumption has failed
        return parts_of(self.code.separate(value, self.first.shape))


class InTwoBuffers(Carrier):
    """Each trip reads one buffer and fills the other."""

    is_copied = True

    def __init__(self, code: Operations, first: Data, name: str) -> None:
        super().__init__(code, code.copied(first, name=name))
        self.spare = code.allocate(first.shape, first.kind)

    def entering(self) -> Sequence[Operand]:
        return [self.first.pointer, self.spare.pointer]

    def current(self, parts: Iterator[Operand]) -> Memory:
        self.now, self.next = (replace(self.first, pointer=next(parts)) for _ in range(2))
        self.code.buffers.add(self.now.pointer)
        return self.now

    def leaving(self, value: Data) -> Sequence[Operand]:
        self.assume_equal(value.shape, self.first.shape)
        return [self.code.fill(self.next, value).pointer, self.now.pointer]
