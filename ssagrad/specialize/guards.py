"""What specialised code reads from outside, as lines of Python that fetch it and check that it still fits.

Each line is run once as it is recorded, on the example arguments, so the guards and the specialiser cannot disagree.
"""

import types
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ssagrad.analysis.inference import Untypable
from ssagrad.codegen import syntax
from ssagrad.codegen.module import Module
from ssagrad.ir.nodes import Value
from ssagrad.runtime.structures import part_shadow
from ssagrad.runtime.sweep import Sweep

SHADOWLESS = (types.FunctionType, types.ModuleType, types.CellType, type, np.ufunc)  # or found in the table alone


@dataclass(eq=False)
class Source:
    """A variable of the guard code."""

    name: str
    example: Any
    hint: str
    shadow: str = "None"  # an expression for its shadow
    fixed: bool = False  # it is taken as it is now, and never checked


class Guards:
    def __init__(self, module: Module, sweep: Sweep | None = None, exporting: bool = False) -> None:
        self.module, self.sweep, self.exporting = module, sweep, exporting
        self.scope: dict[str, Any] = {"sweep": sweep}
        self.lines: dict[str, bool] = {}  # each with whether it is a condition
        self.parameters: list[str] = []
        self.inputs: dict[Value, Source] = {}
        self.active: set[Value] = set()
        self.pins_values = False  # whether other values of the same types may fail the guards
        self.spell = module.spell
        module.namer.taken.add("sweep")

    def evaluate(self, expression: str) -> Any:
        self.scope.update(self.module.bindings())
        try:
            return eval(expression, self.scope)
        except (LookupError, AttributeError, ValueError) as error:
            raise Untypable(f"reading {expression} raises {error!r}") from None

    def assign(self, hint: str, expression: str) -> str:
        value, name = self.evaluate(expression), self.module.namer.new(hint)
        self.scope[name] = value
        self.lines[f"{name} = {expression}"] = False
        return name

    def parameter(self, hint: str, example: Any, shadow: Any = None) -> Source:
        names = [self.module.namer.new(prefix + (hint or "value")) for prefix in (("", "s_") if self.sweep else ("",))]
        self.parameters += names
        self.scope.update(zip(names, (example, shadow)))
        return Source(names[0], example, hint, names[1] if self.sweep else "None")

    def adopt(self, name: str, example: Any) -> Source:
        """A variable that already exists where the guards will run."""
        self.module.namer.taken.add(name)
        self.scope[name] = example
        return Source(name, example, name)

    def require_type(self, source: Source) -> None:
        value = source.example
        if type(value) is np.ndarray:
            # A dtype is compared with another much faster than with a class.
            dtype = self.module.name_of(value.dtype, value.dtype.name.upper())
            same_type = f"type({{0}}) is {{1}} and {{0}}.dtype == {dtype} and {{0}}.ndim == {{2}}"
            self.require(source, same_type, np.ndarray, value.ndim)
        elif self.exporting and type(value) in (float, np.float64):
            self.require(source, "isinstance({}, {})", float)
        elif self.exporting and type(value) in (int, np.int64):
            self.require(source, "isinstance({}, {})", (int, np.int64))
        else:
            self.require(source, "type({}) is {}", type(value))

    def known(self, value: Any, hint: str) -> Source:
        """An object that the guards refer to by its identity, such as a class or a module's globals."""
        name = "" if self.exporting else self.module.name_of(value, hint)
        return Source(name, value, hint, fixed=self.exporting)

    def part(self, parent: Source, template: str, key: Any, hint: str) -> Source:
        """Fetch `template`, which is filled with the parent and the key."""
        if parent.fixed:
            self.scope.update(_parent=parent.example, _key=key)
            return Source("", self.evaluate(template.format("_parent", "_key")), hint, fixed=True)
        key_text = self.spell(key)
        is_attribute = template.startswith("getattr(") and syntax.is_name(key)
        name = self.assign(hint, f"{parent.name}.{key}" if is_attribute else template.format(parent.name, key_text))
        source = Source(name, self.scope[name], hint)
        if self.sweep and not isinstance(source.example, SHADOWLESS):
            found = parent.shadow
            if not isinstance(parent.example, tuple):
                found = f"sweep.find({parent.name}, {parent.shadow})"
            source.shadow = self.assign(f"s_{hint}", f"{self.spell(part_shadow)}({found}, {key_text})")
        return source

    def item(self, parent: Source, key: Any) -> Source:
        hint = key if syntax.is_name(key) else f"{parent.hint}_{key if type(key) is int else 'item'}"
        return self.part(parent, "{}[{}]", key, hint)

    def attribute(self, parent: Source, name: str) -> Source:
        return self.part(parent, "getattr({}, {})", name, name.strip("_"))

    def require(self, source: Source, template: str, *constants: Any) -> None:
        """Guard on `template`, filled with the source and the constants."""
        if not source.fixed:
            self.lines[template.format(source.name, *map(self.spell, constants))] = True

    def ask(self, source: Source, template: str, *constants: Any) -> Any:
        """The value that `template` has now, and is guarded to keep."""
        names = [f"_{position}" for position in range(len(constants) + 1)]
        answer = eval(template.format(*names), dict(zip(names, (source.example, *constants))))
        if answer is True or answer is False:
            self.require(source, template if answer else f"not ({template})", *constants)
        else:
            self.require(source, f"{template} == {{{len(constants) + 1}}}", *constants, answer)
        return answer

    def lift(self, source: Source, value: Value) -> None:
        """Make `value` an input."""
        self.inputs[value] = source
        if self.sweep and type(source.example) is np.ndarray:
            source.shadow = self.assign(f"s_{source.hint}", f"sweep.find({source.name}, {source.shadow})")
        if self.is_active(source):
            self.active.add(value)

    def require_constant(self, source: Source) -> None:
        """For a mutable object, whose shadow may be in the table alone."""
        if self.sweep and self.is_active(replace(source, shadow=f"sweep.find({source.name}, {source.shadow})")):
            raise Untypable(f"`{source.hint}` depends on the inputs")

    def is_active(self, source: Source) -> bool:
        """Whether a value has a shadow, which is guarded to stay so."""
        answer = self.evaluate(source.shadow) is not None
        if source.shadow != "None":
            self.lines[f"{source.shadow} is {'not None' if answer else 'None'}"] = True
        return answer
