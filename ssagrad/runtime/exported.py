"""What stands in for the compiler in an exported module."""

import hashlib
import types
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ssagrad.runtime.entries import Entry, entry_key
from ssagrad.runtime.intrinsics import nested_code
from ssagrad.runtime.memory import is_numeric
from ssagrad.runtime.procedure import Procedure
from ssagrad.runtime.reverse import Reverse


def code_place(code: types.CodeType) -> tuple:
    """Where a function of the user's is defined. The column tells apart lambdas that share a line."""
    columns = [span[2] for span in code.co_positions() if span[2]] if code.co_name.startswith("<") else []
    return Path(code.co_filename).name, code.co_qualname, code.co_firstlineno, max(columns, default=0)


class FixedProgram:
    """Twins are listed as `(function, path, twin)` if the function was copied, and else as `(place, twin)`."""

    typed = False
    reverse = Reverse

    def __init__(self, entries: Sequence[Entry], copied: Sequence[tuple], imported: Sequence[tuple]) -> None:
        self.entries = {entry_key(entry.callee): entry for entry in entries}
        self.copied = {id(nested_code(function.__code__, path)): Procedure(twin) for function, path, twin in copied}
        self.imported = {place: Procedure(twin) for place, twin in imported}

    def without_types(self) -> "FixedProgram":
        return self

    def entry(self, callee: Any) -> Entry | None:
        return self.entries.get(entry_key(callee))

    def procedure(self, function: Any) -> Any:
        code = function.__code__
        if found := self.copied.get(id(code)) or self.imported.get(code_place(code)):
            return found
        return (
            f"`{code.co_name}` was not among the functions found when this module was written.",
            "Export it again, with example arguments that reach this call.",
        )


def digest_of(module: Any) -> str:
    """What identifies a module's text, whatever its line endings."""
    return hashlib.sha256(Path(module.__file__).read_bytes().replace(b"\r\n", b"\n")).hexdigest()[:16]


def require_unchanged(module: Any, digest: str) -> None:
    if digest_of(module) != digest:
        raise ImportError(f"{module.__file__} has changed since this module was written from it; write it again")


def require_numbers(**arguments: Any) -> None:
    for name, value in arguments.items():
        if not is_numeric(value):
            raise TypeError(f"{name} must be a number or an array, not a {type(value).__name__}")


def first_native(kernels: Sequence[Callable[..., tuple]], *inputs: Any) -> tuple | None:
    """The results of the first kernel that fits the inputs, unless Python has to do the work."""
    for kernel in kernels:
        try:
            return kernel(*inputs)
        except LookupError:
            continue
        except (ArithmeticError, RuntimeError):  # Numba can recurse only in a module that was imported
            break
    return None
