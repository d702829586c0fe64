"""The loop form of each primitive that is not elementwise."""

import math
import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from ssagrad.analysis.emitter import number
from ssagrad.ir.nodes import Const, Operand, Value
from ssagrad.ir.types import BOOL, FLOAT, INT
from ssagrad.native import elementary
from ssagrad.native.arrays import MOST_SEPARATE, Data, Formula, Index, Memory, Shape, fixed_size, is_data
from ssagrad.native.indexing import Indexing, Slice, is_none
from ssagrad.native.scalars import NotNative
from ssagrad.native.tables import FORMS, form
from ssagrad.runtime import drivers, intrinsics, primitives
from ssagrad.runtime.surgery import stop_gradient

NONE = Const(None)


def known(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(known, value))
    if not isinstance(value, Const):
        raise NotNative("an option is not known in advance")
    return value.value


def shape_from(code: Indexing, given: Any) -> Shape:
    shape = tuple(code.size(code.cast(extent, INT)) for extent in (given if isinstance(given, tuple) else (given,)))
    for extent in shape if not code.is_derived else ():
        code.check(code.test(operator.ge, extent, 0))
    return shape


@form(intrinsics.make_tuple)
def make_tuple(code: Indexing, kind: Any, *items: Any) -> tuple:
    """An index may be used again after a write, which a formula inside it would not know of."""
    return tuple(code.computed(item) if isinstance(item, Formula) and item.reads else item for item in items)


form(slice)(lambda code, kind, *bounds: Slice(*bounds))
form(primitives.shape_of)(lambda code, kind, a: a.shape)
form(len)(lambda code, kind, a: a.shape[0])
form(stop_gradient)(lambda code, kind, a: a)
form(primitives.silence, primitives.require_real)(lambda code, kind, *_: None)
form(primitives.insist)(lambda code, kind, condition: code.check(code.cast(condition, BOOL)))
form(intrinsics.check_unpacking)(lambda code, kind, found, count, star: code.same_extent(found, count))
form(drivers.require_shape)(lambda code, kind, found, wanted: [code.same_extent(*pair) for pair in zip(found, wanted)])
form(np.broadcast_shapes)(lambda code, kind, *shapes: code.broadcast([shape_from(code, each) for each in shapes]))
form(np.ndarray.copy)(lambda code, kind, a, order=NONE: code.mapped(lambda item: item, [a], kind, 0))


@form(primitives.typed_call)
def typed_call(code: Indexing, kind: Any, outline: Any, function: Const, *args: Any) -> Any:
    if function.value is not np.linalg.slogdet:
        raise NotNative(f"`{getattr(function.value, '__name__', 'a function')}` has no native form")
    return FORMS[function.value](code, kind, *args)


def filled(fill: int, is_blank: bool = False) -> Callable[..., Formula]:
    def make(code: Indexing, kind: Any, shape: Any, dtype: Any = None) -> Formula:
        return Formula(
            shape.shape if is_data(shape) else shape_from(code, shape),
            kind,
            lambda _: code.cast(Const(fill), kind),
            is_blank=is_blank,
        )

    return make


form(np.zeros, np.zeros_like)(filled(0))
form(np.empty, np.empty_like)(filled(0, is_blank=True))
form(np.ones, np.ones_like)(filled(1))


@form(np.eye, np.identity)
def eye(code: Indexing, kind: Any, N: Operand, M: Operand = NONE) -> Formula:
    return Formula(
        shape_from(code, (N, N if is_none(M) else M)),
        kind,
        lambda index: code.cast(code.test(operator.eq, *index), kind),
        cost=1,
    )


@form(np.arange)
def arange(code: Indexing, kind: Any, start: Operand, stop: Operand = NONE) -> Formula:
    start, stop = (Const(0), start) if is_none(stop) else (start, stop)
    if kind != INT:
        raise NotNative("`arange` over floats has no native form")
    return Formula(
        (code.at_least(code.minus(code.size(stop), code.size(start)), 0),),
        INT,
        lambda index: code.plus(index[0], start),
    )


@form(primitives.spread, np.broadcast_to)
def spread(code: Indexing, kind: Any, a: Any, shape: Any) -> Formula:
    code.fit(a, shape := shape_from(code, shape))
    return code.mapped(lambda item: code.cast(item, kind), [a], kind, 0, shape)


@form(primitives.unbroadcast)
def unbroadcast(code: Indexing, kind: Any, a: Any, shape: Shape) -> Any:
    if not is_data(a):
        return a
    extra = len(a.shape) - len(shape)
    axes = [k for k, extent in enumerate(a.shape) if k < extra or number(shape[k - extra]) == 1 != number(extent)]
    for k, extent in enumerate(a.shape):
        if k not in axes:
            code.same_extent(extent, shape[k - extra])
    return code.without_axes(code.total(a, axes), range(extra)) if axes else a


@form(primitives.stack_items)
def stack_items(code: Indexing, kind: Any, *items: Any) -> Data:
    for item in items[1:] if is_data(items[0]) else ():
        for pair in zip(item.shape, items[0].shape):
            code.same_extent(*pair)
    shape = (Const(len(items)), *getattr(items[0], "shape", ()))
    if fixed_size(shape) <= MOST_SEPARATE:
        return code.separate(
            Formula(shape, kind, lambda index: code.cast(code.element(items[number(index[0])], index[1:]), kind)), shape
        )
    result = code.result(shape, kind)
    for position, item in enumerate(items):
        code.write(result, Const(position), item)
    return result


@form(np.transpose)
def transpose(code: Indexing, kind: Any, a: Any, axes: Any = NONE) -> Any:
    ndim = len(getattr(a, "shape", ()))
    return (
        code.rearranged(a, range(ndim)[::-1] if is_none(axes) else normalize_axis_tuple(known(axes), ndim))
        if ndim
        else a
    )


