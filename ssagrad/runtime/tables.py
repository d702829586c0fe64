"""pandas columns and frames. As constants they are arrays; a column made from active data has an array for a shadow."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ssagrad.runtime.opaque import Taint
from ssagrad.runtime.sweep import Pair, Poison, Sweep


def is_table(value: Any) -> bool:
    return str(type(value).__module__).startswith("pandas") and hasattr(value, "to_numpy")


def column_values(column: Any) -> np.ndarray:
    return column.to_numpy()


def column_values_twin(sweep: Sweep, column: Any, shadow: Any) -> Pair:
    values, shadow = column_values(column), sweep.find(column, shadow)
    return values, Taint(sweep, shadow).shadow(values) if type(shadow) is Poison else shadow


def agrees(result: Any, by_numpy: Any, args: Sequence[Any]) -> bool:
    """Whether pandas did just what NumPy does, with no labels to align and no missing values to skip."""
    tables = [value for value in (*args, result) if is_table(value)]
    is_aligned = all(table.index.equals(tables[0].index) for table in tables if hasattr(table, "index"))
    is_frame = is_table(result) and result.ndim > 1
    if is_frame or not is_aligned:
        return False
    return np.shape(result) == np.shape(by_numpy) and bool(np.allclose(result, by_numpy))


def with_labels(values: Any, labelled: Any) -> Any:
    """`labelled`, which holds `values`."""
    return labelled


def with_labels_twin(sweep: Sweep, values: Any, shadow: Any, labelled: Any, _: Any) -> Pair:
    return with_labels(values, labelled), shadow
