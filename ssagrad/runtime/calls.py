"""Decide at run time what a call in untyped code means."""

import dataclasses
import inspect
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ssagrad.runtime.arrays import apply_rule, write_array
from ssagrad.runtime.attributes import initialise_dataclass
from ssagrad.runtime.binding import bind, call_plainly, class_attribute, is_generated, is_named_tuple
from ssagrad.runtime.containers import dict_of
from ssagrad.runtime.custom import call_custom
from ssagrad.runtime.entries import Entry, is_bound
from ssagrad.runtime.iterators import generator_pairs, tuple_of, user_method
from ssagrad.runtime.opaque import Paired, call_opaque, describe_callee, is_active
from ssagrad.runtime.operators import can_enter
from ssagrad.runtime.origins import is_library_function, is_library_module, is_user_function
from ssagrad.runtime.structures import part_shadow
from ssagrad.runtime.sweep import Call, Pair, Sweep

STARRED = inspect.CO_VARARGS | inspect.CO_VARKEYWORDS
PLAIN_ALLOCATORS = (object.__new__, list.__new__, dict.__new__, types.SimpleNamespace.__new__)


def call_with(sweep: Sweep, names: tuple[str, ...], callee: Any, shadow: Any, *flat: Any) -> Pair:
    while True:
        entry = sweep.program.entry(callee)
        if entry is None and (family := family_entry(sweep.program.entry, callee)):
            callee, shadow, flat = family.definition, None, (callee, shadow, *flat)
        elif entry is not None:
            result = call_entry(sweep, entry, names, callee, shadow, flat)
            if result is not None:
                return result
            callee, shadow = entry.definition or callee, None
        cls = type(callee)
        if cls is types.FunctionType and not is_library_function(callee):
            break
        if cls is types.MethodType:
            callee, shadow, flat = callee.__func__, None, (callee.__self__, shadow, *flat)
        elif (method := unbound_method(callee)) is not None:
            callee, shadow, flat = method, None, (callee.__self__, shadow, *flat)
        elif str(cls.__module__).startswith("numba") and hasattr(callee, "py_func"):
            callee = callee.py_func
        elif isinstance(callee, type) and (result := construct(sweep, callee, names, flat)) is not None:
            return result
        elif can_enter(sweep, method := class_attribute(cls, "__call__")):
            callee, shadow, flat = method, None, (callee, shadow, *flat)
        else:
            return call_opaque(sweep, callee, shadow, Call(flat[::2], flat[1::2], names))
    code, given = callee.__code__, flat
    if names or len(flat) != 2 * code.co_argcount or code.co_kwonlyargcount or code.co_flags & STARRED:
        pairs = bind_pairs(sweep, callee, names, flat)
        if pairs is None:
            return call_plainly(callee, flat[::2], names), None  # for Python's own error
        flat = tuple([part for pair in pairs for part in pair])
    if code.co_name == "__init__" and is_generated(callee) and dataclasses.is_dataclass(flat[0]):
        return initialise_dataclass(sweep, callee, list(zip(flat[::2], flat[1::2])))
    procedure = sweep.program.procedure(callee)
    if type(procedure) is tuple:
        return call_opaque(sweep, callee, shadow, Call(given[::2], given[1::2], names), *procedure)
    if code.co_flags & inspect.CO_GENERATOR:
        paired = Paired(sweep, None)
        paired.pairs = generator_pairs(paired, procedure.untyped()(sweep, callee, None, *flat))
        return paired, None
    return procedure.run(sweep, callee, None, *flat)


def family_entry(find_entry: Callable[[Any], Entry | None], callee: Any) -> Entry | None:
    """The entry for all the functions that a library makes from one code. Its definition takes the function first."""
    return find_entry(callee.__code__) if type(callee) is types.FunctionType and is_library_function(callee) else None


def call_entry(
    sweep: Sweep, entry: Entry, names: tuple[str, ...], callee: Any, shadow: Any, flat: tuple
) -> Pair | None:
    """The result of a call that has an entry, or None if its definition or its own source is to be compiled."""
    if entry.twin is not None and not names and entry.custom is None:
        return entry.twin(sweep, *flat)
    if entry.dispatch is not None:
        return entry.dispatch(sweep, callee, *flat)
    if type(callee) is np.ufunc and len(flat) == 2 * callee.nin + 2 and not names:
        names = ("out",)
    call = Call(flat[::2], flat[1::2], names)
    if entry.custom is not None and is_active(sweep, (callee, *call.args), (shadow, *call.shadows)):
        if type(callee) is types.MethodType and is_active(sweep, [callee.__self__], [shadow]):
            problem = "The rule of a bound method cannot give its receiver's cotangent."
            return call_opaque(sweep, callee, shadow, call, problem)
        return call_custom(sweep, callee, entry.custom, call)
    if "out" in names and "where" not in names and type(call.args[names.index("out") - len(names)]) is np.ndarray:
        return call_with_out(sweep, names, callee, shadow, flat)
    if entry.constant and "out" not in names and "file" not in names:
        return call_plainly(callee, call.args, names), None
    if entry.rule is not None and (plan := entry.rule.plan(len(call.args), names)) is not None:
        result = apply_rule(sweep, callee, entry.rule, plan, call)
        if result is not None:
            return result
    if not entry.lazy and not is_active(sweep, (callee, *call.args), (shadow, *call.shadows)):
        return call_opaque(sweep, callee, shadow, call)
    if definition_accepts(entry, call):
        return None
    name = describe_callee(call.args[0] if entry.is_go_between else callee)
    if entry.refusal:
        problem = f"`{name}` has no derivative: {entry.refusal}"
    else:
        problem = f"`{name}` has no derivative rule for these arguments{': ' * bool(names)}{', '.join(names)}."
    return call_opaque(sweep, callee, shadow, call, problem)


