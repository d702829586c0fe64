"""Attributes and constructors in untyped code."""

import dataclasses
import functools
import types
from typing import Any

import numpy as np

from ssagrad.runtime.binding import MISSING, asks_for_factory, class_attribute, dataclass_fields
from ssagrad.runtime.errors import call_chain
from ssagrad.runtime.iterators import user_method
from ssagrad.runtime.memory import NUMBERS
from ssagrad.runtime.opaque import Taint, call_opaque
from ssagrad.runtime.operators import can_enter
from ssagrad.runtime.origins import is_user_function
from ssagrad.runtime.structures import part_shadow
from ssagrad.runtime.sweep import Call, Pair, Poison, Sweep, any_shadow, namespace_of
from ssagrad.runtime.tables import is_table

METHOD_TYPES = (types.FunctionType, types.MethodDescriptorType, types.WrapperDescriptorType)
# These have their receiver's shadow.
BOUND_TYPES: tuple[Any, ...] = (types.MethodType, types.BuiltinMethodType, types.MethodWrapperType, super)
PLAIN_TYPES = (types.FunctionType, types.CellType, BaseException)  # whose built-in attributes only store values


def is_method(member: Any) -> bool:
    return isinstance(member, METHOD_TYPES) or type(member).__name__ == "cython_function_or_method"


def is_stored(owner: Any, name: str, member: Any) -> bool:
    """Whether an attribute is a value that `owner` holds. `member` is what its class has under `name`."""
    if type(member) is types.MemberDescriptorType and type(owner) is not complex:
        return True
    if type(member) is types.GetSetDescriptorType and isinstance(owner, PLAIN_TYPES) and name != "__dict__":
        return True
    return name in getattr(owner, "__dict__", ()) and not hasattr(member, "__set__")


def own_shadows(sweep: Sweep, owner: Any, shadow: Any, create: bool = False) -> Any:
    """The shadows of the attributes of `owner`."""
    namespace = namespace_of(owner)
    if type(shadow) is np.ndarray:  # of a pandas column, whose insides are not followed
        return Poison(call_chain(), "This use of a pandas column has no derivative rule.", "Call .to_numpy() first.")
    shadow = shadow if namespace is owner and not isinstance(owner, tuple) else None
    return sweep.ensure(namespace, shadow) if create else sweep.find(namespace, shadow)


def get_attribute(sweep: Sweep, owner: Any, shadow: Any, name: str, _: Any, *default: Any) -> Pair:
    if default:
        return get_attribute(sweep, owner, shadow, name, None) if hasattr(owner, name) else (default[0], default[1])
    if type(owner) is types.ModuleType:
        return getattr(owner, name), part_shadow(sweep.table.get(id(owner.__dict__)), name)
    if name == "__self__" and isinstance(owner, BOUND_TYPES):
        return owner.__self__, shadow
    if type(owner) is super and name not in ("__self_class__", "__thisclass__"):
        return from_super(sweep, owner, shadow, name)
    if isinstance(owner, type):
        return getattr(owner, name), class_shadow(sweep, owner, name)
    member = class_attribute(type(owner), name)
    if isinstance(owner, BOUND_TYPES):
        return getattr(owner, name), None
    if is_stored(owner, name, member):
        shadows = own_shadows(sweep, owner, shadow)
        value = getattr(owner, name)
        return value, Taint(sweep, shadows).shadow(value) if type(shadows) is Poison else part_shadow(shadows, name)
    if member is MISSING and can_enter(sweep, fallback := class_attribute(type(owner), "__getattr__")):
        return sweep.call(fallback, None, owner, shadow, name, None)
    return from_class(sweep, owner, owner, shadow, name, member)


def from_super(sweep: Sweep, proxy: Any, shadow: Any, name: str) -> Pair:
    member = class_attribute(proxy.__self_class__, name, proxy.__thisclass__)
    return from_class(sweep, proxy, proxy.__self__, shadow, name, member)


