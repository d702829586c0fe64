"""A whole kernel: how inputs reach the lowered loops, and how results leave them."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.effects import all_ops
from ssagrad.analysis.emitter import number
from ssagrad.ir.builder import Builder
from ssagrad.ir.dead_code import remove_dead_code
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Value, reachable
from ssagrad.ir.types import INT, OBJECT, Array, Tuple
from ssagrad.ir.verifier import verify_if_asked
from ssagrad.native import support
from ssagrad.native.arrays import MOST_LOCAL, MOST_SEPARATE, Memory, fixed_size, is_data
from ssagrad.native.callbacks import require_gain
from ssagrad.native.control import Lowering
from ssagrad.native.expansion import expanded
from ssagrad.native.fusion import Fuser
from ssagrad.native.parallel import Splitter
from ssagrad.native.scalars import CLASSES, POINTERS, SIZE_BITS, NotNative, TooLarge, is_narrow, machine_type
from ssagrad.runtime import intrinsics

EFFECTS = {operator.setitem, support.require, support.assume, support.expect_finite, *support.STATEFUL}
ANY_EXTENT = -1
LARGE = 1 << 15  # elements of an input, from which a kernel of its own is worth compiling
MOST_OPERATIONS = 12_000  # Numba's time grows faster than a kernel does

SmallExtents = tuple[tuple[int | None, ...], ...]  # for each input, those of its lengths that a kernel takes as fixed


def has_no_effect(op: Op) -> bool:
    return op.prim not in EFFECTS and op.prim is not Form.RAISE


def are_large(inputs: Sequence[Any]) -> bool:
    return any(np.size(value) >= LARGE for value in inputs)


def small_extents(inputs: Sequence[Any]) -> SmallExtents:
    return tuple(tuple(extent if extent <= MOST_SEPARATE else None for extent in np.shape(value)) for value in inputs)


class KernelBuilder(Lowering):
    def __init__(
        self, function: Function, extents: SmallExtents, cautious: bool, example: Any, only_small: bool = False
    ) -> None:
        """`example` inputs, if any, tell what pays. With `only_small`, large inputs ask for a kernel with threads."""
        function = expanded(function)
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
        self.large = {
            self.get(param).pointer for param, value in zip(body.params, example or ()) if np.size(value) >= LARGE // 4
        }
        start = len(self.region.ops)
        for value in filter(is_data, map(self.get, body.params)) if only_small else ():
            self.check(self.test(operator.lt, self.product(value.shape), LARGE), support.assume)
        self.size_checks = {op for op in self.region.ops[start:] if op.prim is support.assume}
        self.outputs: list[tuple[Value, Memory]] = []  # arrays that the caller makes
        self.homes = {
            result: self.home
            for result in body.results
            if result in self.fresh and self.aliases.root(result) not in self.aliases.joined
        }
        self.numbers: list[Operand] = []
        self.results = [self.give(*pair) for pair in zip(body.results, self.run(body))]
        if self.sites and example is not None:
            require_gain(function, self.sites, example)
        self.function = self.finish(dict(zip(self.inputs, map(np.shape, example or ()))))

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

    def finish(self, shapes: dict[Value, tuple[int, ...]]) -> Function:
        body = self.region
        body.results = [self.emit(intrinsics.make_tuple, *self.numbers, type=Tuple(()))] if self.numbers else []
        remove_dead_code(body, has_no_effect, self.sizes.items())
        if sum(1 for _ in all_ops(body)) > MOST_OPERATIONS:
            raise TooLarge(f"the kernel would have more than {MOST_OPERATIONS:,} operations")
        fuser = Fuser(body, self.generated, self.additions)
        for each in reachable(body):
            fuser.fuse(each)
        known = {extent: shapes[param][axis] for extent, (param, axis) in self.extent_names.items() if param in shapes}
        splitter = Splitter(self, fuser, known)
        # The threads of BLAS spin for a while after each call, and would fight ours for the cores.
        if not any(op.prim is support.fortran for op in all_ops(body)):
            splitter.visit(body)
        self.parts = splitter.parts
        body.ops = [op for op in body.ops if splitter.would_split or op not in self.size_checks]
        remove_dead_code(body, has_no_effect, [(part, param) for part in self.parts for param in part.body.params])
        used = set(body.used())
        body.ops[:0] = self.share_memory([stack for stack in self.stacks.values() if stack in used])
        self.uses_table = self.routines in used
        self.assumes = any(op.prim is support.assume for op in all_ops(body))
        table = Value("addresses", Array(np.dtype(np.int64), 1))
        body.ops[:0] = [Op(support.data_of, [table], [self.routines], derived=True)] * self.uses_table
        body.params = [self.memory, *self.inputs, *(param for param, _ in self.outputs), *[table] * self.uses_table]
        function = Function(f"{self.source.name}_kernel", body, self.source.loc)
        verify_if_asked(function)
        return function

    def share_memory(self, stacks: list[Value]) -> list[Op]:
        """The operations that give each stack an equal part of the lent memory."""
        if not stacks:
            return []
        code = Builder(derived=True)
        base = code.emit(support.address_of, code.emit(support.data_of, self.memory))
        words = code.emit(operator.floordiv, code.emit(len, self.memory), len(stacks))
        share = code.emit(operator.mul, words, 8, name="share")
        for position, stack in enumerate(stacks):
            code.add(support.pointer_to, [code.emit(support.local, 2), 0], [stack])
            for cell in (0, 1):
                end = code.emit(operator.add, base, code.emit(operator.mul, share, position + cell))
                code.add(operator.setitem, [stack, cell, end])
        return code.region.ops
