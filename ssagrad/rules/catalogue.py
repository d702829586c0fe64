"""List what the registry knows about each library. `python -m ssagrad.rules.catalogue` writes docs/supported.md."""

import importlib
import pathlib
import sys
import textwrap
import types
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from ssagrad.rules.registry import find_entry

# Every public name of these has an entry. Of the others, only what is supported is listed.
COMPLETE = ("numpy", "numpy.ndarray", "numpy.linalg", "numpy.fft", "math", "cmath")
PARTIAL = (
    *("numpy.emath", "numpy.lib.stride_tricks", "numpy.random", "numpy.polynomial"),
    *(f"numpy.polynomial.{name}" for name in "polynomial chebyshev legendre hermite hermite_e laguerre".split()),
    *(f"scipy.{name}" for name in "special linalg fft signal optimize integrate spatial.distance stats".split()),
    *("scipy.sparse", "scipy.sparse.linalg"),
)
DIFFERENTIABLE, CONSTANT = "Differentiable", "Constant"

INTRODUCTION = """\
# Supported functions

Generated from the rule registry by `python -m ssagrad.rules.catalogue`.

- **Differentiable** names work in both modes. An option that a rule does not cover is refused, never ignored.
- **Constant** names have a zero derivative: indices, tests, rounding, shapes and settings.
- **Refused** names, and those not listed, run as usual. They raise `UnsupportedError` only if the derivative
  that was asked for depends on them.

Differentiable elementwise ufuncs take `out`, `where` and `dtype`, and have their methods `reduce`, `accumulate`,
`reduceat`, `outer` and `at`. `np.r_`, `np.c_`, `np.mgrid` and `np.ogrid` work too.
"""


def public_members(title: str) -> dict[str, Any]:
    """The callables of a module, or the methods and attributes of `ndarray`."""
    if title == "numpy.ndarray":
        return {name: member for name, member in vars(np.ndarray).items() if not name.startswith("_")}
    module = np.emath if title == "numpy.emath" else importlib.import_module(title)
    names = getattr(module, "__all__", None) or vars(module)
    found = {name: getattr(module, name) for name in names if not name.startswith("_")}
    return {name: member for name, member in found.items() if callable(member) and not name.endswith("Error")}


def verdict(member: Any) -> str | None:
    """`DIFFERENTIABLE`, `CONSTANT`, the reason for a refusal, or None if there is no entry."""
    entry = find_entry(member)
    if entry is None:
        return None
    if entry.rule or entry.definition or entry.twin or entry.custom or entry.dispatch:
        return DIFFERENTIABLE
    return CONSTANT if entry.constant else entry.refusal


def methods_of(owner: Any) -> Iterator[tuple[str, Any]]:
    """The public methods that a class, or an object's class, defines itself."""
    for name, member in sorted(vars(owner if isinstance(owner, type) else type(owner)).items()):
        if callable(member) and (not name.startswith("_") or name == "__call__"):
            yield name, member


def verdicts(title: str) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for name, member in sorted(public_members(title).items(), key=lambda item: item[0].lower()):
        found = verdict(member)
        if found is not None:
            groups[found].append(name)
        if title in PARTIAL and not isinstance(member, (np.ufunc, types.FunctionType)):
            methods = [method for method, function in methods_of(member) if verdict(function) == DIFFERENTIABLE]
            if methods:
                groups[DIFFERENTIABLE].append(f"{name}.{'/'.join(methods)}")
    return groups


def paragraph(opening: str, names: list[str], indent: str = "") -> str:
    text = f"{opening} {', '.join(f'`{name}`' for name in names)}"
    return textwrap.fill(text, 120, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)


def section(title: str) -> list[str]:
    groups = verdicts(title)
    parts = [paragraph(f"**{kind}:**", groups.pop(kind)) for kind in (DIFFERENTIABLE, CONSTANT) if kind in groups]
    if groups and not title.startswith("scipy"):
        reasons = [paragraph(f"- Refused because {reason}", names, "  ") for reason, names in groups.items()]
        parts.append("\n".join(reasons))
    return [f"## {title}", *parts] if parts else []


def render() -> str:
    """The text of docs/supported.md."""
    return (
        "\n\n".join([INTRODUCTION.rstrip(), *(part for title in COMPLETE + PARTIAL for part in section(title))]) + "\n"
    )


if __name__ == "__main__":
    path = pathlib.Path(sys.argv[1] if len(sys.argv) > 1 else "docs/supported.md")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(render())
