"""Operators in untyped code."""

import operator
from typing import Any

import numpy as np

from ssagrad.runtime.arrays import apply_rule, destination, is_array_like
from ssagrad.runtime.binding import class_attribute, operator_methods, operator_names
from ssagrad.runtime.intrinsics import COMPARISONS, OUT_OF_PLACE
from ssagrad.runtime.memory import NUMBERS
from ssagrad.runtime.opaque import call_opaque
from ssagrad.runtime.origins import is_user_function
from ssagrad.runtime.sweep import Call, Pair, Sweep, any_shadow

TESTS = frozenset(COMPARISONS.values())


def can_enter(sweep: Sweep, method: Any) -> bool:
    return is_user_function(method) or sweep.program.entry(method) is not None


def is_arithmetic(function: Any, a: Any, b: Any) -> bool:
    """Whether an operator works on the numbers in its operands."""
    if type(a) in NUMBERS and type(b) in NUMBERS or is_array_like(a) or is_array_like(b):
        return True
    for array, other in ((a, b), (b, a)):
        if type(array) is np.ndarray or isinstance(array, np.number) and function is not operator.mul:
            if type(other) in NUMBERS or type(other) is np.ndarray or type(other) in (list, tuple, range):
                return True
    return False


def on_numbers(sweep: Sweep, function: Any, call: Call) -> Pair:
    rule = sweep.program.entry(function).rule
    if rule is None:
        reads_bits = function is not operator.floordiv and function not in TESTS and any_shadow(call.shadows)
        return call_opaque(sweep, function, None, call) if reads_bits else (function(*call.args), None)
    result = apply_rule(sweep, function, rule, rule.plan(len(call.args), ()), call)
    return result or call_opaque(sweep, function, None, call)


def binary(sweep: Sweep, function: Any, a: Any, s_a: Any, b: Any, s_b: Any) -> Pair:
    if type(a) in NUMBERS and type(b) in NUMBERS:
        if s_a is None and s_b is None or function in TESTS and not sweep.observer:
            return function(a, b), None
    call = Call((a, b), (s_a, s_b))
    if is_arithmetic(function, a, b):
        y, s_y = on_numbers(sweep, function, call)
        if sweep.observer:
            sweep.observer(function, Call((function, a, b), (None, s_a, s_b)), y, s_y)
        return y, s_y
    for method, swapped in operator_methods(function, type(a), type(b)):
        if can_enter(sweep, method) and method.__name__ != "__eq__":
            y, s_y = sweep.call(method, None, b, s_b, a, s_a) if swapped else sweep.call(method, None, a, s_a, b, s_b)
            if y is not NotImplemented:
                return y, s_y
        elif not gives_way(*((b, a) if swapped else (a, b))):
            break
    return (function(a, b), None) if function in TESTS else call_opaque(sweep, function, None, call)


def gives_way(operand: Any, other: Any) -> bool:
    """Whether the operator method of a number or an array leaves `other` to its own method."""
    if not isinstance(operand, (np.ndarray, np.generic)):
        return type(operand) in NUMBERS
    if getattr(other, "__array_ufunc__", True) is None or getattr(other, "__array_priority__", 0) > 0:
        return True
    return type(operand) in NUMBERS and not hasattr(other, "__len__") and not hasattr(other, "__array__")


def unary(sweep: Sweep, function: Any, a: Any, s_a: Any) -> Pair:
    if type(a) in NUMBERS or type(a) is np.ndarray:
        return on_numbers(sweep, function, Call((a,), (s_a,)))
    method = class_attribute(type(a), operator_names(function)[0])
    if can_enter(sweep, method):
        return sweep.call(method, None, a, s_a)
    return call_opaque(sweep, function, None, Call((a,), (s_a,)))


def in_place(sweep: Sweep, function: Any, a: Any, s_a: Any, b: Any, s_b: Any) -> Pair:
    plain = OUT_OF_PLACE[function]
    if type(a) in NUMBERS or not hasattr(a, operator_names(function)[0]):
        return binary(sweep, plain, a, s_a, b, s_b)
    if type(a) is np.ndarray and is_arithmetic(plain, a, b):
        y, s_y = on_numbers(sweep, plain, Call((a, b), (s_a, s_b)))
        if np.shape(y) != a.shape or not np.can_cast(y.dtype, a.dtype, "same_kind"):
            return function(a, b), None  # for NumPy's own error
        shadow, s_y = destination(sweep, a, s_a, y, s_y)
        a[...] = y
        if shadow is not None:
            sweep.write(shadow, ..., s_y)
        return a, s_a
    method = class_attribute(type(a), operator_names(function)[0])
    if not can_enter(sweep, method):
        return call_opaque(sweep, function, None, Call((a, b), (s_a, s_b)))
    y, s_y = sweep.call(method, None, a, s_a, b, s_b)
    return binary(sweep, plain, a, s_a, b, s_b) if y is NotImplemented else (y, s_y)
