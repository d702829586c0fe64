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
from ssagrad.ir.types import BOOL, FLOAT, INT, Tuple
from ssagrad.native import support
from ssagrad.native.arrays import MOST_SEPARATE, Data, Formula, Index, Memory, Numbers, Shape, fixed_size, is_data
from ssagrad.native.indexing import Indexing, Slice, is_none
from ssagrad.native.scalars import NotNative
from ssagrad.runtime import drivers, intrinsics, primitives
from ssagrad.runtime.surgery import stop_gradient

# Each form takes the lowering, the machine type of the result, and then the primitive's own arguments.
FORMS: dict[Any, Callable[..., Any]] = {}
NONE = Const(None)
LEAST_FOR_BLAS = 4096  # multiplications in a matrix product
MOST_ELIMINATED = 48  # rows of a matrix that is factorised here; LAPACK is faster beyond


def form(*prims: Any) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        FORMS.update(dict.fromkeys(prims, function))
        return function

    return register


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


form(intrinsics.make_tuple)(lambda code, kind, *items: items)
form(slice)(lambda code, kind, *bounds: Slice(*bounds))
form(primitives.shape_of)(lambda code, kind, a: a.shape)
form(len)(lambda code, kind, a: a.shape[0])
form(stop_gradient)(lambda code, kind, a: a)
form(primitives.silence)(lambda code, kind: None)
form(intrinsics.check_unpacking)(lambda code, kind, found, count, star: code.same_extent(found, count))
form(drivers.require_shape)(lambda code, kind, found, wanted: [code.same_extent(*pair) for pair in zip(found, wanted)])
form(np.ndarray.copy)(lambda code, kind, a, order=NONE: code.mapped(lambda item: item, [a], kind, 0))


def filled(fill: int) -> Callable[..., Formula]:
    def make(code: Indexing, kind: Any, shape: Any, dtype: Any = None) -> Formula:
        return Formula(
            shape.shape if is_data(shape) else shape_from(code, shape), kind, lambda _: code.cast(Const(fill), kind)
        )

    return make


form(np.zeros, np.empty, np.zeros_like, np.empty_like)(filled(0))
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
    result = code.allocate(shape, kind, code.lasting)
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


@form(np.reshape, np.ravel)
def reshape(code: Indexing, kind: Any, a: Any, shape: Any = Const(-1)) -> Any:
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
    if not isinstance(a, Memory) or not code.is_contiguous(a):
        if a.reads and not code.is_settled:
            raise NotNative("a reshaped array may or may not be a view")
        a = code.copied(a, code.lasting)
    return replace(code.contiguous(tuple(given), kind, a.pointer), offset=a.offset, reads=a.reads)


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
        first = Const(start if a.kind == FLOAT else int(math.copysign(2**63 - 1024, start)))
        if a.kind == BOOL:
            raise NotNative("the extreme of a mask has no native form")
        return code.reduce(a, axes, lambda best, item: code.compute(prim, [best, item], a.kind), first)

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


@form(np.cumsum, np.ndarray.cumsum)
def cumsum(code: Indexing, kind: Any, a: Data, axis: Any = NONE) -> Data:
    a, along = (reshape(code, a.kind, a), 0) if is_none(axis) else (a, known(axis) % len(a.shape))
    a, result = code.ready(a, (Value(),) * len(a.shape)), code.allocate(a.shape, kind, code.lasting)

    def line(place: Index) -> None:
        def step(k: Operand, total: Operand) -> list[Operand]:
            index = (*place[:along], k, *place[along + 1 :])
            code.put(result, index, total := code.compute(operator.add, [total, code.element(a, index)], kind))
            return [total]

        code.count(0, a.shape[along], [code.cast(Const(0), kind)], step)

    code.nest((*a.shape[:along], Const(1), *a.shape[along + 1 :]), line)  # type: ignore[arg-type]
    return result


@form(primitives.has_nan)
def has_nan(code: Indexing, kind: Any, a: Any) -> Operand:
    return FORMS[np.any](
        code,
        BOOL,
        code.mapped(lambda item: code.test(operator.ne, item, item), [a], BOOL)
        if is_data(a)
        else code.test(operator.ne, a, a),
    )