def from_class(sweep: Sweep, holder: Any, owner: Any, shadow: Any, name: str, member: Any) -> Pair:
    """An attribute that the class of `owner` provides. `holder` is `owner`, or a `super` of it."""
    if is_method(member):
        return getattr(holder, name), shadow
    if isinstance(member, (staticmethod, classmethod)) or not hasattr(member, "__get__") and member is not MISSING:
        return getattr(holder, name), class_shadow(sweep, type(owner), name)
    if entry := sweep.program.entry(member):
        holds_numbers = type(owner) in NUMBERS or type(owner) is np.ndarray or is_table(owner)
        if entry.constant or holds_numbers and sweep.find(owner, shadow) is None:
            return getattr(holder, name), None
        if entry.definition:
            return sweep.call(entry.definition, None, owner, shadow)
    if isinstance(member, property) and is_user_function(member.fget):
        return sweep.call(member.fget, None, owner, shadow)
    if isinstance(member, functools.cached_property):
        value, s_value = sweep.call(member.func, None, owner, shadow)
        store_attribute(sweep, owner, shadow, name, None, value, s_value)
        return value, s_value
    if isinstance(owner, tuple) and name in (fields := getattr(owner, "_fields", ())):
        return getattr(owner, name), part_shadow(shadow, fields.index(name))
    if method := user_method(member, "__get__"):
        return sweep.call(method, None, member, None, owner, shadow, type(owner), None)
    if name == "__dict__":
        return owner.__dict__, sweep.register(owner.__dict__, own_shadows(sweep, owner, shadow, create=True))
    if name == "__class__":
        return owner.__class__, None
    value = getattr(holder, name)
    if getattr(value, "__self__", None) is owner:
        return value, shadow
    problem = f"The attribute `{name}` of a {type(owner).__name__} has no derivative rule."
    return call_opaque(sweep, getattr, None, Call((owner, name), (shadow, None)), problem)


def class_shadow(sweep: Sweep, cls: type, name: str) -> Any:
    for base in cls.__mro__:
        if name in base.__dict__:
            return part_shadow(sweep.table.get(id(base)), name)
    return None


def set_attribute(sweep: Sweep, owner: Any, shadow: Any, name: str, _: Any, value: Any, s_value: Any) -> Pair:
    method = class_attribute(type(owner), "__setattr__")
    if type(method) is types.FunctionType:
        return sweep.call(method, None, owner, shadow, name, None, value, s_value)
    return store_attribute(sweep, owner, shadow, name, None, value, s_value)


def store_attribute(sweep: Sweep, owner: Any, shadow: Any, name: str, _: Any, value: Any, s_value: Any) -> Pair:
    """`object.__setattr__`."""
    member = class_attribute(type(owner), name)
    if isinstance(member, property) and member.fset is not None:
        return sweep.call(member.fset, None, owner, shadow, value, s_value)
    if member is not MISSING and (method := user_method(member, "__set__")):
        return sweep.call(method, None, member, None, owner, shadow, value, s_value)
    if isinstance(owner, np.ndarray):
        if name in ("real", "imag") and type(owner) is np.ndarray:
            return sweep.call(np.copyto, None, *get_attribute(sweep, owner, shadow, name, None), value, s_value)
        return call_opaque(sweep, setattr, None, Call((owner, name, value), (shadow, None, s_value)))
    if isinstance(owner, type):
        setattr(owner, name, value)
    else:
        object.__setattr__(owner, name, value)
    shadows = own_shadows(sweep, owner, shadow, create=s_value is not None)
    if type(shadows) is dict:
        shadows[name] = s_value
    return None, None


def super_twin(sweep: Sweep, cls: type, _: Any, owner: Any, shadow: Any) -> Pair:
    return super(cls, owner), shadow


def initialise_dataclass(sweep: Sweep, init: Any, pairs: list[Pair]) -> Pair:
    """Do what a generated `__init__` does, given a pair for each of its parameters."""
    owner, shadow = pairs[0]
    passed_on: list[Any] = []
    for field, position, is_passed_on in dataclass_fields(type(owner), init):
        value, s_value = (field.default, None) if position is None else pairs[position]
        if value is dataclasses.MISSING or asks_for_factory(value):
            value, s_value = sweep.call(field.default_factory, None)
        if is_passed_on:
            passed_on += value, s_value
        else:
            store_attribute(sweep, owner, shadow, field.name, None, value, s_value)
    if method := user_method(owner, "__post_init__"):
        sweep.call(method, None, owner, shadow, *passed_on)
    return None, None


def annotate(value: Any, attributes: dict[str, Any]) -> Any:
    """Give back `value`, an object of a library that is known to hold `attributes`."""
    return value


def annotate_twin(sweep: Sweep, value: Any, _: Any, attributes: dict, shadow: Any) -> Pair:
    shadow = sweep.find(attributes, shadow)
    shadows = {name: sweep.find(part, part_shadow(shadow, name)) for name, part in attributes.items()}
    return annotate(value, attributes), sweep.register(value, shadows) if any_shadow(shadows.values()) else None


def bind_method_twin(sweep: Sweep, function: Any, _: Any, owner: Any, shadow: Any) -> Pair:
    return types.MethodType(function, owner), shadow
