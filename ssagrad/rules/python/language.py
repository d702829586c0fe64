"""The operations that Python's syntax lowers to."""

import logging
import operator
import time
import types
import warnings
from collections import OrderedDict, deque
from typing import Any

from ssagrad.rules.registry import constant, declare, twin
from ssagrad.runtime import arrays, attributes, calls, containers, intrinsics, iterators, operators, primitives, surgery
from ssagrad.runtime.opaque import Paired

declare(
    (*intrinsics.BINARY_OPERATORS.values(), operator.lt, operator.le, operator.gt, operator.ge),
    dispatch=operators.binary,
)
declare((operator.eq, operator.ne), dispatch=operators.binary)
declare(tuple(intrinsics.OUT_OF_PLACE), dispatch=operators.in_place)
declare((operator.neg, operator.pos, operator.invert, operator.abs, abs), dispatch=operators.unary)

constant(operator.is_, operator.is_not, operator.not_, operator.truth, operator.contains, operator.index)
constant(primitives.usually, primitives.bet_on)
constant(primitives.typed_call, primitives.insist)
constant(intrinsics.unbound, intrinsics.is_sequence, intrinsics.is_mapping, intrinsics.matched_attribute)
constant(intrinsics.may_swallow, intrinsics.closure_cell, intrinsics.globals_of, intrinsics.is_filled)
constant(intrinsics.make_cell, intrinsics.clear_cell, intrinsics.import_module, primitives.silence, pure=False)
constant(print, warnings.warn, time.time, time.perf_counter, time.monotonic, time.sleep, pure=False)
for level in ("debug", "info", "warning", "error", "critical", "exception", "log"):
    constant(getattr(logging, level), getattr(logging.Logger, level), pure=False)

twin(containers.make_tuple_twin, intrinsics.make_tuple)
twin(containers.slice_twin, slice)
twin(containers.make_list_twin, intrinsics.make_list)
twin(containers.make_dict_twin, intrinsics.make_dict)
twin(containers.make_function_twin, intrinsics.make_function)
twin(containers.load_cell_twin, intrinsics.load_cell)
twin(containers.store_cell_twin, intrinsics.store_cell)
twin(containers.load_global_twin, intrinsics.load_global)
twin(containers.apply_twin, intrinsics.apply)
twin(containers.expect_errors_twin, intrinsics.expect_errors)
twin(containers.get_item, operator.getitem)
twin(containers.set_item, operator.setitem)
twin(containers.delete_item, operator.delitem)
twin(containers.get_builtin_item, tuple.__getitem__, list.__getitem__, dict.__getitem__, deque.__getitem__)
twin(containers.set_builtin_item, list.__setitem__, dict.__setitem__, deque.__setitem__, OrderedDict.__setitem__)
twin(containers.delete_builtin_item, list.__delitem__, dict.__delitem__, deque.__delitem__, OrderedDict.__delitem__)
twin(containers.append_twin, list.append, deque.append)
twin(containers.rearrange_twin, containers.rearrange)
twin(containers.retype_tuple_twin, containers.retype_tuple, tuple.__new__)
twin(arrays.scatter_add_twin, primitives.scatter_add)
twin(attributes.get_attribute, getattr)
twin(attributes.set_attribute, setattr)
twin(attributes.store_attribute, object.__setattr__, types.SimpleNamespace.__setattr__)
twin(attributes.super_twin, super)
twin(attributes.annotate_twin, attributes.annotate)
EXCEPTIONS: list[Any] = [BaseException, *BaseException.__subclasses__(), *Exception.__subclasses__()]
EXCEPTIONS += [FloatingPointError, OverflowError, ZeroDivisionError]
twin(calls.initialise_exception, *(cls.__init__ for cls in EXCEPTIONS if cls.__module__ == "builtins"))
twin(iterators.iter_twin, iter)
twin(iterators.next_twin, next)
twin(iterators.send_twin, Paired.send)
twin(iterators.throw_twin, Paired.throw)
twin(iterators.tuple_twin, tuple)
twin(iterators.list_twin, list)
twin(iterators.unpack_twin, intrinsics.unpack)
twin(iterators.regroup_twin, iterators.regroup)
twin(iterators.dict_view_twin, iterators.dict_view)
twin(iterators.returned_value_twin, intrinsics.returned_value)
twin(attributes.bind_method_twin, types.MethodType)
twin(surgery.stop_gradient_twin, surgery.stop_gradient)
declare((surgery.hook,), custom=surgery.hook_rule)
