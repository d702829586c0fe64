"""The loop forms of matrix products and factorisations. Large ones go to BLAS and LAPACK, which store by columns."""

import operator
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import number
from ssagrad.ir.nodes import Const, Operand
from ssagrad.ir.types import BOOL, FLOAT, INT
from ssagrad.native import support
from ssagrad.native.arrays import MOST_SEPARATE, Data, Formula, Memory, Numbers, Shape, fixed_size
from ssagrad.native.forms import eye, known
from ssagrad.native.indexing import Indexing
from ssagrad.native.parts import parts_of
from ssagrad.native.scalars import NotNative
from ssagrad.native.tables import FORMS, form
from ssagrad.optimize.simplify import operand_key
from ssagrad.rules.numpy.contractions import contract, scale_contract
from ssagrad.rules.numpy.diagonals import diagonal_view
from ssagrad.rules.numpy.factorisations import solve_upper
from ssagrad.rules.numpy.matrices import diagonal_mask, triangle_mask
from ssagrad.runtime import primitives
from ssagrad.runtime.workspace import ROUTINES

LEAST_FOR_BLAS = 4096  # multiplications in a matrix product
MOST_FOR_ONE_THREAD, NARROW = 8192, 256  # elements of a matrix, and of its rows


def matrix_product(multiply: Any) -> Callable[..., Any]:
    def lower(code: Indexing, kind: Any, a: Data, b: Data) -> Any:
        if kind == BOOL:
            raise NotNative("a product of masks has no native form")
        left = a if len(a.shape) > 1 else code.rearranged(a, [None, 0])
        right = b if len(b.shape) > 1 else code.rearranged(b, [0, None])
        inner = code.same_extent(left.shape[-1], right.shape[-2])
        outer = [left.shape[-2], right.shape[-1]]
        if len(left.shape) == len(right.shape) == 2 and a.kind == b.kind == FLOAT and multiply is operator.mul:
            if suits_blas([*outer, inner]):
                return with_blas(code, left, right)
            is_column = number(outer[1]) == 1
            matrix, other = (left, right) if is_column else (code.transposed(right), code.transposed(left))
            if number(other.shape[1]) == 1 and is_large_matrix(code, matrix):
                vector = times_vector(code, matrix, code.rearranged(other, [0]))
                is_flat = len((b if is_column else a).shape) == 1
                return vector if is_flat else code.rearranged(vector, [0, None] if is_column else [None, 0])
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


def contraction(multiply: Any) -> Callable[..., Any]:
    def lower(code: Indexing, kind: Any, a: Any, b: Any, *subscripts: Any) -> Any:
        left, right, output = known(subscripts)
        summed, batched = set(left) - set(output), set(left) & set(right) & set(output)
        if summed and set(left) - set(right) and set(right) - set(left) and not batched:
            if len(left) != 2 or len(right) != 2:
                raise NotNative("a product of tensors is left to BLAS")
            (first, rows), (second, columns) = sorted([(a, left), (b, right)], key=lambda pair: output[1] in pair[1])
            first = code.rearranged(first, [0, 1] if rows[0] == output[0] else [1, 0])
            second = code.rearranged(second, [0, 1] if columns[1] == output[1] else [1, 0])
            return matrix_product(multiply)(code, kind, first, second)
        if kind == BOOL:
            raise NotNative("a contraction of masks has no native form")
        labels = list(dict.fromkeys(left + right if len(left) >= len(right) else right + left))  # as memory lies
        factors = [
            code.rearranged(each, [own.index(label) if label in own else None for label in labels]) if own else each
            for each, own in ((a, left), (b, right))
        ]
        terms = code.mapped(lambda *pair: code.compute(multiply, pair, kind), factors, kind)
        axes = [k for k, label in enumerate(labels) if label not in output]
        result = code.rearranged(code.total(terms, axes) if axes else terms, [labels.index(label) for label in output])
        return code.mapped(lambda item: item, [result], kind, 0)

    return lower


form(contract)(contraction(operator.mul))
form(scale_contract)(contraction(primitives.scale))


def suits_blas(extents: list[Operand]) -> bool:
    return fixed_size(tuple(extents)) >= LEAST_FOR_BLAS and not any(
        number(extent) in range(MOST_SEPARATE + 1) for extent in extents
    )


def call_fortran(code: Indexing, name: str, *args: Any) -> Operand:
    """Call a routine, and give the last integer argument as it is afterwards. Letters stand for themselves."""
    for arg in args:
        if getattr(arg, "type", None) == INT:
            code.check(code.test(operator.lt, arg, 2**31))
    return code.call_routine(ROUTINES.index(name), *(ord(arg) if isinstance(arg, str) else arg for arg in args))


def call_lapack(code: Indexing, name: str, *args: Any) -> None:
    code.check(code.test(operator.eq, call_fortran(code, name, *args, 0), 0))


