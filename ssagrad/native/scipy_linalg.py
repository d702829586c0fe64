"""Definitions and forms for `scipy.linalg`. This is imported only once that has been."""

import operator
from typing import Any

import numpy as np

from ssagrad.ir.nodes import Const, Operand
from ssagrad.ir.types import FLOAT, INT
from ssagrad.native.arrays import Data, Formula, Index
from ssagrad.native.definitions import require
from ssagrad.native.forms import known
from ssagrad.native.indexing import Indexing
from ssagrad.native.linalg import call_lapack, order_of, solve_triangular
from ssagrad.native.tables import FORMS, defines, form
from ssagrad.rules.libraries.scipy_linalg import cholesky_factor, lu_of, packed_lu, row_order
from ssagrad.rules.scipy import solves

defines(solves.solution_of, solves.inverse_of, solves.banded_solution_of, lu_of)(lambda *args: args[-1])
defines(row_order)(row_order)


@defines(cholesky_factor)
def cholesky(a: Any, lower: bool, check_finite: bool) -> Any:
    require(not check_finite or np.isfinite(np.sum(a)))
    return np.linalg.cholesky(a) if lower else np.linalg.cholesky(a.mT).mT


def require_finite(code: Indexing, is_asked: Any, *arrays: Data) -> None:
    for each in arrays if known(is_asked) else ():
        code.check(code.compute(np.isfinite, [FORMS[np.sum](code, FLOAT, each)], None))


@form(packed_lu)
def lu_factor(code: Indexing, kind: Any, a: Data, check_finite: Any) -> tuple[Data, Data]:
    require_finite(code, check_finite, a)
    n, work = order_of(code, a), code.copied(code.transposed(a))
    words = code.fill(code.allocate((n,), INT), Const(0))
    call_lapack(code, "dgetrf", n, n, work.pointer, n, words.pointer)
    # LAPACK's integers may be 32 bits wide, and then lie two to a word.
    is_wide = code.test(operator.ne, code.element(words, (code.plus(n, -1),)), 0)

    def swap(index: Index) -> Operand:
        pair = code.element(words, (code.pure(operator.floordiv, index[0], 2, type=INT),))
        halves = (code.pure(prim, pair, 2**32, type=INT) for prim in (operator.floordiv, operator.mod))
        narrow = code.choose(code.test(operator.eq, code.pure(operator.mod, index[0], 2, type=INT), 1), *halves)
        return code.plus(code.choose(is_wide, code.element(words, index), narrow), -1)

    return code.transposed(work), code.copied(Formula((n,), INT, swap))


@form(solves.triangular_solve)
def triangular_solve(code: Indexing, kind: Any, a: Data, b: Data, lower: Any, unit: Any, check_finite: Any) -> Data:
    require_finite(code, check_finite, a, b)
    return solve_triangular(code, a, b, known(lower), known(unit))
