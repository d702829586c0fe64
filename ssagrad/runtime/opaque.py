"""Calls that cannot be looked into. They run as they are, and whatever they made from active data is poisoned."""

import functools
import gc
import operator
import sys
import types
from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ssagrad.runtime.binding import call_plainly
from ssagrad.runtime.errors import call_chain
from ssagrad.runtime.intrinsics import OUT_OF_PLACE, is_filled
from ssagrad.runtime.memory import NUMBERS, overlap, owner_of, same_contents
from ssagrad.runtime.origins import is_library_function, is_library_module, is_own_module
from ssagrad.runtime.structures import attributes_of, is_leaf, is_record, part_shadow, parts_of
from ssagrad.runtime.sweep import Call, Pair, Poison, Sweep, any_shadow

ATOMS = NUMBERS | {str, bytes, type(None), range, slice, np.ufunc, types.CodeType}
ACTIVE_KEYS = "<active keys>"  # in the shadow of a dict, the shadows of those keys that have one


class ViewOf(NamedTuple):
    """The shadow of a dict's keys, values or items."""

    mapping: dict
    shadow: Any
    kind: str


class Paired:
    """An iterator made in differentiated code. `pairs` yields each item with its shadow."""

    def __init__(self, sweep: Sweep, pairs: Any) -> None:
        self.sweep, self.pairs = sweep, pairs
        self.returned: Pair = None, None

    def __iter__(self) -> "Paired":
        return self

    def __next__(self) -> Any:
        item, shadow = next(self.pairs)
        if is_active(self.sweep, [item], [shadow]):
            self.sweep.leaks += 1
        return item

    def send(self, value: Any) -> Any:
        return self.pairs.send(None if value is None else (value, None))[0]

    def throw(self, error: BaseException) -> Any:
        return self.pairs.throw(error)[0]

    def close(self) -> None:
        self.pairs.close()


