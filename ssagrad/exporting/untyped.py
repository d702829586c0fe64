"""The untyped form of an exported derivative: a twin of each function within reach, and the entries that they need."""

import contextlib
import copy
import functools
import io
import sys
import types
import warnings
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ssagrad.api import Differentiable
from ssagrad.autodiff.twin import make_twin, with_fixed_globals
from ssagrad.codegen.function import write_function
from ssagrad.codegen.module import Module
from ssagrad.exporting.copying import plain_function
from ssagrad.exporting.linker import CannotLink, Linker
from ssagrad.frontend.lower import lower
from ssagrad.frontend.source import NoSource, nested_codes
from ssagrad.ir.nodes import Function
from ssagrad.program import Program
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import drivers, intrinsics
from ssagrad.runtime.entries import Entry
from ssagrad.runtime.exported import FixedProgram, code_place
from ssagrad.runtime.headroom import Headroom
from ssagrad.runtime.memory import same_contents
from ssagrad.runtime.opaque import referenced_names
from ssagrad.runtime.origins import is_library_function, is_library_module, is_own_module
from ssagrad.runtime.procedure import Procedure
from ssagrad.runtime.structures import are_same, is_record, parts_of

BUILT_IN_CLASSES = (np.ndarray, np.float64, np.complex128, float, complex, int, list, tuple, dict, deque)
# What the run time calls on its own.
ALWAYS = [*intrinsics.BINARY_OPERATORS.values(), np.asarray, np.array, np.copyto, functools.partial.__call__]
ALWAYS += [
    getattr(cls, f"__{name}__")
    for cls in (list, tuple, dict)
    for name in ("add", "mul", "rmul", "iadd", "imul", "or", "delitem", "getitem")
    if hasattr(cls, f"__{name}__")
]


