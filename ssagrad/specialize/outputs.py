"""Lines of Python that rebuild results, and what was stored outside, from the numbers that typed code gives."""

import types
from typing import Any

from ssagrad.analysis.inference import Untypable
from ssagrad.ir.nodes import UNDEFINED, Const, Value
from ssagrad.runtime import attributes, containers
from ssagrad.runtime.structures import make_object
from ssagrad.specialize.calls import Specialiser
from ssagrad.specialize.static import COUNT, ROWS, Items, Record, Static, is_container, is_number, is_optional

Texts = tuple[str, str]  # expressions for a value and for its shadow


def can_be_rebuilt(value: Static) -> bool:
    if not isinstance(value, Record) or value.by_value:
        return False
    return value.cls.__module__ != "functools" and value.cls is not types.CellType


class Outputs:
    def __init__(self, spec: Specialiser, results: list[Static]) -> None:
        self.spec, self.guards = spec, spec.guards
        self.leaves: dict[Value, Texts] = {}
        self.lines: list[str] = []
        self.gives_rows = False  # copies of arrays leave in a list
        self.built: dict[Record, Texts | None] = {}
        self.results = [self.spell(result) for result in results]
        changed = [record for record in spec.heap if record.source is not None]
        if spec.copies_rows and any(map(is_container, changed)):
            raise Untypable("a container changes, which may be part of a long list")
        for record in changed:
            self.require_unique(record)
            for key, value in spec.heap[record].items():
                if key not in (ROWS, COUNT):
                    self.write_back(record, key, self.spell(value))
            if ROWS in spec.heap[record]:
                self.extend(record, record.source.name, record.source.shadow)
        self.may_decline = bool(changed or spec.may_decline or spec.copied)

    def variables(self, hint: str) -> Texts:
        namer = self.guards.module.namer
        return namer.new(hint), namer.new(f"s_{hint}") if self.guards.sweep else "None"

    def spell(self, value: Static) -> Texts:
        source = self.spec.input_source(value) or getattr(value, "source", None)
        if source is not None:
            return self.guards.spell(source.example) if source.fixed else source.name, source.shadow
        if isinstance(value, Const):
            return self.guards.spell(value.value), "None"
        if is_number(value):
            if value not in self.leaves:
                self.leaves[value] = self.variables(value.name or "result")
            return self.leaves[value]
        if is_optional(value):
            (test, _), (item, shadow) = map(self.spell, value.items)
            return f"({item} if {test} else None)", f"({shadow} if {test} else None)"
        if isinstance(value, Items):
            template = "({},)" if len(value.items) == 1 else "({})"
            items, shadows = self.display([self.spell(item) for item in value.items], template)
            if value.cls in (slice, range):
                return f"{value.cls.__name__}{items}", "None"
            return items if value.cls is tuple else f"{self.guards.spell(value.cls)}._make({items})", shadows
        if not can_be_rebuilt(value):
            raise Untypable("something that was made here would have to exist afterwards")
        if value not in self.built:
            self.built[value] = None
            self.built[value] = self.build(value)
        if (texts := self.built[value]) is None:
            raise Untypable("a result refers to itself")
        return texts

    def display(self, parts: list[Texts], template: str, prefixes: list[str] | None = None) -> Texts:
        prefixes = prefixes or [""] * len(parts)
        values = template.format(", ".join(prefix + value for prefix, (value, _) in zip(prefixes, parts)))
        shadows = template.format(", ".join(prefix + shadow for prefix, (_, shadow) in zip(prefixes, parts)))
        return values, shadows if any(shadow != "None" for _, shadow in parts) else "None"

    def build(self, record: Record) -> Texts:
        contents = self.spec.heap[record]
        if ROWS in contents:
            name = self.variables("items")[0]
            self.lines.append(f"{name} = []")
            self.extend(record, name, "None")
            return name, "None"
        parts = [self.spell(part) for part in contents.values()]
        keys = [f"{self.guards.spell(key)}: " for key in contents]
        value, shadow = self.display(parts, "[{}]") if record.cls is list else self.display(parts, "{{{}}}", keys)
        if record.cls not in (list, dict):
            value = f"{self.guards.spell(make_object)}({self.guards.spell(record.cls)}, {value})"
        name, shadow_name = self.variables(record.cls.__name__.lower())
        self.lines.append(f"{name} = {value}")
        if shadow == "None":
            return name, shadow
        self.lines.append(f"{shadow_name} = sweep.register({name}, {shadow})")
        return name, shadow_name

    def extend(self, record: Record, name: str, shadow: str) -> None:
        """Append the rows that a list has gained to the real one."""
        contents = self.spec.heap[record]
        if contents[ROWS] is UNDEFINED:
            return
        (rows, s_rows), (count, _) = self.spell(contents[ROWS]), self.spell(contents[COUNT])
        self.gives_rows |= contents[ROWS].type.ndim > 1
        as_python = record.item_classes in ({float}, {int})
        if self.guards.sweep:
            append = self.guards.spell(containers.append_rows)
            self.lines.append(f"{append}(sweep, {name}, {shadow}, {rows}, {s_rows}, {count}, {as_python})")
        elif as_python:
            self.lines.append(f"{name} += {rows}[:{count}].tolist()")
        else:
            self.lines.append(f"{name}.extend({rows}[:{count}])")

    def require_unique(self, record: Record) -> None:
        """What was stored in one object would have been seen through another name for it."""
        for other in self.spec.records:
            if other is not record and other.cls is record.cls and not other.source.fixed:
                are_same = other.source.example is record.source.example
                self.guards.lines[f"{record.source.name} is {'' if are_same else 'not '}{other.source.name}"] = True
                if are_same:
                    raise Untypable("an object that changes is reached in two ways")

    def write_back(self, record: Record, key: Any, value: Texts) -> None:
        owner, key = record.source, self.guards.spell(key)
        if self.guards.sweep:
            store = containers.set_builtin_item if is_container(record) else attributes.store_attribute
            args = ["sweep", owner.name, owner.shadow, key, "None", *value]
            self.lines.append(f"{self.guards.spell(store)}({', '.join(args)})")
        elif is_container(record):
            self.lines.append(f"{owner.name}[{key}] = {value[0]}")
        else:
            self.lines.append(f"object.__setattr__({owner.name}, {key}, {value[0]})")