def referenced_names(code: types.CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from referenced_names(constant)


def contents(value: Any) -> dict[Any, Any] | None:
    """What a mutable container, an object or a cell holds now."""
    if type(value) is types.CellType:
        return {"cell_contents": value.cell_contents} if is_filled(value) else {}
    return parts_of(value)


class Survey:
    """Everything that a call could read or write, given its arguments."""

    def __init__(self, sweep: Sweep, values: Sequence[Any], shadows: Sequence[Any], thorough: bool = True) -> None:
        self.sweep = sweep
        self.active = False
        self.lazy = False  # it holds an iterator, which may turn out to be active
        self.tables = False  # it holds something of pandas
        self.arrays: list[Pair] = []
        self.containers: list[tuple[Any, Any, dict]] = []
        pending, seen = list(zip(values, shadows)), set()
        while pending and (thorough or not self.active):
            value, shadow = pending.pop()
            if type(value) in ATOMS:
                self.active = self.active or shadow is not None
            elif (id(value), id(shadow)) not in seen:
                seen.add((id(value), id(shadow)))
                pending += self.visit(value, shadow)

    def visit(self, value: Any, shadow: Any) -> list[Pair]:
        if isinstance(value, (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType)):
            return [(value.__self__, shadow), (getattr(value, "__func__", None), None)]
        if type(value) is Paired:
            self.lazy = True
            return []
        if isinstance(value, types.ModuleType):
            return []
        shadow = self.sweep.find(value, shadow)
        if type(shadow) is ViewOf:
            keys_only = shadow.kind == "keys" and part_shadow(self.sweep.find(*shadow[:2]), ACTIVE_KEYS) is None
            return [] if keys_only else [shadow[:2]]
        if isinstance(value, np.ndarray):
            self.arrays.append((value, shadow))
            self.active = self.active or shadow is not None
            return []
        parts = contents(value)
        if parts is None:
            self.tables = self.tables or str(type(value).__module__).startswith("pandas")
            self.active = self.active or shadow is not None and type(shadow) is not dict
            named = shadow.items() if type(shadow) is dict else ()
            noted = [(getattr(value, name, None), part) for name, part in named]
            noted += self.sweep.captives.get(id(value), ())
            return noted + self.behind(value) if self.sweep.table and type(shadow) is not Poison else noted
        if not isinstance(value, tuple):
            self.containers.append((value, shadow, parts))
        self.active = self.active or type(shadow) is dict and ACTIVE_KEYS in shadow
        if shadow is None:
            return [(part, None) for part in (*parts.values(), type(value)) if type(part) not in ATOMS]
        return [(type(value), None), *((part, part_shadow(shadow, key)) for key, part in parts.items())]

    def behind(self, value: Any) -> list[Pair]:
        """What a function, a class or a library's object can reach."""
        if type(value) is types.FunctionType:
            found: list[Pair] = [
                (part, None) for part in (*(value.__closure__ or ()), value.__defaults__, value.__kwdefaults__)
            ]
            if is_library_function(value) or is_own_module(value.__module__):
                return found
            scope, shadows = value.__globals__, self.sweep.find(value.__globals__)
            names = [name for name in referenced_names(value.__code__) if name in scope]
            return found + [(scope[name], part_shadow(shadows, name)) for name in names]
        if isinstance(value, type):
            own = [base for base in value.__mro__ if not is_library_module(base.__module__)]
            return [(member, None) for base in own for member in vars(base).values()]
        if isinstance(value, functools.partial):
            return [(value.func, None), (value.args, None), (value.keywords, None)]
        if isinstance(value, (property, staticmethod, classmethod)):
            return [(getattr(value, "fget", None) or getattr(value, "__func__", None), None)]
        if isinstance(value, (set, frozenset)):
            return [(item, None) for item in value]
        # A wrapper such as `np.vectorize` holds a function, a result object arrays, and a generator its variables.
        held = gc.get_referents(value) if type(value) is types.GeneratorType else attributes_of(value).values()
        kinds = np.ndarray, types.GeneratorType
        return [(part, None) for part in held if callable(part) or isinstance(part, kinds) or is_record(part)]

    def mutable_parts(self) -> list[Pair]:
        return [*self.arrays, *(entry[:2] for entry in self.containers)]


def is_active(sweep: Sweep, values: Sequence[Any], shadows: Sequence[Any]) -> bool:
    """Whether anything within reach of `values` may have a derivative."""
    survey = Survey(sweep, values, shadows, thorough=False)
    return survey.active or survey.lazy


def describe_callee(callee: Any) -> str:
    return getattr(callee, "__name__", None) or type(callee).__name__


def general_remedy(name: str) -> str:
    return (
        f"Give it one with @ssagrad.rrule({name}), "
        "or pass its arguments through ssagrad.stop_gradient if this term should count as a constant."
    )


def writes_to_table(callee: Any, names: tuple[str, ...]) -> bool:
    return callee is operator.setitem or any(callee is each for each in OUT_OF_PLACE) or "inplace" in names


def call_opaque(sweep: Sweep, callee: Any, shadow: Any, call: Call, problem: str = "", remedy: str = "") -> Pair:
    values, shadows = (callee, *call.args), (shadow, *call.shadows)
    is_inert = not sweep.table and not sweep.watched and not any_shadow(shadows)
    if is_inert and {Paired, np.ndarray}.isdisjoint(map(type, values)):
        return call_plainly(callee, call.args, call.names), None
    survey, leaks = Survey(sweep, values, shadows), sweep.leaks
    watchful = survey.active or survey.lazy
    copies = [array.copy() if watchful and array.flags.writeable else None for array, _ in survey.arrays]
    parts = survey.mutable_parts()
    references = [sys.getrefcount(part) for part, _ in parts]
    result = call_plainly(callee, call.args, call.names)
    counts = zip(references, [sys.getrefcount(part) for part, _ in parts])
    kept = [pair for pair, (before, after) in zip(parts, counts) if after > before]
    holders = list(filter(may_remember, (getattr(callee, "__self__", callee), *call.args)))
    for value in [*holders, *[result] * is_stateful(result)] if kept else ():
        sweep.pinned.append(value)
        sweep.captives.setdefault(id(value), []).extend(kept)
    name = describe_callee(callee)
    poison = None
    if survey.active or sweep.leaks != leaks:
        problem = problem or f"`{name}` has no derivative rule, and is compiled or library code."
        poison = Poison(call_chain(), problem, remedy or general_remedy(name))
    if poison and survey.tables and writes_to_table(callee, call.names):
        raise poison._replace(problem="Active data is written to pandas here, where it cannot be followed.").error()
    taint = Taint(sweep, poison, survey)
    for container, held, before in survey.containers:
        taint.changes(container, held, before)
    if poison is None:
        return result, None
    for (array, held), original in zip(survey.arrays, copies):
        if original is not None and not same_contents(array, original):
            if held is not None:
                problem = f"`{name}` has no derivative rule, and wrote to an array that is being differentiated."
                raise poison._replace(problem=problem).error()
            if type(array) is np.ndarray and is_leaf(array):
                sweep.write(sweep.ensure(array), ..., sweep.unknown(array, poison))
    # What went in may come out of the same object later, as from a cache, a queue or a stream.
    for value in holders:
        if sweep.find(value) is None:
            sweep.register(value, poison)
    return result, taint.shadow(result)


def may_remember(value: Any) -> bool:
    from_numpy = str(type(value).__module__).startswith(("numpy", "scipy.stats", "pandas"))
    return is_stateful(value) and not from_numpy


def is_stateful(value: Any) -> bool:
    stateless = (
        type,
        types.ModuleType,
        types.FunctionType,
        types.MethodDescriptorType,
        types.WrapperDescriptorType,
        np.ndarray,
        Paired,
    )
    return type(value) not in ATOMS and not isinstance(value, stateless) and contents(value) is None


class Taint:
    """Makes the shadows of what an opaque call produced."""

    def __init__(self, sweep: Sweep, poison: Poison | None, survey: Survey | None = None) -> None:
        self.sweep, self.poison = sweep, poison
        self.arrays = survey.arrays if survey else []
        self.known = {id(part): shadow for part, shadow in survey.mutable_parts()} if survey else {}

    def shadow(self, value: Any) -> Any:
        if self.poison is None or value is None or type(value) is Paired:
            return None
        if id(value) in self.known:
            return self.known[id(value)]
        if is_leaf(value):
            shadow = self.sweep.unknown(value, self.poison)
            if type(value) is np.ndarray and any(overlap(value, array) for array, _ in self.arrays):
                self.sweep.sealed[id(owner_of(shadow))] = self.poison
                self.sweep.pinned.append(shadow)
            return shadow
        if type(value) in NUMBERS or type(value) is np.ndarray and value.dtype == bool:
            return None
        if type(value) is np.ndarray or (parts := contents(value)) is None:
            return self.poison
        if isinstance(value, tuple):
            return tuple(map(self.shadow, value))
        self.known[id(value)] = shadow = self.sweep.find(value)
        if shadow is None:
            self.known[id(value)] = shadow = self.sweep.ensure(value)
            for key, part in parts.items():
                shadow[key] = self.shadow(part)
            if isinstance(value, dict) and (keys := [key for key in value if type(key) is not str]):
                shadow[ACTIVE_KEYS] = {key: self.shadow(key) for key in keys}
        return shadow

    def changes(self, container: Any, shadow: Any, before: dict) -> None:
        """Bring a container's shadow into line with what the call left in it."""
        after = contents(container) or {}
        changed = {key for key, part in after.items() if key not in before or before[key] is not part}
        is_unchanged = not changed and len(after) == len(before)
        is_inactive = shadow is None and self.poison is None
        if is_unchanged or is_inactive or type(shadow) is Poison:
            return
        shadows = {
            key: self.shadow(part) if key in changed else part_shadow(shadow, key) for key, part in after.items()
        }
        shadow = self.sweep.ensure(container, shadow)
        shadow.clear()
        if isinstance(shadow, (list, deque)):
            shadow.extend(shadows.values())
        else:
            shadow.update(shadows)
