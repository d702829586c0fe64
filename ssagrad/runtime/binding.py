"""Python's rules for calls, attributes and operators, stated once for the compiler and for the run time."""

import dataclasses
import functools
import inspect
import types
from collections.abc import Callable, Iterator, Sequence
from typing import Any

MISSING: Any = object()


def parameter_names(code: types.CodeType) -> tuple[str, ...]:
    starred = bool(code.co_flags & inspect.CO_VARARGS) + bool(code.co_flags & inspect.CO_VARKEYWORDS)
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount + starred]


def bind(
    function: Any,
    args: Sequence[Any],
    names: Sequence[str],
    default: Callable[[int | str, Any], Any],
    pack_tuple: Callable[[list], Any],
    pack_dict: Callable[[dict], Any],
) -> list | None:
    """One value for each of `parameter_names`, or None if the call would raise. The last arguments have `names`.

    `default` gets a default's key in `__defaults__` or `__kwdefaults__`, and its value.
    """
    code, count = function.__code__, len(args) - len(names)
    positional, variables = code.co_argcount, code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    bound, rest, others = dict(zip(variables[:positional], args[:count])), list(args[positional:count]), {}
    for name, value in zip(names, args[count:]):
        if name not in variables[code.co_posonlyargcount :]:
            others[name] = value
        elif name in bound:
            return None
        else:
            bound[name] = value
    defaults, keyword_defaults = function.__defaults__ or (), function.__kwdefaults__ or {}
    for position, name in enumerate(variables):
        if name in bound:
            continue
        if positional - len(defaults) <= position < positional:
            bound[name] = default(position - positional, defaults[position - positional])
        elif name in keyword_defaults:
            bound[name] = default(name, keyword_defaults[name])
        else:
            return None
    values = [bound[name] for name in variables]
    if code.co_flags & inspect.CO_VARARGS:
        values.append(pack_tuple(rest))
    elif rest:
        return None
    if code.co_flags & inspect.CO_VARKEYWORDS:
        values.append(pack_dict(others))
    elif others:
        return None
    return values


def call_plainly(function: Any, args: Sequence[Any], names: Sequence[str]) -> Any:
    if not names:
        return function(*args)
    count = len(args) - len(names)
    return function(*args[:count], **dict(zip(names, args[count:])))


def class_attribute(cls: type, name: str, after: type | None = None) -> Any:
    """What the classes of an instance hold under `name`, unbound. `after` skips classes as `super` does."""
    for base in cls.__mro__[cls.__mro__.index(after) + 1 :] if after else cls.__mro__:
        if name in base.__dict__:
            return base.__dict__[name]
    return MISSING


def is_named_tuple(cls: type) -> bool:
    return issubclass(cls, tuple) and hasattr(cls, "_fields")


def is_generated(function: Any) -> bool:
    """Whether Python wrote a method itself, as it does for dataclasses and named tuples."""
    return type(function) is types.FunctionType and function.__code__.co_filename == "<string>"


def dataclass_fields(cls: type, init: Any) -> Iterator[tuple[dataclasses.Field, int | None, bool]]:
    """What a generated `__init__` assigns: each field, its parameter's position, and whether it is an `InitVar`."""
    owner: Any = next(base for base in cls.__mro__ if base.__dict__.get("__init__") is init)
    stored, parameters = dataclasses.fields(owner), parameter_names(init.__code__)
    for field in owner.__dataclass_fields__.values():
        if field.name in parameters:
            yield field, parameters.index(field.name), field not in stored
        elif field in stored and (field.default_factory, field.default) != (dataclasses.MISSING, dataclasses.MISSING):
            yield field, None, False


def asks_for_factory(value: Any) -> bool:
    """Whether `value` is the default that a generated `__init__` has for a field with a `default_factory`."""
    return type(value).__module__ == "dataclasses"


MIRRORED_COMPARISONS = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le", "eq": "eq", "ne": "ne"}


@functools.cache
def operator_names(function: Any) -> tuple[str, str]:
    """The special method of an operator, and the one that its right operand is asked for."""
    name = function.__name__.rstrip("_")
    return f"__{name}__", f"__{MIRRORED_COMPARISONS.get(name, 'r' + name)}__"


def operator_methods(function: Any, left: type, right: type) -> list[tuple[Any, bool]]:
    """The methods that a binary operator tries in turn, each with whether its operands are swapped."""
    name, reflected = operator_names(function)
    methods = [(class_attribute(left, name), False)]
    if right is not left:
        theirs = class_attribute(right, reflected)
        goes_first = issubclass(right, left) and theirs is not class_attribute(left, reflected)
        methods.insert(0 if goes_first else 1, (theirs, True))
    return [pair for pair in methods if pair[0] is not MISSING]
