"""Leave to Python an operation that has no loop form, so that the code around it can still be native."""

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ssagrad.analysis.effects import all_ops
from ssagrad.analysis.work import Estimate
from ssagrad.ir.builder import Builder
from ssagrad.ir.nodes import Const, Function, Op, Operand, Region, Value
from ssagrad.ir.types import FLOAT, INT, OBJECT, Array, Scalar, Tuple, Type
from ssagrad.native import support
from ssagrad.native.arrays import Memory, is_data
from ssagrad.native.indexing import Indexing, Slice
from ssagrad.native.scalars import CLASSES, SIZE_BITS, NotNative, is_narrow, machine_type
from ssagrad.rules.numpy.creation import has_layout
from ssagrad.rules.numpy.shapes import is_fortran, memory_order
from ssagrad.runtime import callbacks, intrinsics, primitives
from ssagrad.runtime.journal import journalled
from ssagrad.runtime.workspace import CALLBACK

OVERHEAD = 3.0  # microseconds for a callback, and as much again for each array that crosses
# These ask about an array's memory, which in a kernel is not the user's.
SEEING_MEMORY = (id, np.shares_memory, np.may_share_memory, np.isfortran, is_fortran, memory_order, has_layout)


class Site(NamedTuple):
    op: Op
    name: str
    function: Function  # from machine values to machine values
    takes: str
    gives: str

    def obstacle(self) -> NotNative:
        error = NotNative(f"`{self.name}` has no native form")
        error.op = self.op
        return error


def name_of(op: Op) -> str:
    is_indirect = op.prim in (intrinsics.external, primitives.typed_call)
    callee = getattr(op.args[op.prim is primitives.typed_call], "value") if is_indirect else op.prim
    return str(getattr(callee, "__name__", "call")).strip("<>")


def objects_in_use(body: Region) -> set[Operand]:
    """The objects that reach an effect. Any other is part of an error, which Python will make again."""
    used: set[Operand] = set()
    for op in reversed(list(all_ops(body))):
        if op.prim is intrinsics.external or not used.isdisjoint(op.results):
            used.update(each for each in (*op.args, *op.results) if holds_object(each.type))
    return used


def holds_object(type_: Type) -> bool:
    return type_ is OBJECT or isinstance(type_, Tuple) and any(map(holds_object, type_.items))


def widened(type_: Type) -> Any:
    return INT if is_narrow(type_) else machine_type(type_)


def notation(types: Sequence[Type]) -> str:
    return "".join("d" if each == FLOAT else "q" for each in types)


