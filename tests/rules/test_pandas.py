import contextlib

import numpy as np
import pytest

import ssagrad
from tests.oracle import check
from tests.rules.table import case, normal, rule_test

pd = pytest.importorskip("pandas")

COLUMNS = {"x": [1.0, 2, 3, 5], "y": [2.0, 1, 4, 3], "n": [1, 2, 3, 0], "group": list("abab"), "gap": [1, np.nan, 2, 3]}
df = pd.DataFrame(COLUMNS, index=[3, 2, 1, 0])

test_rule = rule_test(
    [
        case("columns", lambda p: np.sum((p * df["x"] - df.y) ** 2), 0.5),
        case("on-the-left", lambda p: ((df.y - df.n * p) ** 2).mean(), 0.5),
        case("ufunc", lambda p: np.exp(-p * df.x).sum(), 0.5),
        case("values", lambda w: df[["x", "y"]].values @ w + w[0] * df.x.to_numpy(), normal(2)),
        case("product", lambda w: np.sum(df[["x", "y"]] @ w), normal(2)),
        case("where", lambda p: np.sum(np.where(df.group == "a", p, 1.0) * df.x), 0.5),
        case("index", lambda w: np.sum(w[df.n] * w) + np.sum(w[df.x > 1]), normal(4)),
        case("rows", lambda p: sum(p * row.x for row in df.itertuples()) + sum(p * y for y in df.y), 0.5),
        case("groups", lambda p: sum(np.sum(p * part.x) ** 2 for _, part in df.groupby("group")), 0.5),
    ]
)


def test_pandas_own_methods_are_refused_on_active_data():
    with pytest.raises(ssagrad.UnsupportedError, match="test_pandas.py"):
        ssagrad.grad(lambda p: df.assign(z=p * df.x)["z"].sum())(0.5)


UNLIKE_ARRAYS = {
    "missing-values": lambda p: np.sum(p * df.gap),
    "ddof": lambda p: (p * df.x).std(),
    "alignment": lambda p: np.sum((p * df.x - df.y.sort_index()) ** 2),
    "label": lambda p: (p * df.x)[0],
    "by-column": lambda p: np.sum((p * df[["x", "y"]]).sum() ** 2),
}


@pytest.mark.parametrize("name", UNLIKE_ARRAYS)
def test_pandas_conventions_are_kept_or_refused(name):
    with contextlib.suppress(ssagrad.UnsupportedError):
        check(UNLIKE_ARRAYS[name], 0.5)
