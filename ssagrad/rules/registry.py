"""The table of entries, and the words in which rule modules fill it."""

import importlib
import os
import pkgutil
import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ssagrad.runtime.entries import Entry, Rule, entry_key

F = TypeVar("F", bound=Callable[..., Any])

ENTRIES: dict[Any, Entry] = {}
RULED_CODE: set[int] = set()  # the code of each function that a user has given a rule


def modules_in(package: str) -> list[str]:
    return [module.name for module in pkgutil.iter_modules([os.path.join(os.path.dirname(__file__), package)])]


# Rule modules not yet read, each with the library that must have been imported first.
PENDING = {f"{package}.{name}": "numpy" for package in ("python", "numpy") for name in modules_in(package)}
PENDING |= {f"libraries.{name}": name.replace("_", ".") for name in modules_in("libraries")}
LOCK = threading.RLock()
modules_seen = 0


def load_rules() -> None:
    global modules_seen
    with LOCK:
        while ready := [name for name, library in PENDING.items() if library in sys.modules]:
            del PENDING[ready[0]]
            importlib.import_module(f"ssagrad.rules.{ready[0]}")
        modules_seen = len(sys.modules)


def find_entry(callee: Any) -> Entry | None:
    if modules_seen != len(sys.modules):
        load_rules()
    return ENTRIES.get(entry_key(callee))


def declare(callees: tuple[Any, ...], **facts: Any) -> None:
    for callee in callees:
        entry = ENTRIES.setdefault(entry_key(callee), Entry(callee))
        for name, fact in facts.items():
            setattr(entry, name, fact)


def constant(*callees: Any, pure: bool = True) -> None:
    """The results have no derivative, and no argument is changed. A pure call has no other effect either."""
    declare(callees, constant=True, pure=pure)


def refuse(reason: str, *callees: Any) -> None:
    declare(callees, refusal=reason)


def twin(function: Callable[..., Any], *callees: Any) -> None:
    declare(callees, twin=function)


def define(*callees: Any, lazy: bool = False) -> Callable[[F], F]:
    """Say in plain Python what `callees` do. A call that the definition's signature does not accept is refused."""

    def register(definition: F) -> F:
        declare(callees, definition=definition, lazy=lazy)
        return definition

    return register


def elementwise(*callees: Any, **partials: Callable[..., Any] | None) -> None:
    """One partial derivative for each parameter, in order; None for a parameter that has none."""
    signature = eval(f"lambda {', '.join(partials)}, /: None")
    declare(callees, rule=Rule(signature, {name: f for name, f in partials.items() if f}, elementwise=True))


def primitive(
    *callees: Any,
    signature: Callable[..., Any],
    linear: bool = False,
    view: bool = False,
    like: Callable[..., Any] | None = None,
    **pulls: Callable[..., Any],
) -> None:
    """One pull for each parameter that has a derivative. It gives a cotangent of exactly that argument's shape."""
    declare(callees, rule=Rule(signature, pulls, linear=linear, view=view, like=like))


def members(*names: str) -> list[Any]:
    """The methods or attributes with these names, of arrays and of every class of number."""
    classes = (
        np.ndarray,
        np.generic,
        np.inexact,
        np.float64,
        np.float32,
        np.complex128,
        np.complex64,
        float,
        complex,
        int,
    )
    return [vars(base)[name] for name in names for cls in classes for base in cls.__mro__ if name in vars(base)]
