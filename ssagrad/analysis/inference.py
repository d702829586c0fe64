"""Result types, found by calling each primitive on small dummies, so that NumPy's promotion rules are not restated."""

import itertools
import operator
import warnings
from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np

from ssagrad.ir import types
from ssagrad.ir.nodes import Const, Operand
from ssagrad.ir.types import Array, Numeric, Scalar, Tuple, Type
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import primitives
from ssagrad.runtime.binding import call_plainly
from ssagrad.runtime.errors import Location
from ssagrad.runtime.memory import overlap


class Untypable(Exception):
    """Code that cannot be specialised. That costs time and nothing else: it runs untyped."""

    loc: Location | None = None


def dummies(type_: Type, size: int = 3, fill: float = 0.5) -> list[Any]:
    """One value for each class that `type_` allows. Integers equal `size`, and so do all lengths."""
    match type_:
        case Scalar():
            return [cls(size if np.dtype(cls).kind in "iu" else fill) for cls in sorted(type_.classes, key=str)]
        case Array(dtype=dtype, ndim=ndim):
            array = np.full((size,) * ndim, fill if dtype.kind in "fcb" else 0, dtype)
            return [array + np.eye(size, dtype=dtype) if ndim > 1 and dtype.kind in "fc" else array]
        case Tuple(items=items):
            return list(itertools.product(*(dummies(item, size, fill) for item in items)))
    if type_ is types.SLICE:
        return [slice(None)]
    return [... if type_ is types.ELLIPSIS else None]


def constant_key(value: Any) -> object:
    """Equal for constants that are interchangeable, which 1, 1.0 and True are not."""
    if isinstance(value, tuple):
        return type(value), *map(constant_key, value)
    if isinstance(value, int | float | complex | np.generic | str | slice | range | np.dtype):
        return type(value), repr(value)
    return id(value)


def join_all(found: Sequence[Type]) -> Type | None:
    joined: Type | None = found[0]
    for each in found[1:]:
        joined = joined and types.join(joined, each)
    return joined


def common_type(results: Sequence[Any], loose: bool) -> Type:
    found = [types.type_of(result) for result in results]
    joined = join_all(found)
    if joined is None and loose and all(isinstance(each, Array) and each.ndim == results[0].ndim for each in found):
        return Array(np.result_type(*results), results[0].ndim)
    if joined is None or joined is types.OBJECT:
        raise Untypable("the type of a result cannot be told in advance")
    return joined


def is_undeclared_view(prim: Any, result: Any, args: Sequence[Any]) -> bool:
    """Whether one of the rules' own helpers gave back an argument's memory, which its rule does not say."""
    if type(result) is not np.ndarray or not str(getattr(prim, "__module__", "")).startswith("ssagrad.rules"):
        return False
    entry = find_entry(prim)
    if entry and entry.rule and entry.rule.view:
        return False
    return any(type(arg) is np.ndarray and overlap(arg, result) for arg in args)


def trial_calls(prim: Any, args: Sequence[Any], names: Sequence[str]) -> Iterator[Any]:
    """Results at two sizes, which shows up a rank that depends on them. `args` holds types and constants."""
    for size in (3, 1):
        for fill in (0.5, 1.5):
            choices = [[arg.value] if isinstance(arg, Const) else dummies(arg, size, fill) for arg in args]
            try:
                with np.errstate(all="ignore"), warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    results = [call_plainly(prim, values, names) for values in itertools.product(*choices)]
            except Exception:
                continue
            if is_undeclared_view(prim, results[0], [each[0] for each in choices]):
                raise Untypable(f"`{prim.__name__}` gives back the memory of an argument")
            yield from results
            break
        else:
            if size == 3:
                raise Untypable(f"`{getattr(prim, '__name__', prim)}` rejects arguments of these types")


def index_dummy(type_: Type) -> Any:
    if isinstance(type_, Tuple):
        return tuple(map(index_dummy, type_.items))
    if isinstance(type_, Scalar) and not all(np.dtype(cls).kind in "iu" for cls in type_.classes):
        raise Untypable("an index may not be an integer")
    return 0 if isinstance(type_, Scalar) else dummies(type_)[0]


def is_double(type_: Type) -> bool:
    return isinstance(type_, Scalar) and type_.dtype == float


def is_basic_index(type_: Type) -> bool:
    return not any(isinstance(item, Array) for item in (type_.items if isinstance(type_, Tuple) else [type_]))


def shaped_type(prim: Any, source: Type, shape: Type) -> Type:
    """For the primitives that take a shape, which dummies would not fit."""
    if not isinstance(source, Numeric):
        raise Untypable("only numbers can be reshaped")
    ndim = len(shape.items) if isinstance(shape, Tuple) else 1
    stays_scalar = prim is primitives.unbroadcast or prim is np.reshape and isinstance(source, Scalar)
    return Scalar(frozenset({source.dtype.type})) if stays_scalar and not ndim else Array(source.dtype, ndim)


KNOWN: dict[Hashable, Type] = {}


def infer(prim: Any, args: Sequence[Operand], names: tuple[str, ...] = (), loose: bool = False) -> Type:
    """The type of a call's result. If `loose`, a choice between float32 and float64 arrays is settled on the wider."""
    if prim in (np.reshape, np.broadcast_to, primitives.spread, primitives.unbroadcast) and len(args) == 2:
        return shaped_type(prim, args[0].type, args[1].type)
    if prim is operator.getitem:
        given: list[Any] = [args[0].type, Const(index_dummy(args[1].type))]
        key: Hashable = prim, args[0].type, args[1].type
    else:
        given = [arg if isinstance(arg, Const) and not isinstance(arg.type, Array) else arg.type for arg in args]
        key = prim, names, loose, *(constant_key(arg.value) if isinstance(arg, Const) else arg for arg in given)
    if key not in KNOWN:
        if len(KNOWN) > 50_000:
            KNOWN.clear()
        rule = getattr(find_entry(prim), "rule", None)
        results = list(trial_calls(rule and rule.like or prim, given, names))
        if prim is operator.pow and not isinstance(args[1], Const) and int in map(type, results):
            results.append(0.5)  # from a negative exponent
        KNOWN[key] = common_type(results, loose)
    return KNOWN[key]
