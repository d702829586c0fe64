"""Operators and text, at specialisation time."""

import operator
import types
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import fold
from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import Const, Operand, Value
from ssagrad.ir.types import OBJECT, kind_of
from ssagrad.rules.registry import find_entry
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.binding import MISSING, class_attribute, operator_methods, operator_names
from ssagrad.runtime.operators import gives_way
from ssagrad.runtime.surgery import stop_gradient
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.containers import value_to_store
from ssagrad.specialize.objects import from_class
from ssagrad.specialize.static import Items, Record, Static, Unknown, as_items, class_of, is_array, is_number, is_scalar

COMPARISONS = [each for each in intrinsics.COMPARISONS.values() if each not in (operator.is_, operator.is_not)]
BITWISE = {operator.and_, operator.or_, operator.xor, operator.lshift, operator.rshift, operator.invert}


def is_text(value: Static) -> bool:
    if isinstance(value, Const):
        return isinstance(value.value, str)
    return isinstance(value, Value) and value.type is OBJECT


def is_sequence(value: Static) -> bool:
    return isinstance(value := as_items(value), Items | Record) and value.cls in (list, tuple, range)


def arithmetic(spec: Specialiser, function: Any, a: Operand, b: Operand) -> Operand:
    if function in BITWISE and spec.integers_are_active and "b" not in (kind_of(a.type), kind_of(b.type)):
        raise Untypable("the bits of an integer that is being differentiated are used")
    result = spec.apply(function, a, b)
    if function is operator.pow and not spec.derived:
        is_python = isinstance(result, Value) and float in getattr(result.type, "classes", ())
        may_be_fraction = kind_of(b.type) == "f" and not (isinstance(b, Const) and b.value % 1 == 0)
        if is_python and may_be_fraction:  # Python's power of a negative number is then complex
            spec.add(primitives.require_real, [result])
    return result


def declines(function: Any, method: Any, own: Static, other: Static) -> bool:
    """Whether `own` is a number whose method leaves the operation to `other`."""
    if is_scalar(own) and not hasattr(class_of(other), "__len__"):
        return True
    if is_array(own) and isinstance(other, Unknown):
        return gives_way(np.empty(0), other.source.example)
    is_repetition = function is operator.mul and is_sequence(other)
    return is_repetition and is_number(own) and type(method) is types.WrapperDescriptorType


@handles(*intrinsics.BINARY_OPERATORS.values(), *COMPARISONS)
def binary(spec: Specialiser, function: Any, a: Static, b: Static) -> Static:
    if is_array(a) and is_sequence(b) or is_sequence(a) and is_array(b):
        a, b = spec.numeric(a), spec.numeric(b)
    if is_number(a) and is_number(b):
        return arithmetic(spec, function, a, b)
    if isinstance(a, Const) and isinstance(b, Const) and (folded := fold(function, [a, b], ())):
        return folded
    if function in (operator.eq, operator.ne):
        equal = are_equal(spec, a, b)
        return equal if function is operator.eq else spec.call_on(operator.not_, equal)
    if is_text(a) and function in (operator.add, operator.mod):
        return spec.text(function, [a, b])
    for method, swapped in operator_methods(function, class_of(a), class_of(b)):
        own, other = (b, a) if swapped else (a, b)
        if declines(function, method, own, other):
            continue
        if is_number(own) or type(method) is not types.FunctionType and not find_entry(method):
            break
        result = spec.call(from_class(spec, own, class_of(own), operator_names(function)[swapped]), [other])
        if not isinstance(result, Const) or result.value is not NotImplemented:
            return result
    raise Untypable(f"`{function.__name__}` is not specialised for these operands")


def are_equal(spec: Specialiser, a: Static, b: Static) -> Static:
    first, second = as_items(a), as_items(b)
    if isinstance(first, Items) and isinstance(second, Items) and first.cls is second.cls is tuple:
        equal: Static = Const(len(first.items) == len(second.items))
        for pair in zip(first.items, second.items) if equal.value else ():
            test = spec.call_on(operator.eq, *pair)
            if is_array(test):
                raise Untypable("tuples of arrays are compared")
            equal = test if isinstance(equal, Const) and equal.value else spec.apply(operator.and_, equal, test)
        return equal
    for value, other in ((a, b), (b, a)):
        is_text_or_none = isinstance(other, Const) and isinstance(other.value, str | None)
        if is_text_or_none and (is_scalar(value) or isinstance(value, Items)):
            return Const(False)
    raise Untypable("objects are compared")


@handles(*intrinsics.OUT_OF_PLACE)
def in_place(spec: Specialiser, function: Any, a: Static, b: Static) -> Static:
    plain, name = intrinsics.OUT_OF_PLACE[function], operator_names(function)[0]
    if is_array(a):
        b = value_to_store(spec, a, b)
        if b.type.ndim > a.type.ndim:
            raise Untypable("a result has more dimensions than the array that it is written to")
        update = next((prim for prim, each in primitives.UPDATES.items() if each is plain), None)
        if update and kind_of(a.type) in "fc":
            spec.add(update, [a, ..., b])
        else:
            spec.overwrite(a, spec.apply(plain, a, b))
        return a
    if isinstance(a, Record) and class_attribute(a.cls, name) is not MISSING:
        return spec.call(from_class(spec, a, a.cls, name), [b])
    return binary(spec, plain, a, b)


@handles(operator.neg, operator.pos, operator.invert, operator.abs, abs)
def unary(spec: Specialiser, function: Any, a: Static) -> Static:
    if is_number(a):
        return spec.apply(function, a)
    return spec.call(from_class(spec, a, class_of(a), operator_names(function)[0]), [])


@handles(operator.not_, bool, operator.truth)
def truth(spec: Specialiser, function: Any, a: Static) -> Static:
    return spec.apply(function, spec.truth(a))


@handles(intrinsics.format_value, intrinsics.join_text, intrinsics.unbound, str, repr, format)
def text(spec: Specialiser, function: Any, *args: Static) -> Static:
    return spec.text(function, args)


@handles(stop_gradient)
def stop(spec: Specialiser, _: Any, value: Static) -> Static:
    if isinstance(value, Items):
        return Items(value.cls, tuple(stop(spec, None, item) for item in value.items))
    if not isinstance(value, Value | Const):
        raise Untypable("`stop_gradient` is given a mutable container")
    return spec.emit(stop_gradient, value, type=value.type) if isinstance(value, Value) else value


@handles(np.float64, np.float32, np.complex128)
def cast(spec: Specialiser, cls: Any, value: Static) -> Static:
    return value if is_array(value) and value.type.ndim and value.type.dtype == cls else NotImplemented


@handles(np.real, np.conjugate)
def real_part(spec: Specialiser, function: Any, value: Static) -> Static:
    is_real = is_number(value) and kind_of(value.type) == "f" and (function is np.real or spec.derived)
    return value if is_real else NotImplemented


@handles(primitives.usually)
def usually(spec: Specialiser, _: Any, condition: Static) -> Static:
    return spec.emit(primitives.usually, condition, type=condition.type) if isinstance(condition, Value) else condition
