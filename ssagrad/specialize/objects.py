"""Names, attributes, cells and functions, at specialisation time."""

import builtins
import enum
import functools
import operator
import types
from typing import Any

import numpy as np

from ssagrad.analysis.emitter import is_literal
from ssagrad.analysis.inference import Untypable, dummies
from ssagrad.ir.nodes import NONE, Const, Value
from ssagrad.rules.registry import find_entry
from ssagrad.rules.solvers.probe import probes
from ssagrad.runtime import intrinsics
from ssagrad.runtime.attributes import is_method
from ssagrad.runtime.binding import MISSING, class_attribute, is_named_tuple
from ssagrad.runtime.origins import is_library_module, is_own_module
from ssagrad.specialize.calls import Specialiser, handles
from ssagrad.specialize.guards import Source
from ssagrad.specialize.static import (
    UNKNOWN,
    Bound,
    Closure,
    Items,
    Record,
    Static,
    Super,
    Unknown,
    as_items,
    class_of,
    classes_of,
    is_none,
    is_number,
    is_object,
    is_optional,
    same,
)


def is_fixed_module(name: Any) -> bool:
    return is_library_module(name) or is_own_module(name)


def fixed(spec: Specialiser, value: Any) -> Static:
    """Something that belongs to a library, and so needs no guard."""
    known = spec.admit(Source("", value, "constant", fixed=True))
    return Const(value) if isinstance(known, Unknown) else known


@handles(intrinsics.load_global)
def load_global(spec: Specialiser, _: Any, function: Closure, name: Const) -> Static:
    namespace, key = function.namespace, name.value
    if is_own_module(namespace.get("__name__")):
        return fixed(spec, namespace[key] if key in namespace else getattr(builtins, key))
    record = spec.namespace(namespace)
    if key not in namespace and not spec.holds(record, key) and hasattr(builtins, key):
        return Const(getattr(builtins, key))
    return spec.load(record, key)


@handles(intrinsics.globals_of)
def globals_of(spec: Specialiser, _: Any, function: Closure) -> Static:
    return spec.namespace(function.namespace)


@handles(intrinsics.make_cell)
def make_cell(spec: Specialiser, _: Any) -> Static:
    return spec.new_record(types.CellType, {})


@handles(intrinsics.closure_cell)
def closure_cell(spec: Specialiser, _: Any, function: Closure, position: Const) -> Static:
    return function.part("__closure__").items[position.value]


@handles(intrinsics.load_cell)
def load_cell(spec: Specialiser, _: Any, cell: Record, name: Const, is_free: Const) -> Static:
    value = spec.load(cell, "cell_contents")
    if isinstance(value, Value) and value.name == "cell_contents":
        value.name = name.value
    return value


@handles(intrinsics.store_cell)
def store_cell(spec: Specialiser, _: Any, cell: Record, value: Static) -> Static:
    spec.store(cell, "cell_contents", value)
    return NONE


@handles(intrinsics.make_function)
def make_function(
    spec: Specialiser, _: Any, parent: Closure, path: Const, defaults: Static, named: Static, *cells: Record
) -> Static:
    parts = {"__closure__": Items(tuple, cells), "__defaults__": defaults, "__kwdefaults__": named}
    return Closure(intrinsics.nested_code(parent.code, path.value), parent.namespace, parts.__getitem__)


@handles(intrinsics.apply)
def apply(spec: Specialiser, _: Any, callee: Static, args: Record, named: Record) -> Static:
    keywords = spec.parts(named)
    return spec.call(callee, [*spec.collect(args), *keywords.values()], tuple(keywords))


@handles(functools.partial)
def partial(spec: Specialiser, _: Any, function: Static, /, *args: Static, **named: Static) -> Static:
    parts = {"func": function, "args": Items(tuple, args), "keywords": spec.new_record(dict, named)}
    return spec.new_record(functools.partial, parts)


@handles(types.SimpleNamespace)
def namespace(spec: Specialiser, cls: type, /, **named: Static) -> Static:
    return spec.new_record(cls, named)


@handles(types.MethodType)
def bind_method(spec: Specialiser, _: Any, function: Static, receiver: Static) -> Static:
    return Bound(function, receiver)


@handles(super)
def make_super(spec: Specialiser, _: Any, cls: Const, receiver: Static) -> Static:
    return Super(cls.value, receiver)


@handles(object.__init__)
def do_nothing(spec: Specialiser, _: Any, instance: Static) -> Static:
    return NONE


def class_member(spec: Specialiser, cls: type, name: str, after: type | None = None) -> tuple[Any, Source | None]:
    """What a class holds under `name`, with where to read it again if the class is the user's."""
    member = class_attribute(cls, name, after)
    owner = next((base for base in cls.__mro__ if vars(base).get(name, MISSING) is member), cls)
    if member is MISSING or is_fixed_module(owner.__module__) or type(member) is types.MemberDescriptorType:
        return member, None
    if after is None and (type(member) is types.FunctionType or not hasattr(member, "__get__")):
        return member, spec.guards.attribute(spec.guards.known(cls, cls.__name__), name)
    return member, spec.guards.part(spec.guards.known(owner, owner.__name__), "vars({})[{}]", name, name)