class Recorder(Program):
    """Notes what a call on the example arguments asks for."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[int, Any] = {}

    def entry(self, callee: Any) -> Entry | None:
        found = find_entry(callee)
        if found is not None:
            self.seen[id(found)] = found
        return found

    def procedure(self, function: types.FunctionType) -> Any:
        self.seen.setdefault(id(function.__code__), function)
        return super().procedure(function)


def rehearse(function: Any, args: Sequence[Any], names: tuple[str, ...], positions: Sequence[int]) -> list[Any]:
    """The entries and functions that a gradient at a copy of `args` meets. It raises what that gradient would."""
    recorder, stream = Recorder(), np.random.get_state()
    try:
        args = copy.deepcopy(args)
    except TypeError:
        return []
    try:
        with contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(), Headroom():
            warnings.simplefilter("ignore")
            drivers.value_and_gradients(recorder, function, args, names, positions, False)
    finally:
        np.random.set_state(stream)
    return list(recorder.seen.values())


@contextlib.contextmanager
def undoing_writes(function: Any) -> Iterator[list[Any]]:
    """Restore the arrays, lists and dicts that `function` can reach. Those that had changed are listed afterwards."""
    reach, written = Reach(), list[Any]()
    reach.add(function)
    before = [(value, value.copy()) for value in reach.seen.values() if type(value) in (np.ndarray, list, dict)]
    try:
        yield written
    finally:
        for value, original in before:
            if type(value) is np.ndarray and not same_contents(value, original):
                value[...] = original
            elif type(value) is np.ndarray or are_same(parts_of(value) or {}, parts_of(original) or {}):
                continue
            else:
                value.clear()
                value.extend(original) if type(value) is list else value.update(original)
            written.append(value)


class Reach:
    """Everything that a function might call, as far as its names tell."""

    def __init__(self) -> None:
        self.entries: dict[int, Entry] = {}
        self.functions: dict[int, Any] = {}
        self.modules: dict[str, None] = {}  # the user's
        self.seen: dict[int, Any] = {}

    def add(self, *roots: Any) -> None:
        pending = deque(roots)
        while pending:
            value = pending.popleft()
            if id(value) not in self.seen:
                self.seen[id(value)] = value
                pending += self.visit(value)

    def visit(self, value: Any) -> list[Any]:
        if isinstance(value, Entry):
            self.entries[id(value)] = value
            return [value.definition]
        if entry := find_entry(value):
            return [entry]
        if isinstance(
            value, Differentiable | functools.partial | types.MethodType | staticmethod | classmethod | property
        ):
            return [
                getattr(value, name, None)
                for name in ("function", "func", "__func__", "fget", "fset", "args", "keywords")
            ]
        if plain_function(value) is not value and hasattr(value, "py_func"):
            return [value.py_func]
        if isinstance(value, types.FunctionType):
            if is_library_function(value):
                return [family := find_entry(value.__code__), family and getattr(value, "__wrapped__", None)]
            return self.within(value)
        if isinstance(value, type):
            own = [
                base
                for base in value.__mro__
                if not is_library_module(base.__module__) and not is_own_module(base.__module__)
            ]
            self.modules.update(dict.fromkeys(base.__module__ for base in own))
            return [member for base in own for member in vars(base).values()]
        parts = parts_of(value) if not is_own_module(type(value).__module__) else None
        return [*(parts or {}).values(), *[type(value)] * is_record(value)]

    def within(self, function: Any) -> list[Any]:
        try:
            ir = [lower(code, function.__globals__) for code in codes_of(function).values()]
        except NoSource:
            return []
        self.functions[id(function)] = function
        if not is_own_module(home := function.__globals__.get("__name__")):
            self.modules[home] = None
        found = [cell.cell_contents for cell in function.__closure__ or () if intrinsics.is_filled(cell)]
        if is_own_module(home):  # a solver's planning counts as constant, yet runs these with shadows
            found += [each for each in function.__globals__.values() if "is_repeated" in getattr(each, "__dict__", ())]
        found += [
            function.__defaults__,
            function.__kwdefaults__,
            *(op.prim for each in ir for op in each.body.walk() if callable(op.prim)),
        ]
        names = list(dict.fromkeys(referenced_names(function.__code__)))
        scope = {**vars(sys.modules["builtins"]), **function.__globals__}
        named = [scope[name] for name in names if name in scope]
        owners: set[int] = set()
        for owner in named:  # which grows, to follow `np.linalg.solve` and `np.add.at`
            if isinstance(owner, types.ModuleType | np.ufunc | type) and id(owner) not in owners:
                owners.add(id(owner))
                named += [getattr(owner, name, None) for name in names if name in dir(owner)]
        return [
            *found,
            *named,
            *(getattr(cls, name) for cls in BUILT_IN_CLASSES for name in names if hasattr(cls, name)),
        ]


def codes_of(function: Any) -> dict[tuple[int, ...], types.CodeType]:
    return {(): function.__code__, **dict(nested_codes(function.__code__))}


class UntypedProgram:
    """Adds the twins to a module, and then the `FixedProgram` that lists them."""

    def __init__(self, linker: Linker, reach: Reach, needed: Sequence[Any]) -> None:
        self.linker, self.module = linker, linker.module
        self.loops: list[tuple[str, str]] = []
        entries = [entry for entry in reach.entries.values() if can_link(entry, linker)]
        dropped = {id(entry.definition) for entry in reach.entries.values() if entry not in entries}
        copied, imported, done = [], [], set()
        for function in reach.functions.values():
            is_own = is_own_module(function.__globals__.get("__name__"))
            if id(function) in dropped or is_own and not can_link(function, linker):
                if any(function is each for each in needed):
                    raise CannotLink(f"the rule `{function.__name__}` needs ssagrad itself")
                continue
            is_imported = not is_own and linker.user_modules is not None
            for path, code in codes_of(function).items():
                if is_imported and id(code) not in done:
                    done.add(id(code))
                    imported.append(f"({code_place(code)!r}, {self.twin(lower(code, function.__globals__))})")
                if not is_imported or linker.in_user_module(function) is None and id(function) in self.module.known:
                    twin = self.twin(with_fixed_globals(lower(code, function.__globals__), function.__globals__))
                    copied.append(f"({linker.spell(function, '', at_once=False)}, {path}, {twin})")
        listed = [f"    {linker.written_out(entry)}," for entry in entries]
        procedures = [f"{name} = {linker.spell(Procedure, '')}({twin})" for name, twin in self.loops]
        self.name = self.module.namer.new("PROGRAM")
        tables = (
            "\n".join(["[", *rows, "]"])
            for rows in (listed, *([f"    {row}," for row in rows] for rows in (copied, imported)))
        )
        self.statements = [*procedures, f"{self.name} = {linker.spell(FixedProgram, '')}({', '.join(tables)})"]

    def twin(self, function: Function, is_loop: bool = False) -> str:
        def outline(loop: Function) -> Procedure:
            procedure, twin = Procedure(), self.twin(loop, True)
            self.loops.append((self.module.name_of(procedure, loop.name), twin))
            self.linker.defined.add(self.loops[-1][0])
            return procedure

        return write_function(self.module, make_twin(function, outline, is_loop))


def can_link(value: Any, linker: Linker) -> bool:
    """Whether something that may never be needed can be had. Trying it in a scratch module leaves no trace."""
    key = id(value)
    if key not in LINKABLE:
        trial = Linker(Module(), linker.user_modules or [])
        trial.settled = SETTLED
        try:
            trial.written_out(value) if isinstance(value, Entry) else trial.spell(value, "")
            trial.flush()
        except CannotLink:
            LINKABLE[key] = value, False
        else:
            LINKABLE[key] = value, True
            SETTLED.update({id(each): each for each in trial.module.objects.values()})
    return LINKABLE[key][1]


LINKABLE: dict[int, tuple[Any, bool]] = {}
SETTLED: dict[int, Any] = {}
