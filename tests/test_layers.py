"""Packages import one way: each uses only those below it."""

import ast
from pathlib import Path

import pytest

import ssagrad

ROOT = Path(ssagrad.__file__).parent
LAYERS = [  # from the bottom
    "runtime",
    "ir",
    "rules",
    "frontend",
    "codegen",
    "analysis",
    "optimize",
    "autodiff",
    "specialize",
    "pipeline",
    "native",
    "kernels",
    "recomputation",
    "checkpointing",
    "program",
    "derived",
    "api",
    "checking",
    "exporting",
    "inspection",
    "neighbours",
    "cli",
    "__init__",
    "__main__",
]
# Other files import the native backend inside a function, so that it is loaded only when it is used.
# This one is itself loaded on demand.
IMPORTS_NATIVE_AT_ONCE = {"neighbours/for_numba.py"}


def layer_of(path):
    return path.relative_to(ROOT).parts[0].removesuffix(".py")


def files_of(layer):
    return [path for path in sorted(ROOT.rglob("*.py")) if layer_of(path) == layer]


def imported_layers(nodes):
    names = []
    for node in nodes:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "a relative import would escape this check"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    parts = [[*name.split("."), "__init__"] for name in names]
    return {each[1] if each[1] in LAYERS else "__init__" for each in parts if each[0] == "ssagrad"}


def parse(path):
    return ast.parse(path.read_text(encoding="utf-8"))


def test_every_package_has_a_layer():
    assert {layer_of(path) for path in ROOT.rglob("*.py")} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_nothing_is_imported_from_above(layer):
    above = set(LAYERS[LAYERS.index(layer) + 1 :])
    for path in files_of(layer):
        assert not imported_layers(ast.walk(parse(path))) & above, path


def test_rules_need_only_the_run_time():
    """Both are copied into exported modules, which have no compiler."""
    for path in files_of("rules"):
        assert imported_layers(ast.walk(parse(path))) <= {"rules", "runtime"}, path


def test_the_native_backend_is_imported_lazily():
    outside = [path for path in ROOT.rglob("*.py") if layer_of(path) != "native"]
    eager = {path.relative_to(ROOT).as_posix() for path in outside if "native" in imported_layers(parse(path).body)}
    assert eager == IMPORTS_NATIVE_AT_ONCE
