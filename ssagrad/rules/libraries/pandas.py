"""The few methods of a pandas column that are followed when it was made from active data. It then has no NaN."""

from typing import Any

import numpy as np
import pandas as pd

from ssagrad.rules.registry import constant, define
from ssagrad.runtime.tables import column_values

constant(pd.Series.index, pd.Series.shape, pd.Series.size, pd.Series.ndim, pd.Series.dtype, pd.Series.name)
define(pd.Series.values, pd.Series.to_numpy)(lambda self: column_values(self))
define(pd.Series.sum)(lambda self: np.sum(column_values(self)))
define(pd.Series.mean)(lambda self: np.mean(column_values(self)))
define(pd.Series.max)(lambda self: np.max(column_values(self)))
define(pd.Series.min)(lambda self: np.min(column_values(self)))
define(pd.Series.abs, pd.Series.__abs__)(lambda self: np.abs(self))
define(pd.Series.__neg__)(lambda self: np.negative(self))


@define(pd.Series.var)
def variance(self: Any, *, ddof: int = 1) -> Any:
    return np.var(column_values(self), ddof=ddof)


@define(pd.Series.std)
def deviation(self: Any, *, ddof: int = 1) -> Any:
    return np.std(column_values(self), ddof=ddof)