@form(np.ravel)
def ravel(code: Indexing, kind: Any, a: Any) -> Any:
    return reshape(code, kind, a, Const(-1), needs_order=True)


@form(np.reshape)
def reshape(code: Indexing, kind: Any, a: Any, shape: Any, needs_order: bool = False) -> Any:
    if not is_data(a):
        return (
            a
            if shape == ()
            else spread(code, kind, a, tuple(Const(1) for _ in (shape if isinstance(shape, tuple) else [shape])))
        )
    given, size = list(shape if isinstance(shape, tuple) else [shape]), code.product(a.shape)
    rest = shape_from(code, tuple(extent for extent in given if number(extent) != -1))
    if len(rest) < len(given):
        code.check(code.test(operator.gt, others := code.product(rest), 0))
        free = size if number(others) == 1 else code.pure(operator.floordiv, size, others, type=INT)
        given = [free if number(extent) == -1 else extent for extent in given]
    code.same_extent(code.product(given), size)
    is_in_order = isinstance(a, Memory) and code.is_contiguous(a)
    if a.reads and not code.may_be_copy:
        is_vector = isinstance(a, Memory) and len(a.shape) == 1
        if not is_vector or needs_order and not (is_in_order and a.pointer in code.sizes):
            raise NotNative("a reshaped array may or may not be a view")  # NumPy's layout may not be the kernel's
    elif not is_in_order:
        a, is_in_order = code.copied(a, code.lasting), True
    result = replace(code.contiguous(tuple(given), kind, a.pointer), offset=a.offset, reads=a.reads)
    if is_in_order:
        return result
    return replace(result, strides=tuple(code.times(stride, a.strides[0]) for stride in result.strides))


def reduction(reducer: Callable[[Indexing, Data, Any], Any]) -> Callable[..., Any]:
    def lower(code: Indexing, kind: Any, a: Any, axis: Any = NONE, *, keepdims: Any = Const(False)) -> Any:
        if not is_data(a):
            return code.cast(a, kind)
        axes = range(len(a.shape)) if is_none(axis) else normalize_axis_tuple(known(axis), len(a.shape))
        return reducer(code, a, axes) if known(keepdims) else code.without_axes(reducer(code, a, axes), axes)

    return lower


def extreme(prim: Any, start: float) -> Callable[[Indexing, Data, Any], Any]:
    def reducer(code: Indexing, a: Data, axes: Any) -> Any:
        for axis in axes:
            code.check(code.test(operator.ge, a.shape[axis], 1))
        first = Const(start if a.kind == FLOAT else 2**63 - 1 if start > 0 else -(2**63))
        if a.kind == BOOL:
            raise NotNative("the extreme of a mask has no native form")
        if a.kind == INT:
            return code.reduce(a, axes, lambda best, item: code.compute(prim, [best, item], INT), first)
        vectorised = elementary.vector_maximum if start < 0 else elementary.vector_minimum
        return code.reduce(a, axes, lambda best, item: code.pure(vectorised, best, item, type=FLOAT), first)

    return reducer


def logical(prim: Any, start: bool) -> Callable[[Indexing, Data, Any], Any]:
    return lambda code, a, axes: code.reduce(
        a, axes, lambda so_far, item: code.compute(prim, [so_far, item], BOOL), Const(start)
    )


form(np.sum, np.ndarray.sum)(reduction(lambda code, a, axes: code.total(a, axes)))
form(np.max, np.amax, np.ndarray.max)(reduction(extreme(np.maximum, -math.inf)))
form(np.min, np.amin, np.ndarray.min)(reduction(extreme(np.minimum, math.inf)))
form(np.any, np.ndarray.any)(reduction(logical(operator.or_, False)))
form(np.all, np.ndarray.all)(reduction(logical(operator.and_, True)))


def multiply_along(code: Indexing, a: Data, axes: Any) -> Any:
    kind = INT if a.kind == BOOL else a.kind
    return code.reduce(a, axes, lambda *pair: code.compute(operator.mul, pair, kind), code.cast(Const(1), kind))


form(np.prod, np.ndarray.prod)(reduction(multiply_along))


def running(prim: Any, start: int) -> Callable[..., Data]:
    def lower(code: Indexing, kind: Any, a: Data, axis: Any = NONE) -> Data:
        a, along = (ravel(code, a.kind, a), 0) if is_none(axis) else (a, known(axis) % len(a.shape))
        a, result = code.ready(a, (Value(),) * len(a.shape)), code.result(a.shape, kind)

        def line(place: Index) -> None:
            def step(k: Operand, total: Operand) -> list[Operand]:
                index = (*place[:along], k, *place[along + 1 :])
                code.put(result, index, total := code.compute(prim, [total, code.element(a, index)], kind))
                return [total]

            code.count(0, a.shape[along], [code.cast(Const(start), kind)], step)

        code.nest((*a.shape[:along], Const(1), *a.shape[along + 1 :]), line)
        return result

    return lower


form(np.cumsum, np.ndarray.cumsum)(running(operator.add, 0))
form(np.cumprod, np.ndarray.cumprod)(running(operator.mul, 1))


@form(primitives.has_nan)
def has_nan(code: Indexing, kind: Any, a: Any) -> Operand:
    """Infinities of both signs count too, which only costs a careful run."""
    if is_data(a) and code.is_contiguous(a) and fixed_size(a.shape) > MOST_SEPARATE:
        a = replace(a, shape=(code.product(a.shape),), strides=(Const(1),))
    total = FORMS[np.sum](code, FLOAT, a)
    return code.test(operator.ne, total, total)