def in_some_order(code: Indexing, matrix: Data) -> tuple[Memory, bool]:
    """The matrix without gaps, and whether it lies by columns."""
    is_flipped = isinstance(matrix, Memory) and code.is_contiguous(code.transposed(matrix))
    return code.stored(matrix) if is_flipped or code.is_contiguous(matrix) else code.copied(matrix), is_flipped


def is_large_matrix(code: Indexing, a: Data) -> bool:
    is_whole = code.is_contiguous(a) or isinstance(a, Memory) and code.is_contiguous(code.transposed(a))
    return is_whole and getattr(a, "pointer") in code.large and len(a.shape) == 2 and suits_blas(list(a.shape))


def times_vector(code: Indexing, matrix: Data, vector: Data) -> Memory:
    stored, is_flipped = in_some_order(code, matrix)
    width, count = matrix.shape if is_flipped else matrix.shape[::-1]  # of the rows as they lie in memory
    x = code.stored(vector) if code.is_contiguous(vector) else code.copied(vector)
    result = code.fill(code.result(matrix.shape[:1], FLOAT), Const(0.0))

    def add_rows(first: Operand, rows: Operand) -> None:
        a = code.start_of(replace(stored, offset=code.plus(stored.offset, code.times(first, width))))
        factors = code.start_of(replace(x, offset=code.plus(x.offset, first)))
        arrays = a, code.at_least(width, 1), factors, 1, 1.0, result.pointer, 1
        call_fortran(code, "dgemv", "N" if is_flipped else "T", width, rows, 1.0, *arrays)

    if not is_flipped:
        add_rows(Const(0), count)
        return result
    # Threads that add into one short result hold each other up, so narrow rows go in blocks too small for them.
    few = code.pure(operator.floordiv, MOST_FOR_ONE_THREAD, code.at_least(width, 1), type=INT)
    step = code.choose(code.test(operator.lt, width, NARROW), few, code.at_least(count, 1))

    def add_block(block: Operand) -> list[Operand]:
        rest = code.minus(count, first := code.times(block, step))
        add_rows(first, code.choose(code.test(operator.lt, rest, step), rest, step))
        return []

    code.count(0, code.pure(operator.floordiv, code.plus(count, code.plus(step, -1)), step, type=INT), [], add_block)
    return result


def with_blas(code: Indexing, left: Data, right: Data) -> Memory:
    """BLAS is asked for the transpose, `right.T @ left.T`."""
    flips, matrices = [], []
    for given in (right, left):
        matrix, is_flipped = in_some_order(code, given)
        flips.append("T" if is_flipped else "N")
        matrices += [code.start_of(matrix), code.at_least(matrix.shape[not is_flipped], 1)]
    result, columns = code.result((left.shape[0], right.shape[1]), FLOAT), right.shape[1]
    call_fortran(
        code, "dgemm", *flips, columns, *left.shape, 1.0, *matrices, 0.0, result.pointer, code.at_least(columns, 1)
    )
    return result


def order_of(code: Indexing, a: Data) -> Operand:
    if len(a.shape) != 2 or a.kind != FLOAT:
        raise NotNative("stacks of matrices have no native form")
    code.check(code.test(operator.ge, n := code.same_extent(*a.shape), 1))
    return n


def factorised(code: Indexing, a: Data) -> tuple[Memory, Memory, bool]:
    """LU factors, pivots, and whether they are those of `a` by columns. A matrix that stays the same has them once."""

    def factors(matrix: Data) -> tuple[Memory, Memory]:
        n = order_of(code, matrix)
        work, pivots = code.copied(matrix), code.allocate((n,), FLOAT)
        call_lapack(code, "dgetrf", n, n, work.pointer, n, pivots.pointer)
        return work, pivots

    if not isinstance(a, Memory) or a.reads:
        return *factors(a), False
    is_flipped = number(a.strides[0]) == 1
    matrix = code.transposed(a) if is_flipped else a
    parts = parts_of(matrix)
    return *code.once((factorised, *map(operand_key, parts)), parts, lambda: factors(matrix)), is_flipped


@form(np.linalg.solve)
def solve(code: Indexing, kind: Any, a: Data, b: Data) -> Data:
    n = code.same_extent(order_of(code, a), b.shape[0])
    if len(b.shape) > 2:
        raise NotNative("stacks of matrices have no native form")
    if isinstance(n, Const):
        work, x = code.copied(a), code.fill(code.result(b.shape, FLOAT), b)
        determinant = code.emit(support.eliminate, work.pointer, x.pointer, n, code.product(b.shape[1:]), type=FLOAT)
        code.check(code.test(operator.ne, determinant, 0.0))
        return x
    work, pivots, is_flipped = factorised(code, a)
    x, columns = (
        code.fill(code.allocate(b.shape[::-1], FLOAT, code.lasting), code.transposed(b)),
        code.product(b.shape[1:]),
    )
    call_lapack(code, "dgetrs", "N" if is_flipped else "T", n, columns, work.pointer, n, pivots.pointer, x.pointer, n)
    return x if len(b.shape) == 1 else code.fill(code.result(b.shape, FLOAT), code.transposed(x))