def from_class(spec: Specialiser, receiver: Static, cls: type, name: str, after: type | None = None) -> Static:
    """An attribute that a class provides. `receiver` is None if it is asked of the class itself."""
    member, source = class_member(spec, cls, name, after)

    def inner(attribute: str = "") -> Static:
        if source is None:
            return fixed(spec, getattr(member, attribute) if attribute else member)
        return spec.admit(spec.guards.attribute(source, attribute) if attribute else source)

    if isinstance(member, staticmethod):
        return inner("__func__")
    if isinstance(member, classmethod):
        return Bound(inner("__func__"), Const(cls))
    if is_method(member):
        return inner() if receiver is None else Bound(inner(), receiver)
    if member is not MISSING and not hasattr(member, "__get__"):
        return inner()
    if receiver is not None and type(member) is property:
        return spec.call(inner("fget"), [receiver])
    if receiver is not None and (entry := find_entry(member)) and entry.definition:
        return spec.call_on(entry.definition, receiver)
    if receiver is not None and is_own_module(type(member).__module__):
        return spec.call_on(type(member).__get__, inner(), receiver, Const(cls))
    raise Untypable(f"the attribute `{name}` of a {cls.__name__} is not specialised")


def is_stored_in(spec: Specialiser, owner: Record, name: str) -> bool:
    """Whether an attribute is to be looked for in the object itself rather than in its class."""
    member = class_attribute(owner.cls, name)
    if type(member) is types.MemberDescriptorType:
        return True
    if hasattr(member, "__set__"):
        return False
    return member is MISSING and not hasattr(owner.cls, "__getattr__") or spec.holds(owner, name)


@handles(getattr)
def get_attribute(spec: Specialiser, _: Any, owner: Static, attribute: Static, default: Static = MISSING) -> Static:
    name = spec.constant(attribute)
    if default is not MISSING and not spec.call_on(hasattr, owner, attribute).value:
        return default
    if isinstance(owner, Super):
        return from_class(spec, owner.receiver, class_of(owner.receiver), name, owner.after)
    if is_number(owner) and name in ("shape", "ndim", "size", "dtype"):
        if not all(hasattr(cls, name) for cls in classes_of(owner)):
            raise Untypable("a Python number is taken for an array")
        return ask_type(spec, lambda x: x.dtype, owner) if name == "dtype" else spec.call_on(getattr(np, name), owner)
    if isinstance(owner, Const) and not is_number(owner):
        value = owner.value
        if isinstance(value, types.ModuleType) and not is_fixed_module(value.__name__):
            return spec.load(spec.namespace(vars(value)), name)
        is_users_class = isinstance(value, type) and not is_fixed_module(value.__module__)
        if is_users_class and class_attribute(value, name) is not MISSING and not issubclass(value, enum.Enum):
            return from_class(spec, None, value, name)
        if callable(value) and not isinstance(value, type) and name in getattr(value, "__dict__", ()):
            # A library's object, such as a spline, may change or may hold something active.
            return spec.admit(spec.guards.attribute(spec.guards.known(value, type(value).__name__), name))
        if not isinstance(value, tuple | str) and hasattr(value, name):
            return fixed(spec, getattr(value, name))
    if isinstance(owner, Unknown) and not is_method(class_attribute(class_of(owner), name)):
        raise Untypable(f"the attribute `{name}` of a {class_of(owner).__name__} is not specialised")
    owner = as_items(owner)
    if (handle := spec.handle_in(owner)) is not None:
        return Bound(Const(getattr(type(handle), name)), owner)
    cls = class_of(owner)
    if name == "__class__":
        return ask_type(spec, type, owner)
    if isinstance(owner, Items):
        fields = cls._fields if is_named_tuple(cls) else ("start", "stop", "step")
        if name in fields:
            return owner.items[fields.index(name)]
    if is_object(owner) and is_stored_in(spec, owner, name):
        return spec.load(owner, name)
    return from_class(spec, owner, cls, name)


@handles(setattr, object.__setattr__)
def set_attribute(spec: Specialiser, callee: Any, owner: Static, attribute: Static, value: Static) -> Static:
    name = spec.constant(attribute)
    if not is_object(owner):
        raise Untypable("an attribute is set on something that is not followed")
    if callee is setattr and type(class_attribute(owner.cls, "__setattr__")) is types.FunctionType:
        return spec.call(from_class(spec, owner, owner.cls, "__setattr__"), [attribute, value])
    member = class_attribute(owner.cls, name)
    if type(member) is property:
        source = class_member(spec, owner.cls, name)[1]
        if source is None:
            raise Untypable(f"the property `{name}` belongs to a library")
        return spec.call(spec.admit(spec.guards.attribute(source, "fset")), [owner, value])
    if type(member) is not types.MemberDescriptorType and (hasattr(member, "__set__") or not owner.cls.__dictoffset__):
        raise Untypable(f"the attribute `{name}` cannot simply be stored")
    spec.store(owner, name, value)
    return NONE


