"""Find the functions that a command line names."""

import importlib
import importlib.machinery
import importlib.util
import inspect
import math
import os
import re
import sys
import types
from pathlib import Path
from typing import Any

import numpy as np

from ssagrad.api import Differentiable
from ssagrad.cli.errors import CommandError


def load_file(path: Path) -> types.ModuleType:
    """Import a file under the name that it has for its neighbours."""
    if not path.is_file():
        raise CommandError(f"{path}: no such file")
    path = Path(os.path.abspath(path))
    root, parts = path.parent, [path.stem]
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        root, parts = root.parent, [root.name, *parts]
    sys.path[:0] = [str(root)]
    sys.path.append(str(path.parent))
    if len(parts) > 1 and path.stem.isidentifier():
        return importlib.import_module(".".join(parts).removesuffix(".__init__"))
    name = path.stem.replace(".", "_")
    name += "_" * (name in sys.modules)
    loader = importlib.machinery.SourceFileLoader(name, str(path))
    spec: Any = importlib.util.spec_from_file_location(name, path, loader=loader)
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_module(place: str) -> types.ModuleType:
    if place.endswith(".py") or not all(part.isidentifier() for part in place.split(".")):
        return load_file(Path(place))
    sys.path.insert(0, os.getcwd())
    return importlib.import_module(place)


class Target:
    """`file.py[:name[,name]]` or `package.module[:name[,name]]`."""

    def __init__(self, text: str) -> None:
        match = re.fullmatch(r"(.+):([\w.,\s]*)", text)
        self.place, names = match.groups() if match and not os.path.isfile(text) else (text, "")
        self.names = list(dict.fromkeys(names.replace(",", " ").split()))
        self.module = load_module(self.place)
        if not getattr(self.module, "__file__", None):
            raise CommandError(f"{self.place} is not a Python file")
        self.path = Path(str(self.module.__file__))

    def own(self) -> dict[str, Any]:
        """The functions that the module defines itself."""
        return {
            name: value
            for name, value in vars(self.module).items()
            if isinstance(value, Differentiable | types.FunctionType) and value.__module__ == self.module.__name__
        }

    def choices(self) -> str:
        return f"It defines {', '.join(self.own()) or 'no functions'}."

    def find(self, name: str) -> Any:
        found: Any = self.module
        for part in name.split("."):
            found = getattr(found, part, None)
        if not callable(found) or inspect.isclass(found):
            raise CommandError(f"{self.place} has no function `{name}`. {self.choices()}")
        return found

    def functions(self) -> list[Any]:
        found = [*map(self.find, self.names)] or [f for f in self.own().values() if isinstance(f, Differentiable)]
        if not found:
            advice = f"name one, as in {self.place}:name. {self.choices()}"
            raise CommandError(f"{self.place} has no @differentiate function, so {advice}")
        return list(dict.fromkeys(found))

    def function(self) -> Any:
        first, *others = self.functions()
        if others:
            raise CommandError(f"name one function, as in {self.place}:name. {self.choices()}")
        return first

    def arguments(self, text: str | None, function: Any) -> tuple | None:
        """The value of `--args`."""
        if text is None:
            return None
        try:
            args = tuple(eval(f"[{text}\n]", {"np": np, "numpy": np, "math": math, **vars(self.module)}))
        except Exception as error:
            raise CommandError(f"--args {text!r}: {type(error).__name__}: {getattr(error, 'msg', error)}") from None
        try:
            inspect.signature(function).bind(*args)
        except TypeError as error:
            title = f"{getattr(function, '__name__', '')}({', '.join(inspect.signature(function).parameters)})"
            raise CommandError(f"--args {text!r} does not fit {title}: {error}") from None
        return args
