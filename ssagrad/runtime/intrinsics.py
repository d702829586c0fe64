"""Python's syntax as functions, so that every operation in the IR is a call with a plain meaning."""

import builtins
import itertools
import operator
import types
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np


def identity(value: Any) -> Any:
    """With several results, this takes a tuple apart."""
    return value


def make_tuple(*items: Any) -> tuple:
    return items


def make_list(*items: Any) -> list:
    return list(items)


def make_set(*items: Any) -> set:
    return set(items)


def make_dict(*keys_and_values: Any) -> dict:
    return dict(zip(keys_and_values[::2], keys_and_values[1::2]))


def push(tape: list, slot: object, *values: Any) -> None:
    tape.append(values[0] if len(values) == 1 else values)


def pop(tape: list, slot: object) -> Any:
    """Undo a `push`. `slot` is for the compiler: it names the push."""
    return tape.pop()


def make_cell() -> types.CellType:
    return types.CellType()


def load_cell(cell: types.CellType, name: str, is_free: bool) -> Any:
    try:
        return cell.cell_contents
    except ValueError:
        raise (NameError(f"cannot access free variable {name!r}") if is_free else unbound(name)) from None


def store_cell(cell: types.CellType, value: Any) -> None:
    cell.cell_contents = value


def clear_cell(cell: types.CellType) -> None:
    del cell.cell_contents


def is_filled(cell: types.CellType) -> bool:
    try:
        cell.cell_contents
    except ValueError:
        return False
    return True


def unbound(name: str) -> UnboundLocalError:
    return UnboundLocalError(f"cannot access local variable {name!r} where it is not associated with a value")


def closure_cell(function: Any, position: int) -> types.CellType:
    return function.__closure__[position]


def globals_of(function: Any) -> dict[str, Any]:
    return function.__globals__


def load_global(function: Any, name: str) -> Any:
    try:
        return function.__globals__[name]
    except KeyError:
        if hasattr(builtins, name):
            return getattr(builtins, name)
        raise NameError(f"name {name!r} is not defined", name=name) from None


def make_function(parent: Any, path: tuple[int, ...], defaults: tuple, keywords: dict | None, *cells: Any) -> Any:
    """The function whose code is found by following `path` through the constants of `parent`."""
    function = types.FunctionType(nested_code(parent.__code__, path), parent.__globals__, None, defaults or None, cells)
    function.__kwdefaults__ = keywords
    return function


def inner_codes(code: types.CodeType) -> list[types.CodeType]:
    """The functions directly inside `code`. Only some Pythons make comprehensions functions, so none is counted."""
    constants = [each for each in code.co_consts if isinstance(each, types.CodeType)]
    return [inner for each in constants for inner in (inner_codes(each) if each.co_name.endswith("comp>") else [each])]


def nested_code(code: types.CodeType, path: tuple[int, ...]) -> types.CodeType:
    for position in path:
        code = inner_codes(code)[position]
    return code


def apply(function: Callable[..., Any], args: list, keywords: dict[str, Any]) -> Any:
    return function(*args, **keywords)


def merge_keywords(*groups: dict[str, Any]) -> dict[str, Any]:
    merged = {}
    for group in groups:
        for key in group:
            if key in merged:
                raise TypeError(f"got multiple values for keyword argument {key!r}")
            merged[key] = group[key]
    return merged


def square_of_call(callee: Any, result: Any, /, *args: Any, **keywords: Any) -> Any:
    """`callee(*args, **keywords) ** 2`, given that call's result. The square of a magnitude is smooth at zero."""
    return result**2


def external(function: Callable[..., Any], /, *args: Any, **keywords: Any) -> Any:
    """A call in typed code that is made for its effect, so that it is never moved, repeated or dropped."""
    return function(*args, **keywords)


def unpack(iterable: Any, count: int, star: int | None = None) -> tuple:
    """The values for `count` targets. The one at position `star` collects the rest in a list."""
    items = list(iterable if star is not None else itertools.islice(iterable, count + 1))
    check_unpacking(len(items), count, star)
    if star is None:
        return tuple(items)
    end = len(items) - (count - star - 1)
    return (*items[:star], items[star:end], *items[end:])


def check_unpacking(found: int, count: int, star: int | None) -> None:
    if star is None and found > count:
        raise ValueError(f"too many values to unpack (expected {count})")
    if found < count - (star is not None):
        expected = count if star is None else f"at least {count - 1}"
        raise ValueError(f"not enough values to unpack (expected {expected}, got {found})")


def relay(source: Any, replies: list[tuple[str, Any]]) -> Any:
    """The items of `yield from source`. After each, `replies` holds what was sent or thrown, which is passed on."""
    for item in source:
        yield item
        while (reply := replies.pop())[1] is not None:
            if reply[0] == "throw" and not hasattr(source, "throw"):
                raise reply[1]
            try:
                item = getattr(source, reply[0])(reply[1])
            except StopIteration:
                return
            yield item


def returned_value(iterator: Any) -> Any:
    """The value of `yield from iterator`, once it is exhausted."""
    return getattr(iterator, "returned", (None,))[0]


def format_value(value: Any, conversion: int, spec: str) -> str:
    convert: Any = {ord("s"): str, ord("r"): repr, ord("a"): ascii}.get(conversion)
    return format(convert(value) if convert else value, spec)


def join_text(*parts: str) -> str:
    return "".join(parts)


def import_module(function: Any, name: str, wanted: tuple[str, ...], level: int) -> types.ModuleType:
    return __import__(name, function.__globals__, None, wanted, level)


def may_swallow(manager: Any) -> bool:
    """Whether leaving a `with` block might stop an exception."""
    return not isinstance(manager, (np.errstate, warnings.catch_warnings))


def expect_errors(change: int, error: BaseException | None = None) -> None:
    """Marks the start (1) and the end (-1) of code whose exceptions may be caught, with any that ended it."""


def is_sequence(subject: Any) -> bool:
    """Whether a sequence pattern applies."""
    return isinstance(subject, Sequence) and not isinstance(subject, (str, bytes, bytearray))


def is_mapping(subject: Any) -> bool:
    return isinstance(subject, Mapping)


def matched_attribute(cls: type, position: int) -> str | None:
    """The attribute that a class pattern's positional argument reads; None stands for the subject itself."""
    if not hasattr(cls, "__match_args__") and position == 0 and cls.__module__ == "builtins":
        return None
    names = getattr(cls, "__match_args__", ())
    if position >= len(names):
        raise TypeError(f"{cls.__name__}() accepts {len(names)} positional sub-patterns")
    return names[position]


# The syntax node of each operator, and its function. In-place forms are named as in `operator`.
BINARY_OPERATORS: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "MatMult": operator.matmul,
    "LShift": operator.lshift,
    "RShift": operator.rshift,
    "BitAnd": operator.and_,
    "BitOr": operator.or_,
    "BitXor": operator.xor,
}
COMPARISONS: dict[str, Callable[..., Any]] = {
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Is": operator.is_,
    "IsNot": operator.is_not,
}
UNARY_OPERATORS: dict[str, Callable[..., Any]] = {
    "USub": operator.neg,
    "UAdd": operator.pos,
    "Invert": operator.invert,
    "Not": operator.not_,
}
IN_PLACE = {plain: getattr(operator, "i" + plain.__name__.rstrip("_")) for plain in BINARY_OPERATORS.values()}
OUT_OF_PLACE = {in_place: plain for plain, in_place in IN_PLACE.items()}
