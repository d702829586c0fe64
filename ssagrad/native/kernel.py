"""A whole kernel: lower a function, fuse and split its loops, and give it its memory."""

import operator
from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.effects import all_ops
from ssagrad.ir.builder import Builder
from ssagrad.ir.dead_code import remove_dead_code
from ssagrad.ir.nodes import Form, Function, Op, Value, reachable
from ssagrad.ir.types import Array, Tuple
from ssagrad.ir.verifier import verify_if_asked
from ssagrad.native import support
from ssagrad.native.arrays import is_data
from ssagrad.native.boundary import Boundary, SmallExtents
from ssagrad.native.callbacks import require_gain
from ssagrad.native.expansion import expanded
from ssagrad.native.fusion import Fuser
from ssagrad.native.parallel import Splitter
from ssagrad.native.scalars import TooLarge
from ssagrad.native.temporaries import avoid_memory
from ssagrad.runtime import intrinsics

EFFECTS = {operator.setitem, support.require, support.assume, support.expect_finite, *support.STATEFUL}
LARGE = 1 << 15  # elements of an input, from which a kernel of its own is worth compiling
MOST_OPERATIONS = 12_000  # Numba's time grows faster than a kernel does


def has_no_effect(op: Op) -> bool:
    return op.prim not in EFFECTS and op.prim is not Form.RAISE


def are_large(inputs: Sequence[Any]) -> bool:
    return any(np.size(value) >= LARGE for value in inputs)


class KernelBuilder(Boundary):
    def __init__(
        self, function: Function, extents: SmallExtents, cautious: bool, example: Any, only_small: bool = False
    ) -> None:
        """`example` inputs, if any, tell what pays. With `only_small`, large inputs ask for a kernel with threads."""
        super().__init__(expanded(function), extents, cautious)
        body = self.source.body
        self.large = {
            self.get(param).pointer for param, value in zip(body.params, example or ()) if np.size(value) >= LARGE // 4
        }
        start = len(self.region.ops)
        for value in filter(is_data, map(self.get, body.params)) if only_small else ():
            self.check(self.test(operator.lt, self.product(value.shape), LARGE), support.assume)
        self.size_checks = {op for op in self.region.ops[start:] if op.prim is support.assume}
        self.results = [self.give(*pair) for pair in zip(body.results, self.run(body))]
        if self.sites and example is not None:
            require_gain(self.source, self.sites, example)
        self.function = self.finish(dict(zip(self.inputs, map(np.shape, example or ()))))

    def finish(self, shapes: dict[Value, tuple[int, ...]]) -> Function:
        body = self.region
        body.results = [self.emit(intrinsics.make_tuple, *self.numbers, type=Tuple(()))] if self.numbers else []
        remove_dead_code(body, has_no_effect, self.sizes.items())
        if sum(1 for _ in all_ops(body)) > MOST_OPERATIONS:
            raise TooLarge(f"the kernel would have more than {MOST_OPERATIONS:,} operations")
        fuser = Fuser(body, self.generated, self.additions)
        for each in reachable(body) * 2:  # loops that are rid of their temporaries may merge further
            fuser.fuse(each)
            avoid_memory(each, self.stacks.get(None), self.additions)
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
            code.add(support.pointer_to, [code.emit(support.local, 3), 0], [stack])
            start = code.emit(operator.add, base, code.emit(operator.mul, share, position), name="start")
            code.add(operator.setitem, [stack, support.TOP, start])
            code.add(operator.setitem, [stack, support.LIMIT, code.emit(operator.add, start, share)])
            code.add(operator.setitem, [stack, support.FLOOR, start])
        return code.region.ops