def stand_ins(spec: Specialiser, value: Static) -> list[Any]:
    """Real values of each class that `value` may have."""
    if isinstance(value, Value) and is_number(value):
        return dummies(value.type)
    if isinstance(value, Const):
        return [value.value]
    return stand_ins(spec, spec.numeric(value))


@handles(np.ndim, np.iscomplexobj, np.isrealobj, np.isscalar, np.result_type)
def ask_type(spec: Specialiser, question: Any, *values: Static) -> Static:
    """The answer to a question about types alone, if it is the same for every class that the values may have."""
    answers: list[Any]
    if question is type:
        answers = list(classes_of(values[0]))
    elif question is np.isscalar and not isinstance(values[0], Value | Const):
        answers = [False]
    else:
        choices = [stand_ins(spec, value) for value in values]
        answers = [question(*(each[k % len(each)] for each in choices)) for k in range(max(map(len, choices)))]
    if any(answer != answers[0] for answer in answers):
        if question is np.result_type and all(answer.kind in "if" for answer in answers) and spec.derived:
            return Const(np.result_type(*answers))
        raise Untypable("a number may be of several classes, and the code asks which")
    return Const(answers[0])


@handles(probes)
def is_followed(spec: Specialiser, _: Any, value: Static) -> Static:
    """Only a library's object can be known to be constant."""
    if not isinstance(value, Unknown) or value.source is None:
        return NotImplemented
    spec.guards.require_constant(value.source)
    return Const(())


@handles(type)
def type_of(spec: Specialiser, _: Any, value: Static) -> Static:
    return ask_type(spec, type, value)


def agreed(value: Static, question: Any) -> Const:
    answers = {bool(question(cls)) for cls in classes_of(value)}
    if len(answers) > 1:
        raise Untypable("a number may be of several classes, and the code asks which")
    return Const(answers.pop())


@handles(isinstance)
def is_instance(spec: Specialiser, _: Any, value: Static, classes: Static) -> Static:
    wanted = spec.constant(classes)
    return agreed(value, lambda cls: issubclass(cls, wanted))


@handles(callable)
def is_callable(spec: Specialiser, _: Any, value: Static) -> Static:
    return agreed(value, lambda cls: class_attribute(cls, "__call__") is not MISSING)


@handles(intrinsics.is_sequence, intrinsics.is_mapping)
def matches_pattern(spec: Specialiser, question: Any, value: Static) -> Static:
    classes = (tuple, list, range) if question is intrinsics.is_sequence else dict
    return agreed(value, lambda cls: issubclass(cls, classes))


@handles(hasattr)
def has_attribute(spec: Specialiser, _: Any, owner: Static, attribute: Static) -> Static:
    name = spec.constant(attribute)
    holder = owner.value if isinstance(owner, Const) else getattr(owner, "cls", None)
    if isinstance(holder, type | types.ModuleType):
        if not is_fixed_module(getattr(holder, "__module__", holder.__name__)):
            spec.guards.ask(spec.guards.known(holder, holder.__name__), "hasattr({0}, {1})", name)
    if isinstance(owner, Const):
        return Const(hasattr(owner.value, name))
    if isinstance(owner, Unknown) and owner.source:
        return Const(spec.guards.ask(owner.source, "hasattr({0}, {1})", name))
    if is_object(owner):
        is_computed = type(class_attribute(owner.cls, name)) in (property, types.MemberDescriptorType)
        if is_computed or hasattr(owner.cls, "__getattr__"):
            raise Untypable("whether an attribute exists cannot be told in advance")
        if spec.holds(owner, name):
            return Const(True)
    return agreed(owner, lambda cls: class_attribute(cls, name) is not MISSING)


def surely_differs(value: Static, singleton: Const) -> bool:
    """Whether `value`, which is not known in full, is of a kind that cannot be `singleton`."""
    if not is_number(singleton) and not callable(singleton.value):
        return True
    if is_number(value):
        return type(singleton.value) not in classes_of(value)
    return not isinstance(value, Closure)


@handles(operator.is_, operator.is_not)
def is_same(spec: Specialiser, test: Any, first: Static, second: Static) -> Static:
    for value, other in ((first, second), (second, first)):
        if is_optional(value) and is_none(other):
            return value.items[0] if test is operator.is_not else spec.apply(operator.not_, value.items[0])
    first, second = spec.present(first), spec.present(second)
    singletons = [each for each in (first, second) if is_literal(each)]
    if UNKNOWN in (first, second):
        raise Untypable("a variable may hold values of several kinds")
    if len(singletons) == 2 or first is second:
        return Const(same(first, second) == (test is operator.is_))
    other = second if singletons and singletons[0] is first else first
    if singletons and surely_differs(other, singletons[0]):
        return Const(test is operator.is_not)
    raise Untypable("the identity of an object is not followed")
