"""Take lowered values apart into machine values, and put them together again."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ssagrad.ir.nodes import Operand
from ssagrad.native.arrays import Memory, Numbers
from ssagrad.native.indexing import Slice


def mapped_parts(value: Any, change: Callable[[Operand], Operand]) -> Any:
    """A lowered value with each machine value in it changed."""
    if isinstance(value, tuple | list):
        return type(value)(mapped_parts(item, change) for item in value)
    if isinstance(value, Slice):
        return Slice(*mapped_parts((value.start, value.stop, value.step), change))
    if isinstance(value, Numbers):
        return replace(
            value, items=np.array(mapped_parts(list(value.items.flat), change), object).reshape(value.items.shape)
        )
    if isinstance(value, Memory):
        pointer, offset, shape, strides = mapped_parts(
            (value.pointer, value.offset, value.shape, value.strides), change
        )
        return replace(value, pointer=pointer, offset=offset, shape=shape, strides=strides)
    return change(value)


def parts_of(value: Any) -> list[Operand]:
    found: list[Operand] = []

    def note(part: Operand) -> Operand:
        found.append(part)
        return part

    mapped_parts(value, note)
    return found


def with_parts(value: Any, parts: Iterator[Operand]) -> Any:
    return mapped_parts(value, lambda _: next(parts))
