"""A generated module: its lines, the objects that they name, and where each line came from."""

import ast
import builtins
import hashlib
import importlib
import keyword
import linecache
import os
import re
import sys
import types
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from ssagrad.codegen import syntax
from ssagrad.codegen.syntax import Node
from ssagrad.runtime.errors import Location
from ssagrad.runtime.origins import is_library_module

PUBLIC_MODULES = ("math", "cmath", "operator", "numpy", "numpy.linalg", "numpy.fft", "scipy.special", "scipy.linalg")
COMMENT_COLUMN = 48


class Namer:
    """Hands out identifiers that are legal and new."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self.taken = {*keyword.kwlist, "__debug__", *taken}
        self.counts: Counter[str] = Counter()

    def new(self, hint: str) -> str:
        name = base = re.sub(r"\W", "_", unicodedata.normalize("NFKC", hint))
        if not base.isidentifier():
            name = base = "value"
        while name in self.taken:
            self.counts[base] += 1
            name = f"{base}_{self.counts[base]}"
        self.taken.add(name)
        return name

    def release(self, names: Iterable[str]) -> None:
        self.taken.difference_update(names)


def public_home(value: Any) -> tuple[str, str] | None:
    """The library module that exports `value`, and its name there."""
    name = getattr(value, "__name__", None)
    if isinstance(name, str):
        own = getattr(value, "__module__", None)
        for module in (
            "builtins",
            *PUBLIC_MODULES,
            *([own] if isinstance(own, str) and is_library_module(own) else []),
        ):
            if module in sys.modules and vars(sys.modules[module]).get(name) is value:
                return module, name
    return None


class Module:
    def __init__(self) -> None:
        self.namer = Namer([*dir(builtins), "SOURCE_LINES"])
        self.lines: list[tuple[str, Location | None]] = []
        self.imports: dict[str, str] = {}  # the name under which each module is known
        self.objects: dict[str, Any] = {}  # whatever else the lines refer to
        self.known: dict[int, str] = {}
        self.mentioned: set[str] = set()  # the global names that the current function uses

    def add(self, line: str = "", loc: Location | None = None, note: str = "") -> None:
        self.lines.append((f"{line:{COMMENT_COLUMN - 2}}  {syntax.comment(note)}" if note else line, loc))

    def define(self, header: str, body: Iterable[str]) -> None:
        """Add a top-level statement."""
        for line in ["", "", *header.split("\n"), *(f"    {line}" for line in body)]:
            self.add(line)

    def prepend(self, statements: Iterable[str]) -> None:
        rest, self.lines = self.lines, []
        for statement in statements:
            self.define(statement, [])
        self.lines += rest

    def positions(self) -> dict[int, tuple]:
        """Where each line of the text came from, without the folders of this machine."""
        first = next(number for number, (line, _) in enumerate(self.lines) if line)
        return {
            number: (os.path.basename(loc.file), *loc[1:])
            for number, (_, loc) in enumerate(self.lines[first:], 1)
            if loc
        }

    def imported(self, module: str) -> Node:
        if module not in self.imports:
            self.imports[module] = self.namer.new("np" if module == "numpy" else module.rpartition(".")[2].lstrip("_"))
        return self.mention(self.imports[module])

    def mention(self, name: str) -> Node:
        self.mentioned.add(name)
        return syntax.name(name)

    def name_of(self, value: Any, hint: str = "") -> str:
        """The global that holds `value`."""
        if id(value) not in self.known:
            own = getattr(value, "__name__", None)
            hint = hint or (own.strip("<>") if isinstance(own, str) else type(value).__name__.upper())
            name = self.known[id(value)] = self.namer.new(hint)
            self.objects[name] = value
        return self.known[id(value)]

    def constant(self, value: Any) -> Node:
        """An expression for `value`."""
        cls = type(value)
        if (node := syntax.literal(value)) is not None:
            return node
        if cls is tuple and len(value) <= 64:
            return ast.Tuple([self.constant(item) for item in value], ast.Load())
        if cls is float:
            magnitude = syntax.attribute(self.imported("math"), "inf" if value == value else "nan")
            return ast.UnaryOp(ast.USub(), magnitude) if value < 0 else magnitude
        if cls in (slice, range):
            return self.construct(cls, value.start, value.stop, value.step)
        if cls is complex:
            return self.construct(cls, value.real, value.imag)
        if isinstance(value, np.dtype) and value.kind in "biufc" and value.isnative:
            return self.constant(value.type)
        if isinstance(value, np.number | np.bool_) and type(value.item()) is not cls:
            return self.construct(cls, value.item())
        return self.reference(value)

    def spell(self, value: Any) -> str:
        node = self.constant(value)
        if isinstance(node, ast.Name):
            return node.id
        return syntax.text(ast.Expr(syntax.call(syntax.name("_"), [node])))[2:-1]

    def construct(self, cls: Any, *args: Any) -> Node:
        return syntax.call(self.constant(cls), [self.constant(arg) for arg in args])

    def reference(self, value: Any) -> Node:
        if isinstance(value, types.ModuleType) and is_library_module(value.__name__):
            return self.imported(value.__name__)
        if home := public_home(value):
            module, name = home
            if module in ("numpy.linalg", "numpy.fft"):
                return syntax.attribute(syntax.attribute(self.imported("numpy"), module.partition(".")[2]), name)
            return self.mention(name) if module == "builtins" else syntax.attribute(self.imported(module), name)
        if isinstance(value, types.MethodDescriptorType | types.WrapperDescriptorType | types.GetSetDescriptorType):
            return syntax.attribute(self.reference(value.__objclass__), value.__name__)
        if isinstance(getattr(value, "__self__", None), np.ufunc):
            return syntax.attribute(self.reference(value.__self__), value.__name__)
        return self.mention(self.name_of(value))

    def import_lines(self) -> list[str]:
        ordered = sorted(
            self.imports.items(), key=lambda pair: (pair[0].partition(".")[0] not in sys.stdlib_module_names, pair)
        )
        return [f"import {module}" if module == name else f"import {module} as {name}" for module, name in ordered]

    def bindings(self) -> dict[str, Any]:
        """The globals that the lines take for granted."""
        return {**self.objects, **{name: importlib.import_module(module) for module, name in self.imports.items()}}

    def text(self) -> str:
        return "".join(f"{line}\n" for line, _ in self.lines)

    def load(self, title: str, file: str = "", name: str = "") -> dict[str, Any]:
        """Run the module. Its source is registered, so that tracebacks and debuggers show it.

        With a `name` it becomes a real module, which Numba needs for recursion and for its cache.
        """
        text = self.text()
        if not file:
            file = f"<ssagrad {title} {hashlib.sha256(text.encode()).hexdigest()[:10]}>"
            linecache.cache[file] = (len(text), None, text.splitlines(True), file)
        namespace: dict[str, Any] = {"__name__": "ssagrad.generated"}
        if name:
            module = sys.modules[f"_ssagrad_{name}"] = types.ModuleType(f"_ssagrad_{name}")
            namespace = vars(module)
        positions = {number: loc for number, (_, loc) in enumerate(self.lines, 1) if loc}
        namespace.update(self.bindings(), SOURCE_LINES=positions)
        exec(compile(text, file, "exec"), namespace)
        return namespace
