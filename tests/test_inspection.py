"""What each stage of `inspect` shows."""

import ast
import importlib
import math
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from scipy import special

import ssagrad
from ssagrad.inspection.page import page
from ssagrad.inspection.stages import STAGES
from ssagrad.inspection.subject import Subject

LOG = []


def power(x, n):
    r = 1.0
    for _ in range(n):
        r = r * x
    return r


def without_rules(x):
    total = 0.0
    for item in x:
        total += math.sin(total + item)
    first = special.struve(0, total)
    return special.modstruve(0, first)


def line(function, offset):
    return f"test_inspection.py:{function.__code__.co_firstlineno + offset}"


def test_typed_stars_only_what_is_active():
    assert "fn power(%x*: float, %n: int)" in ssagrad.inspect(power, stage="typed")
    decorated = ssagrad.differentiate(wrt="b")(lambda a, b: a * b)
    assert "(%a: float, %b*: float)" in ssagrad.inspect(decorated, stage="typed")


def test_the_pullback_names_forward_values_and_optimising_tapes_them():
    adjoint = ssagrad.inspect(power, (1.5, 3), stage="adjoint")
    assert all("%r.1" in half for half in adjoint.split("fn power_pullback")) and "push" not in adjoint
    assert "push %tape" in ssagrad.inspect(power, (1.5, 3), stage="optimized")


def test_generated_source_is_the_derivative():
    scope = {}
    exec(ssagrad.inspect(power, (1.5, 3), stage="python"), scope)
    assert scope["value_and_grad_power"](2.0, 3) == (8.0, 12.0)
    assert "numba.njit" in ast.unparse(ast.parse(ssagrad.inspect(power, (1.5, 3), stage="native")))


@pytest.mark.parametrize("stage", [stage for stage in STAGES if stage != "formula"])
def test_looking_has_no_effects(stage, capsys):
    def busy(x):
        print("running")
        x[0] = np.random.rand()
        return np.sum(x * x)

    def logging(x):
        LOG.append(special.struve(0, x[0]))
        return busy(x)

    x, state = np.ones(3), np.random.get_state()[1:3]
    assert "busy" in ssagrad.inspect(busy, (x,), stage=stage)
    assert "logging" in ssagrad.inspect(logging, None if stage == "report" else (x,), stage=stage)
    assert x.tolist() == [1, 1, 1] and not LOG and not capsys.readouterr().out
    np.testing.assert_equal(np.random.get_state()[1:3], state)


def test_untyped_code_says_why_and_shows_its_twin():
    text = ssagrad.inspect(without_rules, (np.ones(3),), stage="adjoint")
    assert line(without_rules, 4) in text and "fn without_rules_twin" in text


@pytest.mark.parametrize(
    "function, args, expected",
    [
        (lambda x: x + x * x, (1.0,), "dlambda/dx = 1 + 2*x\n"),
        (lambda x: 2 * x + 3, (1.0,), "dlambda/dx = 2\n"),
        (lambda x: 3.0, (1.0,), "dlambda/dx = 0\n"),
        (lambda x: x[0] * x[1], (np.ones(2),), "dlambda/dx[0] = x[1]\ndlambda/dx[1] = x[0]\n"),
        (lambda x: np.sin(x), (np.ones(2),), "d_x = d_result*cos(x)\n"),
        (ssagrad.grad(ssagrad.grad(lambda x: x**3)), (1.0,), "dgrad_lambda/dx = 6*x\n"),
    ],
)
def test_simple_formulas(function, args, expected):
    assert ssagrad.inspect(function, args, stage="formula") == expected


def evaluate(formula, **values):
    scope = {**vars(np), **values}
    exec(formula.replace("/dx =", "_dx =").replace("/dy =", "_dy ="), scope)
    return scope


@pytest.mark.parametrize(
    "f",
    [
        lambda x, y: math.sin(x * y) / (1 + math.sin(x * y) ** 2) - math.exp(-x) / y + math.sqrt(x),
        lambda x, y: x**y - (x - y) ** -2 / (3 * y) - (-x) ** 3,
        lambda x, y: -(x / (y / (x - 2 * (y - x)))) + np.tanh(x * x) ** 1.5 * np.log(y),
    ],
)
def test_a_formula_evaluates_to_the_gradient(f):
    found = evaluate(ssagrad.inspect(f, wrt=(0, 1), stage="formula"), x=0.7, y=1.9)
    assert (found["dlambda_dx"], found["dlambda_dy"]) == pytest.approx(ssagrad.gradient(f, 0.7, 1.9))


def test_a_formula_is_linear_in_size(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    sizes = []
    for count in (30, 300):
        steps = "    x = sin(x) * cos(x) + x\n" * count
        (tmp_path / f"chain{count}.py").write_text(f"from math import sin, cos\ndef f(x):\n{steps}    return x\n")
        importlib.invalidate_caches()
        sizes.append(len(ssagrad.inspect(importlib.import_module(f"chain{count}").f, (0.3,), stage="formula")))
    assert sizes[1] < 14 * sizes[0]


def test_a_formula_refuses_a_loop_at_its_line():
    with pytest.raises(ssagrad.UnsupportedError, match=line(power, 2)):
        ssagrad.inspect(power, stage="formula")


def test_the_report_tells_how_each_loop_runs():
    expected = f"{line(power, 2)}  for _ in range(n):\n    loop: native\n    tape, for each trip: r: float\n"
    assert expected in ssagrad.inspect(power, (1.5, 3), stage="report")
    assert "loop: Python, not native" in ssagrad.inspect(power, (np.float32(1.5), 3), stage="report")
    assert "for item in x:\n    loop: native" in ssagrad.inspect(without_rules, (np.ones(30),), stage="report")


@pytest.mark.parametrize("args", [None, (np.ones(3),)])
def test_the_report_lists_every_call_without_a_rule(args):
    text = ssagrad.inspect(without_rules, args, stage="report")
    assert f"{line(without_rules, 4)}: `struve`" in text and f"{line(without_rules, 5)}: `modstruve`" in text


def with_markup(x):
    print('</div><script>"\\ &lt; \n', x)
    return x * x


@pytest.mark.skipif(not shutil.which("dot"), reason="needs Graphviz")
def test_the_graph_is_drawn_and_text_stays_text():
    picture = ssagrad.inspect(with_markup, stage="graph")._repr_mimebundle_()["image/svg+xml"]
    assert repr('</div><script>"\\ &lt; \n') in "".join(ElementTree.fromstring(picture).itertext())


def test_the_page_links_its_panes_and_text_stays_text():
    text = page(Subject(with_markup, None, None))
    assert text.count("<script>") == 1 and "http" not in text
    assert all('data-from="2"' in pane for pane in text.split("<section>")[1:]) and text.count("<section>") == 4


def test_notebooks_get_rich_forms():
    assert r"\frac{\partial" in ssagrad.inspect(lambda x: x * x, stage="formula")._repr_mimebundle_()["text/latex"]
    assert "<span" in ssagrad.inspect(power)._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"stage": "parsed"}, "stage must be one of"),
        ({"args": np.ones(2)}, "tuple of example arguments"),
        ({"args": (1.0,), "stage": "typed"}, "do not fit power"),
        ({"wrt": "z", "stage": "python"}, "not a parameter"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        ssagrad.inspect(power, **options)
