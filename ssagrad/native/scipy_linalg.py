"""Definitions and forms for `scipy.linalg`. This is imported only once that has been."""

from typing import Any

import numpy as np

from ssagrad.native.arrays import Data
from ssagrad.native.definitions import require
from ssagrad.native.forms import known
from ssagrad.native.indexing import Indexing
from ssagrad.native.linalg import solve_triangular
from ssagrad.native.tables import FORMS, defines, form
from ssagrad.rules.libraries.scipy_linalg import cholesky_factor
from ssagrad.rules.scipy import solves

defines(solves.solution_of, solves.inverse_of, solves.banded_solution_of)(lambda *args: args[-1])


@defines(cholesky_factor)
def cholesky(a: Any, lower: bool, check_finite: bool) -> Any:
    require(not check_finite or np.isfinite(np.sum(a)))
    return np.linalg.cholesky(a) if lower else np.linalg.cholesky(a.mT).mT


@form(solves.triangular_solve)
def triangular_solve(code: Indexing, kind: Any, a: Data, b: Data, lower: Any, unit: Any, check_finite: Any) -> Data:
    for each in (a, b) if known(check_finite) else ():
        code.check(code.compute(np.isfinite, [FORMS[np.sum](code, kind, each)], None))
    return solve_triangular(code, a, b, known(lower), known(unit))