def definition_accepts(entry: Entry, call: Call) -> bool:
    """Whether an entry's definition can stand for a call. A subclass of arrays may give it another meaning."""
    if entry.definition is None:
        return False
    if not entry.lazy:
        for arg in call.args:
            if isinstance(arg, np.ndarray) and type(arg) not in (np.ndarray, np.memmap):
                return False
    return bind(entry.definition, call.args, call.names, lambda *_: None, tuple, dict) is not None


def call_with_out(sweep: Sweep, names: tuple[str, ...], callee: Any, shadow: Any, flat: tuple) -> Pair:
    """`f(..., out=a)` is `a[...] = f(...)`."""
    at = len(flat) - 2 * (len(names) - names.index("out"))
    out, s_out = flat[at : at + 2]
    other_names = tuple([name for name in names if name != "out"])
    y, s_y = sweep.call_with(other_names, callee, shadow, *flat[:at], *flat[at + 2 :])
    if not np.can_cast(np.result_type(y), out.dtype, "same_kind"):
        return call_opaque(sweep, callee, shadow, Call(flat[::2], flat[1::2], names))
    write_array(sweep, out, s_out, ..., y, s_y)
    return out, s_out


def unbound_method(callee: Any) -> Any:
    """The function behind a bound method of a built-in class."""
    if type(callee) is types.MethodWrapperType:
        return getattr(callee.__objclass__, callee.__name__)
    if isinstance(callee, types.BuiltinMethodType) and is_bound(callee) and not isinstance(callee.__self__, type):
        for base in type(callee.__self__).__mro__:
            method = base.__dict__.get(callee.__name__)
            if type(method) is types.MethodDescriptorType:
                return method
    return None


def bind_pairs(sweep: Sweep, function: Any, names: tuple[str, ...], flat: tuple) -> list[Pair] | None:
    shadows = sweep.table.get(id(function))

    def default(key: int | str, value: Any) -> Pair:
        return value, part_shadow(part_shadow(shadows, "__defaults__" if type(key) is int else "__kwdefaults__"), key)

    pairs = list(zip(flat[::2], flat[1::2]))
    return bind(function, pairs, names, default, tuple_of, lambda named: dict_of(sweep, named))


def construct(sweep: Sweep, cls: Any, names: tuple[str, ...], flat: tuple) -> Pair | None:
    """Call a class, unless its instances are made in ways that cannot be followed."""
    if class_attribute(type(cls), "__call__") is not type.__call__:
        return None
    new = cls.__new__
    if is_named_tuple(cls) and is_generated(new):
        pairs = bind_pairs(sweep, new, names, (cls, None, *flat))
        return call_plainly(cls, flat[::2], names), None if pairs is None else tuple_of(pairs[1:])[1]
    shadow = None
    if is_user_function(new):
        instance, shadow = sweep.call_with(names, new, None, cls, None, *flat)
    elif issubclass(cls, BaseException):
        instance = call_plainly(new, (cls, *flat[::2]), names)
        initialise_exception(sweep, instance, None, *flat[: len(flat) - 2 * len(names)])
        if not user_method(instance, "__init__"):
            call_plainly(instance.__init__, flat[::2], names)
            return instance, None
    elif is_library_module(cls.__module__) or new not in PLAIN_ALLOCATORS:
        return None
    elif cls.__init__ is object.__init__:
        return call_plainly(cls, flat[::2], names), None
    else:
        instance = new(cls)
    if isinstance(instance, cls) and type(instance).__init__ is not object.__init__:
        sweep.call_with(names, type(instance).__init__, None, instance, shadow, *flat)
    return instance, shadow


def initialise_exception(sweep: Sweep, error: BaseException, _: Any, *flat: Any) -> Pair:
    error.args, shadow = tuple_of(list(zip(flat[::2], flat[1::2])))
    if shadow is not None or id(error) in sweep.table:
        sweep.ensure(error)["args"] = shadow
    return None, None