def matrix_product(multiply: Any) -> Callable[..., Any]:
    def lower(code: Indexing, kind: Any, a: Data, b: Data) -> Any:
        left = a if len(a.shape) > 1 else code.rearranged(a, [None, 0])
        right = b if len(b.shape) > 1 else code.rearranged(b, [0, None])
        inner = code.same_extent(left.shape[-1], right.shape[-2])
        outer = [left.shape[-2], right.shape[-1]]
        if (
            len(left.shape) == len(right.shape) == 2
            and a.kind == b.kind == FLOAT
            and multiply is operator.mul
            and suits_blas([*outer, inner])
        ):
            return with_blas(code, left, right)
        n, m = len(left.shape), len(right.shape)
        # The summed axis goes last if it is contiguous in the matrix that is read most, so that inner loops vectorise.
        most = right if number(outer[1]) != 1 else left
        sums_last = (
            not isinstance(most, Memory)
            or number(most.strides[-2 if most is right else -1]) == 1
            or fixed_size((inner,)) <= MOST_SEPARATE
        )
        if sums_last:
            factors, axis = (
                [
                    code.rearranged(left, [*range(n - 1), None, n - 1]),
                    code.rearranged(right, [*range(m - 2), None, m - 1, m - 2]),
                ],
                -1,
            )
        elif most is right:
            factors, axis = (
                [code.rearranged(left, [*range(n), None]), code.rearranged(right, [*range(m - 2), None, m - 2, m - 1])],
                -2,
            )
        else:
            factors, axis = (
                [
                    code.rearranged(left, [*range(n - 2), None, n - 1, n - 2]),
                    code.rearranged(right, [*range(m - 2), m - 1, m - 2, None]),
                ],
                -2,
            )
        terms = code.mapped(lambda x, y: code.compute(multiply, [x, y], kind), factors, kind)
        ndim = len(terms.shape)
        order = [k for k in range(ndim) if k != ndim + axis]
        if not sums_last and most is not right:
            order[-2:] = order[:-3:-1]
        result = code.rearranged(code.total(terms, [ndim + axis]), order)
        return code.without_axes(result, [ndim - 3] * (len(a.shape) == 1) + [ndim - 2] * (len(b.shape) == 1))

    return lower


form(operator.matmul, np.matmul)(matrix_product(operator.mul))
form(primitives.scale_matmul)(matrix_product(primitives.scale))


def suits_blas(extents: list[Operand]) -> bool:
    return fixed_size(tuple(extents)) >= LEAST_FOR_BLAS and not any(
        number(extent) in range(MOST_SEPARATE + 1) for extent in extents
    )


def with_blas(code: Indexing, left: Data, right: Data) -> Memory:
    """BLAS stores by columns, so it is asked for the transpose, `right.T @ left.T`."""
    flips, strides, pointers = [], [], []
    for matrix in (right, left):
        is_flipped = isinstance(matrix, Memory) and code.is_contiguous(code.rearranged(matrix, [1, 0]))  # type: ignore[arg-type]
        matrix = (
            matrix if isinstance(matrix, Memory) and (is_flipped or code.is_contiguous(matrix)) else code.copied(matrix)
        )
        flips.append(ord("T" if is_flipped else "N"))
        strides.append(code.at_least(matrix.shape[not is_flipped], 1))
        pointers.append(code.start_of(matrix))
    result, sizes = code.allocate((left.shape[0], right.shape[1]), FLOAT, code.lasting), [right.shape[1], *left.shape]
    for size in sizes:
        code.check(code.test(operator.lt, size, 2**31))
    groups = [
        code.emit(intrinsics.make_tuple, *group, type=Tuple(()))
        for group in (flips, sizes, [*strides, code.at_least(sizes[0], 1)])
    ]
    code.add(support.gemm, [code.blas, *groups, *pointers, result.pointer])
    return result


def eliminated(code: Indexing, a: Data, b: Data | None) -> tuple[Any, Operand]:
    """The solution of `a @ x = b`, and the determinant."""
    if len(a.shape) != 2 or a.kind != FLOAT or b and len(b.shape) > 2:
        raise NotNative("stacks of matrices have no native form")
    n = code.same_extent(*a.shape)
    code.check(code.test(operator.le, n, MOST_ELIMINATED))
    work = code.copied(a)
    if b is not None:
        code.same_extent(n, b.shape[0])
    solution = code.fill(code.allocate(b.shape, FLOAT, code.lasting), b) if b else work
    determinant = code.emit(
        support.eliminate, work.pointer, solution.pointer, n, code.product(b.shape[1:]) if b else 0, type=FLOAT
    )
    if b is not None:
        code.check(code.test(operator.ne, determinant, 0.0))
    return solution, determinant


def is_two_by_two(a: Data) -> bool:
    return [number(extent) for extent in a.shape] == [2, 2] and a.kind == FLOAT


@form(np.linalg.det)
def det(code: Indexing, kind: Any, a: Data) -> Operand:
    if not is_two_by_two(a):
        return eliminated(code, a, None)[1]
    (p, q), (r, s) = code.separate(a, a.shape).items
    return code.compute(operator.sub, [code.compute(operator.mul, pair, FLOAT) for pair in ((p, s), (q, r))], FLOAT)


@form(np.linalg.inv)
def inv(code: Indexing, kind: Any, a: Data) -> Data:
    if not is_two_by_two(a):
        return eliminated(code, a, eye(code, FLOAT, a.shape[0]))[0]
    a = code.separate(a, a.shape)
    (p, q), (r, s), determinant = *a.items, det(code, kind, a)
    size = code.compute(abs, [determinant], FLOAT)
    code.check(code.both(code.test(operator.gt, size, 1e-280), code.test(operator.lt, size, 1e280)))
    adjugate = Numbers(
        a.shape,
        FLOAT,
        np.array([[s, code.compute(operator.neg, [q], FLOAT)], [code.compute(operator.neg, [r], FLOAT), p]]),
    )
    factor = code.compute(operator.truediv, [Const(1.0), determinant], FLOAT)
    return code.mapped(lambda item: code.compute(operator.mul, [item, factor], FLOAT), [adjugate], FLOAT)


form(np.linalg.solve)(lambda code, kind, a, b: eliminated(code, a, b)[0])