class Crossing:
    """Builds the two sides of one callback: the kernel's in `code`, and Python's in `python`."""

    def __init__(self, code: Indexing) -> None:
        self.code, self.python = code, Builder(derived=True)
        self.sent: list[Operand] = []
        self.received: list[Type] = []

    def send_word(self, word: Operand) -> Value:
        self.sent.append(word)
        self.python.region.params.append(param := Value("", word.type))
        return param

    def send(self, value: Any, type_: Type) -> Operand:
        """What a lowered value is on Python's side."""
        code, python = self.code, self.python
        if isinstance(value, Const) and not isinstance(type_, Scalar):
            return value
        if isinstance(value, Slice):
            return python.emit(slice, *(self.send(bound, bound.type) for bound in vars(value).values()))
        if isinstance(type_, Tuple):
            return python.emit(intrinsics.make_tuple, *map(self.send, value, type_.items))
        if type_ is OBJECT:
            return python.emit(callbacks.object_at, self.send_word(value))
        if isinstance(type_, Scalar):
            code.require_float(value, type_)
            cls = type_.dtype.type if type_.dtype.type in type_.classes else type(type_.dtype.type().item())
            return python.emit(cls, self.send_word(value))
        if not is_data(value):
            raise NotNative(f"values of type {type_} have no native form")
        if isinstance(value, Memory) and code.is_contiguous(code.transposed(value)) and not code.is_contiguous(value):
            return python.emit(np.transpose, self.send(code.transposed(value), type_))
        array = value if code.is_contiguous(value) else code.copied(value)
        words = [code.pure(support.address_of, code.start_of(array), type=INT), *array.shape]
        address, *shape = map(self.send_word, words)
        found = python.emit(callbacks.array_at, address, CLASSES[value.kind], *shape)
        return python.emit(np.ndarray.astype, found, getattr(type_, "dtype")) if is_narrow(type_) else found

    def give(self, result: Operand, type_: Type) -> None:
        """Return a result from Python's side."""
        python = self.python
        if isinstance(type_, Tuple):
            for position, item in enumerate(type_.items):
                self.give(python.emit(operator.getitem, result, position), item)
        elif isinstance(type_, Array):
            words = [Value() for _ in range(1 + type_.ndim)]
            python.add(intrinsics.identity, [python.emit(callbacks.place_of, result, type_.dtype)], words)
            python.region.results += words if type_.ndim else [python.emit(operator.getitem, words[0], 0)]
            self.received += [INT] * len(words)
        elif type_ is OBJECT:
            python.region.results.append(python.emit(callbacks.position_of, result))
            self.received.append(INT)
        else:
            self.received.append(FLOAT if widened(type_) == FLOAT else INT)
            python.region.results.append(python.emit(float if self.received[-1] == FLOAT else int, result))

    def receive(self, words: Any, type_: Type) -> Any:
        code = self.code
        if isinstance(type_, Tuple):
            return tuple([self.receive(words, item) for item in type_.items])
        if not isinstance(type_, Array):
            return next(words) if type_ is OBJECT else code.cast(next(words), widened(type_))
        address, shape, kind = next(words), tuple([next(words) for _ in range(type_.ndim)]), widened(type_)
        for extent in shape:
            code.bits[extent], code.least[extent] = SIZE_BITS, 0
        return code.fill(code.result(shape, kind), code.contiguous(shape, kind, address))


def call_back(code: Indexing, op: Op, args: list[Any], sites: list[Site]) -> Any:
    """The lowered result of `op`, for which a site is added."""
    crossing, name = Crossing(code), name_of(op)
    if op.prim in SEEING_MEMORY:
        raise NotNative(f"`{name}` has no native form")
    python = crossing.python
    given = [arg if isinstance(arg, Const) else crossing.send(lowered, arg.type) for arg, lowered in zip(op.args, args)]
    prim = journalled if op.prim is intrinsics.external else op.prim
    result = python.emit(prim, *given, name="result", keywords=op.keywords)
    for each in op.results:
        crossing.give(result, each.type)
    python.region.results = [python.emit(intrinsics.make_tuple, *python.region.results)]
    frame = code.allocate((Const(1 + max(len(crossing.sent), len(crossing.received))),), FLOAT).pointer

    def cell(position: int, type_: Type) -> Memory:
        return replace(code.contiguous((), FLOAT if type_ == FLOAT else INT, frame), offset=Const(position))

    for position, word in enumerate([Const(len(sites)), *crossing.sent]):
        code.put(cell(position, word.type), (), word)
    code.call_routine(CALLBACK, frame, 0)
    status, *words = (code.element(cell(*pair), ()) for pair in enumerate([INT, *crossing.received]))
    code.check(code.test(operator.eq, status, callbacks.DONE))
    lowered = crossing.receive(iter(words), op.result.type) if op.results else None
    takes, gives = notation([word.type for word in crossing.sent]), notation(crossing.received)
    sites.append(Site(op, name, Function(f"{name}_in_python", python.region), takes, gives))
    return lowered


def require_gain(function: Function, sites: Sequence[Site], example: Sequence[Any]) -> None:
    """Raise `NotNative` if calling back would cost more than native code saves."""
    estimate = Estimate(function, example)

    def cost(site: Site) -> float:
        arrays = sum(isinstance(each.type, Array) for each in site.op.args)
        return estimate.runs.get(site.op, 0) * OVERHEAD * (1 + arrays)

    if sum(cost(site) + estimate.times.get(site.op, 0) for site in sites) > estimate.total:
        raise max(sites, key=cost).obstacle()
