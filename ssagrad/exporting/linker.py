"""Define, in a generated module, every object that its lines refer to.

Data is written out, functions are copied, and what belongs to a library is imported. The user's own module is
imported only if something can be had in no other way, and then all of its objects come from there.
"""

import base64
import collections
import contextlib
import dataclasses
import dis
import functools
import inspect
import logging
import re
import sys
import threading
import types
from collections.abc import Container, Iterator
from typing import Any

import numpy as np

from ssagrad.api import Differentiable
from ssagrad.codegen import syntax
from ssagrad.codegen.module import Module
from ssagrad.exporting.copying import class_source, function_source, plain_function
from ssagrad.frontend.source import NoSource
from ssagrad.runtime import workspace
from ssagrad.runtime.entries import Rule
from ssagrad.runtime.exported import digest_of, require_unchanged
from ssagrad.runtime.opaque import referenced_names
from ssagrad.runtime.origins import is_library_module, is_own_module, is_user_function

COPYABLE = (
    "ssagrad.runtime",
    "ssagrad.rules",
    *(f"ssagrad.native.{name}" for name in ("support", "doubles", "elementary", "threads")),
)
MOST_SPELLED = 256  # elements of an array that is written in digits
UNNAMED_CLASSES = {type(None): "type(None)", type(...): "type(...)"}


class CannotLink(Exception):
    """An object that an exported module cannot have."""


class NeedsImport(CannotLink):
    """An object that it can have only by importing the user's module."""


def members(namespace: Any, path: str, depth: int = 0) -> Iterator[tuple[str, Any]]:
    """What a module holds and, within its classes, what they hold."""
    for name, value in list(vars(namespace).items()):
        if syntax.is_name(name):
            yield f"{path}.{name}", value
            if isinstance(value, type) and not depth:
                yield from members(value, f"{path}.{name}", 1)


def uses_own_globals(function: Any) -> bool:
    """Whether a function does more with its globals than read them by name."""
    codes = [function.__code__]
    for code in codes:
        codes += [each for each in code.co_consts if isinstance(each, types.CodeType)]
    writes = any(
        step.opname in ("STORE_GLOBAL", "DELETE_GLOBAL") for code in codes for step in dis.get_instructions(code)
    )
    return writes or not {"globals", "eval", "exec"}.isdisjoint(referenced_names(function.__code__))


def deserves_name(value: Any) -> bool:
    """Whether it is better known by the name that it had than written out in place."""
    is_data = isinstance(value, list | dict | set | frozenset | np.ndarray | logging.Logger) or type(value) is object
    return is_data or is_user_function(value)


