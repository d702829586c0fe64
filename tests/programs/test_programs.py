"""Every program in every mode. The slow modes take a seeded sample, or all with SSAGRAD_THOROUGH=1."""

import os
import random
import runpy
import sys

import pytest

import ssagrad
from tests.programs import runner

SMALL, MODELS = runner.load_cases("language", "hazards"), runner.load_cases("models")
REFUSED = {"airfoil_panels.design_cost"}  # a spline through active data
for model in MODELS:
    model.may_refuse = model.name in REFUSED
SMOOTH = [case for case in SMALL if case.is_smooth]
EXPORTABLE = [case for case in SMALL if not (case.raises or case.may_refuse)]


def sample(cases, count):
    return cases if os.environ.get("SSAGRAD_THOROUGH") == "1" else random.Random(count).sample(cases, count)


def each(cases):
    return pytest.mark.parametrize("case", cases, ids=lambda case: case.name)


@each(SMALL + MODELS)
def test_python(case):
    runner.check_reverse(case, "python")


@each(sample(SMALL, 8) + sample(MODELS, 1))
def test_native(case):
    runner.check_reverse(case, "native")


@each(SMALL + sample(MODELS, 2))
def test_erased_types(case, erased_types):
    runner.check_reverse(case, "python")


@each(SMOOTH + sample(MODELS, 3))
def test_forward(case):
    runner.check_forward(case, "python")


@each(sample(SMOOTH, 20) + sample(MODELS, 0))
def test_second_order(case):
    runner.check_second_order(case, "python")


@each(sample(EXPORTABLE, 30) + sample([model for model in MODELS if not model.may_refuse], 1))
def test_exported_module_needs_no_ssagrad(case, tmp_path, monkeypatch):
    path = tmp_path / "exported.py"
    path.write_text(ssagrad.export(case.fn, case.args(), case.kwargs, wrt=case.wrt), encoding="utf-8")
    for name in [name for name in sys.modules if name.partition(".")[0] == "ssagrad"]:
        monkeypatch.setitem(sys.modules, name, None)
    runner.check_gradient(case, runpy.run_path(str(path))[f"value_and_grad_{case.fn.__name__}"])
