"""Find the syntax tree of a live code object.

Invariant: the tree is the one that the code was compiled from. A file edited since its import is refused.
"""

import ast
import functools
import importlib.machinery
import linecache
import types
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from ssagrad.runtime.errors import Location
from ssagrad.runtime.intrinsics import inner_codes

Node = Any  # gast builds its classes at import time, so they cannot be named in annotations


class NoSource(Exception):
    """A function that cannot be lowered. It can still run, as an opaque call."""

    def __init__(self, problem: str, remedy: str) -> None:
        super().__init__(problem)
        self.problem, self.remedy = problem, remedy


def nested_codes(code: types.CodeType) -> Iterator[tuple[tuple[int, ...], types.CodeType]]:
    """Every code object within `code`, with its path for `nested_code`."""
    for position, inner in enumerate(inner_codes(code)):
        yield (position,), inner
        yield from (((position, *path), each) for path, each in nested_codes(inner))


class SourceFile:
    def __init__(self, name: str, text: str) -> None:
        self.name, self.text, self.lines = name, text, text.split("\n")
        self.scopes: dict[tuple[str, int], list[Node]] = defaultdict(list)
        self.classes: dict[ast.AST, str] = {}  # the innermost class around each scope, for private names
        pending: list[tuple[Any, str]] = [(ast.parse(text, name), "")]
        while pending:
            node, owner = pending.pop()
            if isinstance(node, ast.FunctionDef | ast.Lambda | ast.GeneratorExp):
                self.scopes[scope_key(node)].append(node)
                self.classes[node] = owner
            owner = node.name if isinstance(node, ast.ClassDef) else owner
            pending += [(child, owner) for child in ast.iter_child_nodes(node)]

    @functools.cached_property
    def compiled(self) -> set[tuple]:
        module = compile(self.text, self.name, "exec", dont_inherit=True)
        return {fingerprint(code) for _, code in nested_codes(module)}

    def find(self, code: types.CodeType) -> Node | None:
        """The scope of `code`. Among several on one line, it is the smallest that holds all its instructions."""
        candidates = self.scopes.get((code.co_name, code.co_firstlineno), [])
        if len(candidates) > 1:
            spans = [span for span in code.co_positions() if None not in span and span[2:] != (0, 0)]
            if spans:
                candidates = [node for node in candidates if all(holds(node, span) for span in spans)]
            else:  # Python 3.12 keeps no position for a lambda that returns a constant
                candidates = [node for node in candidates if compiles_to(node, code)]
        return max(candidates, key=lambda node: node.col_offset, default=None)

    def locate(self, node: Node) -> Location:
        text = self.lines[node.lineno - 1]
        # The parser counts columns in bytes.
        start, end = (
            len(text.encode()[:column].decode(errors="ignore")) for column in (node.col_offset, node.end_col_offset)
        )
        return Location(self.name, node.lineno, text, start, end if node.end_lineno == node.lineno else len(text))


def scope_key(node: Node) -> tuple[str, int]:
    """The name and first line that a scope's code object has."""
    if hasattr(node, "decorator_list"):
        return node.name, min([node.lineno, *(decorator.lineno for decorator in node.decorator_list)])
    return "<lambda>" if type(node).__name__ == "Lambda" else "<genexpr>", node.lineno


def holds(node: Any, span: tuple) -> bool:
    inner = node.body if isinstance(node, ast.Lambda) else node
    line, end_line, column, end_column = span
    starts_inside = (inner.lineno, inner.col_offset) <= (line, column)
    return starts_inside and (end_line, end_column) <= (inner.end_lineno, inner.end_col_offset)


def fingerprint(code: types.CodeType) -> tuple:
    def constant(value: Any) -> Any:
        if isinstance(value, types.CodeType):
            return fingerprint(value)
        return value if isinstance(value, frozenset) else repr(value)

    names = code.co_name, code.co_names, code.co_varnames, code.co_freevars
    return code.co_firstlineno, code.co_code, names, tuple(map(constant, code.co_consts))


def compiles_to(node: Any, code: types.CodeType) -> bool:
    alone = compile(ast.Expression(node), code.co_filename, "eval", dont_inherit=True)
    return fingerprint(code) in map(fingerprint, inner_codes(alone))


parse_file = functools.lru_cache(maxsize=64)(SourceFile)


def find_source(code: types.CodeType, namespace: dict[str, Any]) -> tuple[SourceFile, ast.AST]:
    """The file and the scope that `code` came from. `namespace` holds its module's globals."""
    linecache.checkcache(code.co_filename)
    text = "".join(linecache.getlines(code.co_filename, namespace))
    if not text:
        raise NoSource(
            f"Python kept no source for `{code.co_name}`, which was defined in {code.co_filename}.",
            "Define it in a file, a notebook cell or the Python 3.13 prompt, or give it a rule with @ssagrad.rrule.",
        )
    edited = NoSource(
        f"{code.co_filename} has been edited since `{code.co_name}` was imported.",
        "Reload the module or restart Python, so that the source and the running code agree.",
    )
    try:
        file = parse_file(code.co_filename, text)
    except SyntaxError:
        raise edited from None
    # Import hooks and interactive shells compile in ways of their own, which cannot be repeated here.
    from_disk = type(namespace.get("__loader__")) is importlib.machinery.SourceFileLoader
    node = file.find(code)
    if node is None or from_disk and fingerprint(code) not in file.compiled:
        raise edited
    return file, node
