"""Build syntax trees and print them with astor, which no other module imports."""

import ast
import keyword
import math
import operator
import unicodedata
import warnings
from collections.abc import Sequence
from typing import Any

from ssagrad.runtime import intrinsics

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # astor names syntax nodes that newer Pythons deprecate
    import astor

Node = Any
BINARY = {function: getattr(ast, name) for name, function in intrinsics.BINARY_OPERATORS.items()}
COMPARE = {function: getattr(ast, name) for name, function in intrinsics.COMPARISONS.items()}
UNARY = {function: getattr(ast, name) for name, function in intrinsics.UNARY_OPERATORS.items()}


def text(node: Node) -> str:
    """The first line of a statement."""
    source = astor.to_source(node, pretty_source="".join, pretty_string=lambda string, *_, **__: repr(string))
    return source.strip().partition("\n")[0]


def comment(words: str) -> str:
    """A comment that stays on its line whatever `words` holds."""
    return "# " + "".join(c if c.isprintable() else " " if c == "\t" else ascii(c)[1:-1] for c in words)


def docstring(words: str) -> str:
    if "\\" in words:
        return repr(words)
    return '"""' + repr(words)[1:-1].replace("\\'", "'").replace('"', '\\"') + '"""'


def is_name(words: Any) -> bool:
    is_identifier = isinstance(words, str) and words.isidentifier() and unicodedata.is_normalized("NFKC", words)
    return is_identifier and not keyword.iskeyword(words) and words != "__debug__"


def name(identifier: str) -> Node:
    return ast.Name(identifier, ast.Load())


def attribute(owner: Node, identifier: str) -> Node:
    return ast.Attribute(owner, identifier, ast.Load())


def call(callee: Node, args: Sequence[Node], keywords: Sequence[str] = ()) -> Node:
    count = len(args) - len(keywords)
    return ast.Call(callee, list(args[:count]), list(map(named, keywords, args[count:])))


def named(key: str, value: Node) -> Node:
    """A keyword that came from a string stays one."""
    return ast.keyword(key, value) if is_name(key) else ast.keyword(None, ast.Dict([ast.Constant(key)], [value]))


def several(items: Sequence[Node]) -> Node:
    """One item as itself, and any other number as a tuple."""
    return items[0] if len(items) == 1 else ast.Tuple(list(items), ast.Load())


def assign(targets: Sequence[Node], value: Node) -> Node:
    return ast.Assign([several(targets)], value) if targets else ast.Expr(value)


def subscript(owner: Node, index: Node) -> Node:
    def part(node: Node) -> Node:
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "slice" and len(node.args) == 3:
            if any(isinstance(arg, ast.Tuple) for arg in node.args):  # astor would leave out the parentheses
                return node
            return ast.Slice(
                *(None if isinstance(arg, ast.Constant) and arg.value is None else arg for arg in node.args)
            )
        return node

    if isinstance(index, ast.Tuple):
        index = ast.Tuple([part(item) for item in index.elts], ast.Load())
    return ast.Subscript(owner, part(index), ast.Load())


def literal(value: Any) -> Node | None:
    """A constant that needs no name."""
    cls = type(value)
    if cls is float and not math.isfinite(value):
        return None
    if cls in (int, float) and math.copysign(1, value if cls is float else (value >= 0) - 0.5) < 0:
        return ast.UnaryOp(ast.USub(), ast.Constant(-value))  # astor would print -2.0 ** x
    is_plain = value is None or value is ... or cls in (bool, int, float, str, bytes)
    return ast.Constant(value) if is_plain else None


def operation(prim: Any, args: Sequence[Node]) -> Node | None:
    """The syntax for a call of `prim`, if Python has one."""
    if prim in BINARY:
        return ast.BinOp(args[0], BINARY[prim](), args[1])
    if prim in COMPARE:
        return ast.Compare(args[0], [COMPARE[prim]()], [args[1]])
    if prim in UNARY:
        return ast.UnaryOp(UNARY[prim](), args[0])
    if prim is operator.getitem:
        return subscript(*args)
    if prim is operator.contains:
        return ast.Compare(args[1], [ast.In()], [args[0]])
    if prim is getattr and len(args) == 2 and isinstance(args[1], ast.Constant) and is_name(args[1].value):
        return attribute(args[0], str(args[1].value))
    if prim is intrinsics.make_tuple:
        return ast.Tuple(list(args), ast.Load())
    if prim is intrinsics.make_list:
        return ast.List(list(args), ast.Load())
    return args[0] if prim is intrinsics.identity else None
