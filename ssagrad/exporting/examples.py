"""Example arguments, where the user gives none: from annotations, and otherwise from how each parameter is used."""

import inspect
import itertools
import operator
import typing
from collections.abc import Iterator
from typing import Any

import numpy as np

from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource
from ssagrad.ir.nodes import Const, Form, Operand
from ssagrad.runtime import intrinsics

SCALARS = {float: 1.0, int: 5, complex: 1j, bool: False}
MOST_GUESSES = 24
ON_ARRAYS = (operator.getitem, operator.setitem, getattr, intrinsics.unpack, Form.FOR)  # of their first operand


def uses(function: Any) -> dict[str, str]:
    """For each parameter that shows it, "count" if it bounds a range and "array" if it is indexed or iterated."""
    try:
        body = lower(function.__code__, function.__globals__).body
    except (AttributeError, NoSource):
        return {}
    names: dict[Operand, str] = {}  # of the globals that were loaded
    found: dict[Operand, str] = {}
    for op in body.walk():
        callee = names.get(op.args[0]) if op.prim is operator.call else None
        if op.prim is intrinsics.load_global and isinstance(op.args[1], Const):
            names[op.result] = op.args[1].value
        elif callee == "range":
            found.update(dict.fromkeys(op.args[1:], "count"))
        elif callee in ("len", "zip", "enumerate"):
            found.update(dict.fromkeys(op.args[1:], "array"))
        elif op.prim is operator.matmul:
            found.update(dict.fromkeys(op.args, "array"))
        elif op.prim in ON_ARRAYS:
            found[op.args[0]] = "array"
    return {param.name: found[param] for param in body.params if param in found}


def annotations(function: Any) -> dict[str, Any]:
    try:
        return typing.get_type_hints(function)
    except (NameError, TypeError):
        return {}


def is_certain(function: Any, parameter: inspect.Parameter) -> bool:
    """Whether the signature settles a parameter's type."""
    return annotations(function).get(parameter.name) in SCALARS


def guesses(function: Any) -> Iterator[dict[str, Any]]:
    """Values for the parameters that have no default, the likeliest first."""
    arrays, hints, used = [np.ones(8), np.ones((8, 8))], annotations(function), uses(function)
    choices: dict[str, list[Any]] = {}
    for name, parameter in inspect.signature(function).parameters.items():
        is_starred = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if is_starred or parameter.default is not parameter.empty:
            continue
        hint = typing.get_origin(hints.get(name)) or hints.get(name)
        if hint in SCALARS:
            choices[name] = [SCALARS[hint]]
        elif hint is np.ndarray or used.get(name) == "array":
            choices[name] = arrays
        else:
            choices[name] = [5] if used.get(name) == "count" else [1.0, *arrays, 5]
    ranks = itertools.islice(itertools.product(*(range(len(each)) for each in choices.values())), 4096)
    for picks in sorted(ranks, key=sum)[:MOST_GUESSES]:
        yield {name: each[pick] for (name, each), pick in zip(choices.items(), picks)}