@form(np.linalg.cholesky)
def cholesky(code: Indexing, kind: Any, a: Data) -> Memory:
    n, is_lower = order_of(code, a), triangle(code, BOOL, a.shape, Const(True))
    lower_part = code.mapped(lambda keep, item: code.choose(keep, item, 0.0), [is_lower, a], FLOAT)
    result = code.fill(code.result(a.shape, FLOAT), lower_part)
    call_lapack(code, "dpotrf", "U", n, result.pointer, n)
    return result


def solve_triangular(code: Indexing, a: Data, b: Data, is_lower: bool, is_unit: bool) -> Memory:
    """BLAS is asked for the transpose, `b.T @ inv(a.T)`."""
    if len(b.shape) > 2:
        raise NotNative("stacks of matrices have no native form")
    n, columns = code.same_extent(order_of(code, a), b.shape[0]), code.product(b.shape[1:])
    matrix, is_flipped = in_some_order(code, a)
    if not is_unit:
        code.check(FORMS[np.all](code, BOOL, diagonal(code, FLOAT, matrix, Const(0), Const(0), Const(1))))
    x = code.fill(code.result(b.shape, FLOAT), b)
    options = "R", "U" if is_lower != is_flipped else "L", "T" if is_flipped else "N", "U" if is_unit else "N"
    call_fortran(
        code, "dtrsm", *options, columns, n, 1.0, code.start_of(matrix), n, x.pointer, code.at_least(columns, 1)
    )
    return x


form(solve_upper)(lambda code, kind, a, b: solve_triangular(code, a, b, False, False))


@form(triangle_mask)
def triangle(code: Indexing, kind: Any, shape: Shape, lower: Any, strict: Any = Const(False)) -> Formula:
    relation = [[operator.le, operator.lt], [operator.ge, operator.gt]][bool(known(lower))][bool(known(strict))]
    return Formula(shape[-2:], BOOL, lambda index: code.test(relation, *index), cost=1)


form(diagonal_mask)(lambda code, kind, shape: eye(code, BOOL, *shape[-2:]))


@form(diagonal_view)
def diagonal(code: Indexing, kind: Any, a: Data, offset: Any, axis1: Any, axis2: Any) -> Memory:
    if len(a.shape) != 2:
        raise NotNative("only the diagonals of a matrix have a native form")
    a, above = code.stored(a), known(offset) * (-1 if known(axis1) % 2 else 1)
    skipped = max(-above, 0), max(above, 0)
    lengths = [
        code.at_least(code.plus(extent, -count), 0) if count else extent for extent, count in zip(a.shape, skipped)
    ]
    start = code.plus(a.offset, code.plus(*map(code.times, a.strides, map(Const, skipped))))
    length = code.choose(code.test(operator.le, *lengths), *lengths)
    return replace(a, shape=(length,), offset=start, strides=(code.plus(*a.strides),))


def is_two_by_two(a: Data) -> bool:
    return [number(extent) for extent in a.shape] == [2, 2] and a.kind == FLOAT


@form(np.linalg.det)
def det(code: Indexing, kind: Any, a: Data) -> Operand:
    if not is_two_by_two(a):
        if not isinstance(n := order_of(code, a), Const):
            raise NotNative("LAPACK is faster for a determinant of unknown order")
        work = code.copied(a)
        return code.emit(support.eliminate, work.pointer, work.pointer, n, 0, type=FLOAT)
    (p, q), (r, s) = code.separate(a, a.shape).items
    return code.compute(operator.sub, [code.compute(operator.mul, pair, FLOAT) for pair in ((p, s), (q, r))], FLOAT)


@form(np.linalg.slogdet)
def slogdet(code: Indexing, kind: Any, a: Data) -> tuple[Operand, Operand]:
    size = code.compute(abs, [determinant := det(code, FLOAT, a)], FLOAT)
    require_moderate(code, size)
    return code.compute(np.sign, [determinant], FLOAT), code.compute(np.log, [size], FLOAT)


def require_moderate(code: Indexing, size: Operand) -> None:
    code.check(code.both(code.test(operator.gt, size, 1e-280), code.test(operator.lt, size, 1e280)))


@form(np.linalg.inv)
def inv(code: Indexing, kind: Any, a: Data) -> Data:
    if not is_two_by_two(a):
        return solve(code, kind, a, eye(code, FLOAT, a.shape[0]))
    a = code.separate(a, a.shape)
    (p, q), (r, s), determinant = *a.items, det(code, kind, a)
    require_moderate(code, code.compute(abs, [determinant], FLOAT))
    adjugate = Numbers(
        a.shape,
        FLOAT,
        np.array([[s, code.compute(operator.neg, [q], FLOAT)], [code.compute(operator.neg, [r], FLOAT), p]]),
    )
    factor = code.compute(operator.truediv, [Const(1.0), determinant], FLOAT)
    return code.mapped(lambda item: code.compute(operator.mul, [item, factor], FLOAT), [adjugate], FLOAT)
