"""Real code, written with no thought of ssagrad, goes through the front end and the code generator."""

from collections import Counter

import pytest

from tests.fuzz.front_end import crashes

MODULES = [
    "contextlib",
    "dataclasses",
    "statistics",
    "asyncio.tasks",
    "numpy.lib._shape_base_impl",
    "scipy.optimize._root",
]


@pytest.mark.parametrize("name", MODULES)
def test_each_function_compiles_or_is_declined(name):
    tally = Counter()
    reports = list(crashes(name, tally))
    assert not reports, "\n".join(reports)
    assert tally["compiled"] > tally["declined"]
