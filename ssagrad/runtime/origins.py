"""Whose code a function is: the user's, ssagrad's own, or a library's that is never compiled from source."""

import functools
import sys
import sysconfig
import types
from typing import Any

LIBRARIES = frozenset(
    {"numpy", "scipy", "numba", "llvmlite", "pandas", "matplotlib", "jax", "torch", "tqdm", "sklearn", "sympy"}
)


def is_own_module(name: str | None) -> bool:
    return str(name).partition(".")[0] == "ssagrad"  # the `__module__` of some compiled classes is a descriptor


@functools.cache
def is_library_module(name: str | None) -> bool:
    package = name.partition(".")[0] if isinstance(name, str) else "builtins" if name else ""
    if package in sys.stdlib_module_names:
        # A user's file may share its name with a standard module.
        file = getattr(sys.modules.get(package), "__file__", None)
        return file is None or file.startswith(sysconfig.get_path("stdlib"))
    return package in LIBRARIES


def is_library_function(function: Any) -> bool:
    return is_library_module(function.__globals__.get("__name__"))


def is_user_function(value: Any) -> bool:
    """Whether `value` is a Python function that is to be compiled from its source."""
    return type(value) is types.FunctionType and not is_library_function(value)
