"""Generated source: its names, constants, comments and size."""

import math
import runpy

import numpy as np
import pytest

import ssagrad
from ssagrad.codegen.module import Module, Namer


def test_names_are_legal_and_new():
    namer = Namer(["x"])
    names = [namer.new(hint) for hint in ("x", "x", "x_1", "for", "a b", "3", "")]
    assert names == ["x_1", "x_2", "x_1_1", "for_1", "a_b", "value", "value_1"]


@pytest.mark.parametrize(
    "value", [-0.0, -math.inf, math.nan, 1 - 2j, np.float32(0.1), (1,), slice(None, -1), "'\n\"", np.linalg.solve]
)
def test_constant_reads_back(value):
    module = Module()
    module.add(f"constant = {module.spell(value)}")
    assert repr(module.load("constants")["constant"]) == repr(value)


def test_comment_stays_a_comment():
    module = Module()
    module.add("x = 1", note="first\nx = 2\rx = 3")
    assert module.load("comments")["x"] == 1


def test_chain_that_uses_each_value_twice_gives_linear_code(tmp_path):
    def exported_size(statements):
        path = tmp_path / f"chain_{statements}.py"
        path.write_text("def chain(x):\n" + "    x = x - x * 0.001\n" * statements + "    return x\n")
        text, namespace = ssagrad.export(runpy.run_path(str(path))["chain"], (0.5,)), {}
        exec(text, namespace)
        assert namespace["grad_chain"](0.5) == pytest.approx(0.999**statements)
        return len(text)

    none, some, many = map(exported_size, (0, 100, 1000))
    assert many - none < 12 * (some - none)
