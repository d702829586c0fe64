"""Where each name lives: in an SSA variable, in a cell, or in the module."""

import operator
import types
from collections.abc import Iterable, Iterator

import gast

from ssagrad.frontend.flow import Flow, bound_flag
from ssagrad.frontend.source import Node, SourceFile, nested_codes
from ssagrad.ir.nodes import FALSE, Operand, Value
from ssagrad.runtime import intrinsics


def own_nodes(roots: Iterable[Node]) -> Iterator[Node]:
    """The nodes that bind and read names in the scope of `roots`."""
    pending = list(roots)[::-1]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, gast.FunctionDef | gast.Lambda):
            children = [*node.args.defaults, *filter(None, node.args.kw_defaults)]
        elif isinstance(node, gast.comprehension):
            children = [node.iter, *node.ifs]
        else:
            children = list(gast.iter_child_nodes(node))
        pending += reversed(children)


def assigned_names(roots: Iterable[Node]) -> list[str]:
    names = []
    for node in own_nodes(roots):
        match node:
            case gast.Name() if not isinstance(node.ctx, gast.Load):
                names.append(node.id)
            case gast.FunctionDef() | gast.MatchAs() | gast.MatchStar():
                names.append(node.name)
            case gast.MatchMapping():
                names.append(node.rest)
            case gast.alias():
                names.append(node.asname or node.name.partition(".")[0])
    return list(dict.fromkeys(filter(None, names)))


class Scope(Flow):
    """The names of one function."""

    def __init__(self, code: types.CodeType, file: SourceFile, node: Node, owner: str) -> None:
        super().__init__()
        self.code, self.file, self.owner = code, file, owner.lstrip("_")
        self.function = Value("function")
        self.cells: dict[str, Operand] = {}
        self.private: dict[str, str] = {}  # the variables of the comprehensions being lowered
        self.nested = list(nested_codes(code))
        self.captured = {name for _, inner in self.nested for name in inner.co_freevars}
        count = code.co_argcount + code.co_kwonlyargcount + bool(code.co_flags & 4) + bool(code.co_flags & 8)
        self.parameters = list(code.co_varnames[:count])
        if isinstance(node, gast.GeneratorExp):
            body = [node]
        else:
            body = node.body if isinstance(node.body, list) else [node.body]
        nodes = list(own_nodes(body))
        shared = {name for each in nodes if isinstance(each, gast.Global | gast.Nonlocal) for name in each.names}
        if isinstance(node, gast.GeneratorExp):
            shared.update(assigned_names(body))  # `:=` binds in the scope around it
        names = [self.mangle(name) for name in assigned_names(body) if name not in shared]
        self.locals = dict.fromkeys([*self.parameters, *names])
        # A handler sees variables as they were at the moment of the error, which only memory can tell.
        guarded = [each for each in nodes if isinstance(each, gast.Try | gast.With)]
        self.in_memory = self.captured | set(map(self.mangle, assigned_names(guarded)))
        self.in_memory |= {
            self.mangle(name) for each in nodes if isinstance(each, gast.Delete) for name in assigned_names([each])
        }

    def enter(self) -> None:
        """Define the parameters and the cells."""
        self.region.params = [self.function, *(Value(name.lstrip(".0")) for name in self.parameters)]
        for position, name in enumerate(self.code.co_freevars):
            self.cells[name] = self.emit(intrinsics.closure_cell, self.function, position, name=f"{name}_cell")
        for name in self.locals:
            if name in self.in_memory:
                self.cells[name] = self.emit(intrinsics.make_cell, name=f"{name}_cell")
        for name, value in zip(self.parameters, self.region.params[1:]):
            self.store(name, value)

    def mangle(self, name: str) -> str:
        return f"_{self.owner}{name}" if self.owner and name.startswith("__") and not name.endswith("__") else name

    def variable(self, name: str) -> str:
        name = self.mangle(name)
        return self.private.get(name, name)

    def is_global(self, name: str) -> bool:
        return self.variable(name) not in self.cells and self.variable(name) not in self.locals

    def rebound(self, roots: Iterable[Node]) -> list[str]:
        """The SSA variables that `roots` may assign."""
        variables = map(self.variable, assigned_names(roots))
        return [name for name in variables if name in self.locals and name not in self.cells]

    def load(self, name: str) -> Operand:
        variable = self.variable(name)
        if variable in self.cells:
            return self.emit(intrinsics.load_cell, self.cells[variable], name, variable in self.code.co_freevars)
        if variable in self.locals:
            return self.read(variable)
        return self.emit(intrinsics.load_global, self.function, variable)

    def store(self, name: str, value: Operand) -> None:
        variable = self.variable(name)
        if variable in self.cells:
            if isinstance(value, Value) and not value.name:
                value.name = name
            self.add(intrinsics.store_cell, [self.cells[variable], value])
        elif variable in self.locals:
            self.write(variable, value)
        else:
            self.add(operator.setitem, [self.emit(intrinsics.globals_of, self.function), variable, value])

    def forget(self, name: str) -> None:
        if self.is_global(name):
            self.add(operator.delitem, [self.emit(intrinsics.globals_of, self.function), self.variable(name)])
        elif self.variable(name) in self.cells:
            self.add(intrinsics.clear_cell, [self.cells[self.variable(name)]])
        else:
            self.variables[bound_flag(self.variable(name))] = FALSE

    def make_private(self, name: str) -> None:
        """Give a comprehension a variable of its own."""
        name = self.mangle(name)
        self.private[name] = variable = f"{name} {len(self.locals)}"
        self.locals[variable] = None
        if name in self.captured:
            self.cells[variable] = self.emit(intrinsics.make_cell, name=f"{name}_cell")
