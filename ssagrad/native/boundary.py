"""How inputs reach the lowered loops, and how results leave them."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.effects import all_ops
from ssagrad.analysis.emitter import number
from ssagrad.ir.nodes import Const, Function, Operand, Value
from ssagrad.ir.types import INT, OBJECT, Array, Tuple
from ssagrad.native import support
from ssagrad.native.arrays import MOST_LOCAL, MOST_SEPARATE, Memory, fixed_size, is_data
from ssagrad.native.control import Lowering
from ssagrad.native.scalars import CLASSES, POINTERS, SIZE_BITS, NotNative, is_narrow, machine_type

ANY_EXTENT = -1

SmallExtents = tuple[tuple[int | None, ...], ...]  # for each input, those of its lengths that a kernel takes as fixed


def small_extents(inputs: Sequence[Any]) -> SmallExtents:
    return tuple(tuple(extent if extent <= MOST_SEPARATE else None for extent in np.shape(value)) for value in inputs)


class Boundary(Lowering):
    def __init__(self, function: Function, extents: SmallExtents, cautious: bool) -> None:
        body = function.body
        super().__init__(body, cautious)
        self.source = function
        self.memory, self.routines = Value("memory", Array(np.dtype(float), 1)), Value("routines", POINTERS[INT])
        read = [
            arg for op in all_ops(body) for args in (op.args, *(each.results for each in op.regions)) for arg in args
        ]
        self.constants = [arg for arg in dict.fromkeys(read) if isinstance(arg, Const) and isinstance(arg.type, Array)]
        self.extent_names: dict[Operand, tuple[Value, int]] = {}
        given: list[Operand] = [*body.params, *self.constants]
        extents += small_extents([each.value for each in self.constants])
        self.inputs = [self.admit(*pair) for pair in zip(given, extents)]
        self.outputs: list[tuple[Value, Memory]] = []  # arrays that the caller makes
        self.homes = {
            result: self.home
            for result in body.results
            if result in self.fresh and self.aliases.root(result) not in self.aliases.joined
        }
        self.numbers: list[Operand] = []

    def admit(self, value: Operand, fixed: Sequence[int | None]) -> Value:
        is_widened = is_narrow(value.type) and not self.aliases.is_written(value)
        kind = INT if value.type is OBJECT or is_widened else machine_type(value.type)
        name = getattr(value, "name", "constant")
        if not isinstance(value.type, Array):
            self.values[value] = Value(name, kind)
            return self.values[value]
        if not fixed:
            raise NotNative("an array has no dimensions")
        param, shape = Value(f"{name}_array", Array(np.dtype(CLASSES[kind]), len(fixed))), []
        for axis, wanted in enumerate(fixed):
            extent = self.pure(operator.getitem, self.pure(getattr, param, "shape", type=Tuple(())), axis, type=INT)
            self.bits[extent], self.least[extent], self.extent_names[extent] = SIZE_BITS, 0, (param, axis)
            if wanted is None:
                self.check(self.test(operator.gt, extent, MOST_SEPARATE), support.assume)
                self.least[extent] = MOST_SEPARATE + 1
            elif wanted != ANY_EXTENT:
                self.check(self.test(operator.eq, extent, wanted), support.assume)
            shape.append(extent if wanted in (None, ANY_EXTENT) else Const(wanted))
        pointer = self.emit(support.data_of, param, type=POINTERS[kind], name=name)
        self.bind(value, self.contiguous(tuple(shape), kind, pointer))
        return param

    def home(self, shape: Any, kind: Any, even_if_small: bool = False) -> Memory | None:
        """An array from the caller to make a result in, if the caller can know its shape."""
        is_known = all(isinstance(extent, Const) or extent in self.extent_names for extent in shape)
        if not is_known or fixed_size(shape) <= MOST_LOCAL and not even_if_small or len(self.scopes) > 1:
            return None
        param = Value("out", Array(np.dtype(CLASSES[kind]), len(shape)))
        home = self.whole(shape, kind, self.emit(support.data_of, param, type=POINTERS[kind]))
        self.outputs.append((param, home))
        return home

    def give(self, result: Operand, value: Any) -> Any:
        """How the caller finds a result: among the numbers, as one of its own arrays, or at an address."""
        machine_type(result.type)  # which refuses short integers
        if not is_data(value):
            self.require_float(value, result.type)
            self.numbers.append(value)
            return len(self.numbers) - 1
        for param, made in self.outputs if result in self.homes else ():
            if made.pointer is getattr(value, "pointer", None):
                return param
        root = self.aliases.root(result)
        is_shared = root in self.shared or sum(self.aliases.root(each) is root for each in self.source.body.results) > 1
        if not is_shared and (home := self.home(value.shape, value.kind, even_if_small=True)):
            self.fill(home, value)
            return self.outputs[-1][0]
        if not self.aliases.is_written(result) and not (
            is_shared and isinstance(value, Memory) and result not in self.fresh and not self.is_temporary(value)
        ):
            value = self.copied(value, lasting=True)
        else:
            if number(in_order := self.contiguity(value)) is False:
                raise NotNative("a result is a view")
            self.check(in_order)
            value = value if is_shared else self.copied(value, lasting=True)
        self.numbers += [self.pure(support.address_of, self.start_of(value), type=INT), *value.shape]
        return range(len(self.numbers) - len(value.shape) - 1, len(self.numbers))

    def is_temporary(self, array: Memory) -> bool:
        return array.pointer in self.buffers
