"""The source of a function or a class, with its global names replaced by those of another module."""

import ast
import copy
import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any

from ssagrad.frontend.source import find_source
from ssagrad.runtime.origins import is_own_module

SCOPES = (ast.FunctionDef, ast.Lambda, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)


def bound_names(scope: Any) -> set[str]:
    """The names that a function or a comprehension binds itself."""
    names, pending = set(), list(ast.iter_child_nodes(scope))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names.add(node.id)
        elif isinstance(node, ast.alias):
            names.add(node.asname or node.name.partition(".")[0])
        if not isinstance(node, ast.keyword):
            names.update(name for field in ("arg", "name", "rest") if (name := getattr(node, field, None)))
        if not isinstance(node, SCOPES):
            pending += ast.iter_child_nodes(node)
        elif not isinstance(node, ast.FunctionDef | ast.Lambda):
            pending += [each for each in ast.walk(node) if isinstance(each, ast.NamedExpr)]
    return names


def without_annotations(node: Any) -> None:
    for each in ast.walk(node):
        if isinstance(each, ast.arg):
            each.annotation = None
        elif isinstance(each, ast.FunctionDef):
            each.returns = None
        elif isinstance(each, ast.AnnAssign):  # a dataclass needs one, whatever it says
            each.annotation = ast.Name("object", ast.Load())


class Relinker(ast.NodeTransformer):
    """`spell(value, hint, hidden, at_once)` gives an expression for a global that avoids the names in `hidden`."""

    def __init__(self, namespace: dict[str, Any], spell: Callable[..., str], free: set[str]) -> None:
        self.namespace, self.spell, self.hidden = namespace, spell, free
        self.at_once = True  # the code runs when the module is imported

    def visit(self, node: Any) -> Any:
        if not isinstance(node, SCOPES):
            return super().visit(node)
        outer = self.hidden, self.at_once
        if isinstance(node, ast.FunctionDef | ast.Lambda):
            self.generic_visit(node.args)
            if isinstance(node, ast.FunctionDef):
                node.decorator_list = [self.visit(each) for each in node.decorator_list]
            self.hidden, self.at_once = self.hidden | bound_names(node), False
            if isinstance(node.body, list):
                node.body = [self.visit(each) for each in node.body]
            else:
                node.body = self.visit(node.body)
        else:
            first = node.generators[0]  # whose iterable is outside the comprehension's scope
            iterable, first.iter = self.visit(first.iter), ast.Constant(None)
            self.hidden = self.hidden | bound_names(node)
            self.generic_visit(node)
            first.iter = iterable
        self.hidden, self.at_once = outer
        return node

    def resolve(self, node: Any) -> tuple[Any] | None:
        """The object that a global name stands for. ssagrad's own modules will not be there, so it looks into them."""
        if isinstance(node, ast.Name) and node.id not in self.hidden and node.id in self.namespace:
            return (self.namespace[node.id],)
        owner = self.resolve(node.value) if isinstance(node, ast.Attribute) else None
        if owner and isinstance(owner[0], types.ModuleType) and is_own_module(owner[0].__name__):
            return (getattr(owner[0], node.attr),)
        return None

    def visit_Name(self, node: Any) -> Any:
        found = self.resolve(node)
        if found is None or not isinstance(node.ctx, ast.Load):
            return self.generic_visit(node)
        hint = node.id if isinstance(node, ast.Name) else node.attr
        return ast.parse(self.spell(found[0], hint, self.hidden, self.at_once), mode="eval").body

    visit_Attribute = visit_Name


def plain_function(value: Any) -> Any:
    """The Python function inside a cache or one of Numba's wrappers."""
    if str(type(value).__module__).startswith("numba"):
        return getattr(value, "py_func", None) or getattr(value, "_defn", value)
    return value.__wrapped__ if isinstance(value, functools._lru_cache_wrapper) else value


def function_source(value: Any, name: str, spell: Callable[..., str]) -> str:
    """Statements that define `name` as a copy of a function. Its defaults and cells keep the values they have now."""
    function = plain_function(value)
    node: Any = copy.deepcopy(find_source(function.__code__, function.__globals__)[1])
    without_annotations(node)
    arguments, free = node.args, function.__code__.co_freevars
    arguments.defaults, arguments.kw_defaults = [], [None] * len(arguments.kwonlyargs)
    if isinstance(node, ast.FunctionDef):
        node.name, node.decorator_list = name, node.decorator_list[-1:] if function is not value else []
    node = Relinker(function.__globals__, spell, set(free)).visit(node)

    def expression(default: Any, hint: str) -> Any:
        return ast.parse(spell(default, hint.upper(), set(free), True), mode="eval").body

    arguments.defaults = [expression(default, "default") for default in function.__defaults__ or ()]
    named = function.__kwdefaults__ or {}
    arguments.kw_defaults = [
        expression(named[each.arg], each.arg) if each.arg in named else None for each in arguments.kwonlyargs
    ]
    text = ast.unparse(node) if isinstance(node, ast.FunctionDef) else f"{name} = {ast.unparse(node)}"
    if not free:
        return text
    cells = [
        name if cell.cell_contents is value else spell(cell.cell_contents, hint, set(), True)
        for hint, cell in zip(free, function.__closure__)
    ]
    given = [(variable, cell) for variable, cell in zip(free, cells) if cell != name]
    own = [f"{variable} = {name}" for variable, cell in zip(free, cells) if cell == name]
    maker: Any = ast.parse(f"def {name}({', '.join(variable for variable, _ in given)}): pass").body[0]
    maker.body = ast.parse("\n".join([text, *own, f"return {name}"])).body
    return f"{ast.unparse(maker)}\n{name} = {name}({', '.join(cell for _, cell in given)})"


def class_source(cls: type, name: str, spell: Callable[..., str]) -> str:
    """The definition of one of ssagrad's own classes."""
    module = sys.modules[cls.__module__]
    tree = ast.parse(inspect.getsource(module))
    node = next(each for each in tree.body if isinstance(each, ast.ClassDef) and each.name == cls.__name__)
    without_annotations(node)
    node.name = name
    return ast.unparse(Relinker(vars(module), spell, set()).visit(node))