class Linker:
    def __init__(self, module: Module, user_modules: list[str] | None = None) -> None:
        """`user_modules` are those that may be imported."""
        self.module, self.user_modules = module, user_modules
        self.defined: set[str] = set()
        self.statements: list[str] = []
        self.imported: dict[str, None] = {}
        self.settled: Container[int] = ()  # objects that are known to be linkable, and are skipped in a trial

    def spell(self, value: Any, hint: str, hidden: Any = (), at_once: bool = True) -> str:
        """An expression for `value` that uses none of the names in `hidden`."""
        module, before = self.module, self.module.mentioned
        module.mentioned = set()
        is_new = id(value) not in module.known
        if (hint or not is_new) and deserves_name(value):
            text = module.mention(module.name_of(value, hint)).id
        else:
            text = module.spell(value)
        needed, module.mentioned = module.mentioned, before
        if not needed.isdisjoint(hidden):
            module.namer.taken.update(hidden)
            alias = module.namer.new(f"global_{hint}")
            self.statements.append(f"{alias} = {self.spell(value, hint)}")
            return alias
        for name in sorted(needed) if at_once else ():
            self.define(name)
        return text

    def flush(self) -> list[str]:
        """The statements that define everything referred to so far."""
        while missing := [name for name in self.module.objects if name not in self.defined]:
            for name in missing:
                self.define(name)
        statements, self.statements = self.statements, []
        return statements

    def define(self, name: str) -> None:
        if name in self.module.objects and name not in self.defined:
            self.defined.add(name)
            if id(self.module.objects[name]) not in self.settled:
                self.statements.append(self.definition(name, self.module.objects[name]))

    def definition(self, name: str, value: Any) -> str:
        function = plain_function(value)
        is_python = is_user_function(function)
        if is_python:
            home = function.__globals__.get("__name__", "")
        else:
            home = value.__module__ if isinstance(value, type) else ""
        if is_own_module(home):
            if not home.startswith(COPYABLE) or home.endswith(".registry"):
                raise CannotLink(f"`{function.__name__}` needs ssagrad itself")
            source = class_source if isinstance(value, type) else function_source
            return source(value, name, self.spell)
        if (path := self.in_user_module(value)) is not None:
            return f"{name} = {path}"
        if isinstance(value, Differentiable):
            return f"{name} = {self.spell(value.function, name)}"
        if is_python and function is not value and hasattr(value, "py_func"):
            return f"{name} = {self.spell(function, name)}"
        if is_python and function is value and not uses_own_globals(value):
            try:
                return function_source(value, name, self.spell)
            except NoSource:
                pass
        return f"{name} = {self.written_out(value) or self.from_library(value)}"

    def in_user_module(self, value: Any) -> str | None:
        for home in self.user_modules or ():
            own = sys.modules[home]
            is_data = not callable(value) and not isinstance(value, types.ModuleType)
            found = [
                path
                for path, member in [("", own), *members(own, "")]
                if member is value and (is_data or not is_library_module(getattr(value, "__module__", "")))
            ]
            if found:
                self.imported[home] = None
                return self.module.imported(home).id + found[0]
        return None

    def import_checks(self) -> list[str]:
        """The generated code stands for the user's files as they are now."""
        checks = []
        for home in self.imported:
            digest = digest_of(sys.modules[home])
            checks.append(f"{self.spell(require_unchanged, '')}({self.module.imported(home).id}, {digest!r})")
        return checks

    def call(self, callee: Any, /, *args: Any, **keywords: Any) -> str:
        given = [*(self.spell(arg, "") for arg in args), *(self.spell(arg, key) for key, arg in keywords.items())]
        written = syntax.call(syntax.name(self.spell(callee, "")), list(map(syntax.name, given)), list(keywords))
        return syntax.text(syntax.assign([], written))

    def written_out(self, value: Any) -> str | None:
        cls, spell = type(value), functools.partial(self.spell, hint="")
        if value is workspace.SPARE:  # it holds whatever earlier kernels left there
            return "[]"
        if cls is list:
            return f"[{', '.join(map(spell, value))}]"
        if cls is tuple:
            return f"({''.join(f'{spell(item)}, ' for item in value)})"
        if cls in (set, frozenset):
            ordered = sorted(value, key=lambda item: re.sub("0x[0-9a-f]+", "", repr(item)))
            return f"{cls.__name__}([{', '.join(map(spell, ordered))}])"
        if cls is dict:
            return f"{{{', '.join(f'{spell(key)}: {spell(item)}' for key, item in value.items())}}}"
        if cls is np.ndarray and not value.dtype.hasobject:
            return self.array(value)
        if cls is functools.partial:
            return self.call(cls, value.func, *value.args, **value.keywords)
        if cls is Rule:
            return self.rule(value)
        if is_own_module(cls.__module__) and dataclasses.is_dataclass(value):
            fields = [(field, getattr(value, field.name)) for field in dataclasses.fields(value)]
            return self.call(cls, **{field.name: part for field, part in fields if part is not field.default})
        if is_own_module(cls.__module__) and hasattr(value, "_fields"):
            return self.call(cls, *value)
        if isinstance(value, logging.Logger):
            return self.call(logging.getLogger, *[value.name] * (value is not logging.root))
        if isinstance(value, np.dtype):
            return self.call(np.dtype, value.str)
        if cls is threading.local:
            return self.call(cls)
        if cls is type:
            return UNNAMED_CLASSES.get(value)
        return {object: "object()", type(NotImplemented): "NotImplemented"}.get(cls)

    def array(self, array: np.ndarray) -> str:
        if array.size <= MOST_SPELLED and array.dtype.kind in "biufc" and array.dtype.itemsize <= 16:
            maker, digits = self.spell(np.array, ""), ", ".join(map(self.module.spell, array.ravel().tolist()))
            flat = f"{maker}([{digits}], {self.spell(array.dtype, '')})"
        else:
            data = f"{self.spell(base64.b85decode, '')}({base64.b85encode(array.tobytes()).decode()!r})"
            flat = f"{self.spell(np.frombuffer, '')}({data}, {array.dtype.str!r}).copy()"
        return flat if array.ndim == 1 else f"{flat}.reshape({array.shape})"

    def parameters(self, signature: inspect.Signature) -> str:
        """A parameter list, with its defaults and without its annotations."""

        def plain(each: inspect.Parameter) -> inspect.Parameter:
            default = each.empty if each.default is each.empty else Verbatim(self.spell(each.default, ""))
            return each.replace(annotation=each.empty, default=default)

        return str(inspect.Signature([plain(each) for each in signature.parameters.values()]))[1:-1]

    def rule(self, rule: Rule) -> str:
        parameters = self.parameters(inspect.signature(rule.signature))
        options = "".join(f", {name}=True" for name in ("elementwise", "linear", "view") if getattr(rule, name))
        pulls = ", ".join(f"{key!r}: {self.spell(pull, f'pull_{key}')}" for key, pull in rule.pulls.items())
        return f"{self.spell(Rule, '')}(lambda {parameters}: None, {{{pulls}}}{options})"

    def from_library(self, value: Any) -> str:
        is_method = isinstance(value, types.MethodType | types.BuiltinMethodType)
        if is_method and not isinstance(value.__self__, types.ModuleType | None):
            if value.__self__ is getattr(sys.modules.get("numpy.random.mtrand"), "_rand", None):
                return f"{self.module.imported('numpy.random').id}.{value.__name__}"
            return f"{self.spell(value.__self__, '')}.{value.__name__}"
        if isinstance(value, types.CodeType) and value.co_filename == collections.__file__:
            method = f"{self.spell(collections.namedtuple, '')}('Sample', '').{value.co_name}"
            return f"{method}.__code__"
        if value is contextlib.contextmanager(iter).__code__:
            return f"{self.spell(contextlib.contextmanager, '')}(iter).__code__"
        owner = getattr(value, "fget", None) or value
        homes = [getattr(owner, "__module__", None), type(value).__module__, "types", "functools"]
        for home in homes:
            if not isinstance(home, str) or home not in sys.modules or not is_library_module(home):
                continue
            public = [".".join(home.split(".")[:k]) for k in range(1, home.count(".") + 2)]
            for name in filter(sys.modules.__contains__, public):
                for path, member in members(sys.modules[name], ""):
                    if member is value:
                        return self.module.imported(name).id + path
        problem = NeedsImport if self.user_modules is None else CannotLink
        raise problem(f"`{getattr(value, '__name__', type(value).__name__)}` cannot be written out or imported")


class Verbatim(str):
    """An expression, as the default in a signature."""

    def __repr__(self) -> str:
        return str(self)
