"""The command line, run as a user runs it."""

import os
import pathlib
import runpy
import subprocess
import sys

import numpy as np
import pytest

import ssagrad

MODEL = """\
import numpy as np
import ssagrad
from scipy import special
from sibling import cube

print("loading")

@ssagrad.differentiate(wrt="w")
def loss(scale, w):
    return scale * np.sum(cube(w))

def energy(x):
    return np.sum(cube(x))

def rough(x):
    return special.struve(0, x) + special.modstruve(0, x)

def wrong(x):
    return x * ssagrad.stop_gradient(x)
"""


@pytest.fixture
def folder(tmp_path):
    home = tmp_path / "my models"
    home.mkdir()
    (home / "model.py").write_text(MODEL)
    (home / "sibling.py").write_text("def cube(x):\n    return x**3\n")
    return home


def run(where, *words):
    environment = {**os.environ, "PYTHONPATH": str(pathlib.Path(ssagrad.__file__).parent.parent)}
    command = [sys.executable, "-m", "ssagrad", *words]
    done = subprocess.run(command, cwd=where, env=environment, capture_output=True, text=True)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def test_compile_follows_the_decorator_and_check_notices_an_edit(folder):
    words = "compile", "my models/model.py", "--args", "2.0, np.ones(2)"
    assert "does not exist" in run(folder.parent, *words, "--check").stderr
    assert run(folder.parent, *words).returncode == 0
    assert runpy.run_path(folder / "model_grad.py")["grad_loss"](2.0, np.ones(3)).tolist() == [6, 6, 6]
    assert run(folder.parent, *words, "--check").returncode == 0
    (folder / "sibling.py").write_text("def cube(x):\n    return x**4\n")
    assert "out of date" in run(folder.parent, *words, "--check").stderr
    assert run(folder.parent, *words).returncode == 0
    assert sorted(os.listdir(folder)) == ["model.py", "model_grad.py", "sibling.py"]


def test_every_kind_of_derivative_from_a_module_name(folder):
    done = run(folder, "compile", "model:energy", "--args", "np.ones(2)", "--derive", "grad,jvp,jacobian,hessian,hvp")
    assert done.returncode == 0, done.stderr
    made, x = runpy.run_path(folder / "model_grad.py"), np.array([1.0, 2.0])
    assert made["grad_energy"](x).tolist() == made["jacobian_energy"](x).tolist() == [3, 12]
    assert made["jvp_energy"]((x,), (x,)) == (9, 27)
    assert made["hessian_energy"](x).tolist() == [[6, 0], [0, 12]]
    assert made["hvp_energy"](x, x).tolist() == [6, 24]


def test_only_force_replaces_other_files_and_nothing_replaces_the_input(folder):
    (folder / "notes.py").write_text("mine")
    assert "--force" in run(folder, "compile", "model.py", "-o", "notes.py").stderr
    assert "is the input" in run(folder, "compile", "model.py", "-o", "./model.py", "--force").stderr
    assert [(folder / name).read_text() for name in ("notes.py", "model.py")] == ["mine", MODEL]
    assert run(folder, "compile", "model.py", "-o", "notes.py", "--force").returncode == 0


def test_a_refusal_lists_every_call_without_a_rule(folder):
    done = run(folder, "compile", "model.py:rough", "--args", "1.0")
    assert done.returncode == 1 and "model.py:16: `struve`" in done.stderr and "model.py:16: `modstruve`" in done.stderr
    assert not (folder / "model_grad.py").exists()


@pytest.mark.parametrize(
    "words, message",
    [
        (["compile", "model.py:absent"], "It defines loss, energy"),
        (["compile", "sibling.py"], "no @differentiate function"),
        (["compile", "model.py", "--wrt", "z"], "not a parameter of loss(scale, w)"),
        (["compile", "model.py", "--args", "1.0"], "does not fit loss(scale, w)"),
        (["compile", "model.py", "-o", "absent/out.py"], "cannot write"),
        (["check", "model.py", "--args", "1.0, np.ones("], "--args"),
        (["check", "model.py:wrong", "--args", "2.0"], "ssagrad gives 2, differences give 4"),
    ],
)
def test_errors_are_short(folder, words, message):
    done = run(folder, *words)
    assert done.returncode == 1 and message in done.stderr and len(done.stderr.splitlines()) < 5


def test_a_piped_dump_is_plain_and_holds_nothing_else(folder):
    assert run(folder, "inspect", "model.py:energy", "--stage", "formula").stdout == "denergy/dx = 3*x**2\n"


def test_a_page_can_be_written_again(folder):
    for _ in range(2):
        assert run(folder, "inspect", "model.py:energy", "-o", "page.html").returncode == 0
    assert "def" in (folder / "page.html").read_text()


def test_a_file_from_windows_in_a_package(folder):
    package = folder / "physics"
    package.mkdir()
    (package / "__init__.py").write_text("SCALE = 3.0\n")
    source = "from . import SCALE\r\ndef größe(x):\r\n\treturn SCALE * x\r\n"
    (package / "spring.py").write_bytes(source.encode("utf-8-sig"))
    assert "agrees" in run(folder.parent, "check", "my models/physics/spring.py:größe", "--args", "1.0").stdout
