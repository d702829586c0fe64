"""Print one function of the IR as Python, with the user's names and a comment for each of their lines."""

import ast
import operator
import types
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from ssagrad.codegen import syntax
from ssagrad.codegen.module import Module, Namer
from ssagrad.codegen.syntax import Node
from ssagrad.codegen.variables import Variables
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region, Slot, Value, callees, is_constant
from ssagrad.ir.types import Array, Scalar
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.errors import Location

Ending = Callable[[list[Operand]], None]  # prints what a region does with its results
MOST_OPERATIONS = 10  # in one expression
MOST_REPEATED = 8  # results of a region whose ending is printed once for each branch
# On an array these have methods, which cost less to call.
METHODS = {np.sum, np.max, np.min, np.cumsum, np.reshape, np.transpose, np.ravel, np.all, np.any}


class Pending(NamedTuple):
    """A temporary that may yet become part of an expression."""

    node: Node
    loc: Location | None
    size: int
    is_ordered: bool  # some part of it may raise or has an effect


class FunctionWriter:
    def __init__(self, module: Module, function: Function, names: dict[Function, str]) -> None:
        self.module, self.function, self.functions = module, function, names
        self.variables = Variables(function.body)
        self.uses = Counter(function.body.used())
        self.names: dict[Value, str] = {}
        self.pending: dict[Value, Pending] = {}
        self.size, self.is_ordered = 0, False  # of the expression being built
        self.indent = 1
        self.noted: Location | None = None
        self.namer = Namer(self.global_names())

    def global_names(self) -> set[str]:
        """The names that the function's own variables must not hide."""
        self.module.mentioned = {"slice", "range", "BaseException", *self.functions.values()}
        for region in self.function.body.regions():
            for operands in (*(op.args for op in region.ops), region.results):
                for each in operands:
                    if isinstance(each, Const) and not isinstance(each.value, Slot):
                        self.module.constant(each.value)
            for op in region.ops:
                if callable(op.prim) and self.special_form(op, [syntax.name("_")] * len(op.args)) is None:
                    self.module.reference(op.prim)
        return self.module.mentioned

    def variable(self, value: Value) -> str:
        if value not in self.names:
            group = self.variables.group(value)
            hint = value.name or next((each.name for each in group if each.name), "t")
            self.names.update(dict.fromkeys(group, self.namer.new(hint)))
        return self.names[value]

    def targets(self, values: Sequence[Value]) -> list[Node]:
        return [syntax.name(self.variable(value)) for value in values]

    def take(self, operands: Sequence[Operand]) -> list[Node]:
        """Expressions for operands. A pending temporary moves into its use unless that reorders any effects."""
        taken = [each for each in operands if isinstance(each, Value) and each in self.pending]
        ordered = [value for value, each in self.pending.items() if each.is_ordered]
        users = [value for value in taken if self.pending[value].is_ordered]
        self.size, self.is_ordered = 1 + sum(self.pending[value].size for value in taken), bool(users)
        if users != ordered[len(ordered) - len(users) :] or self.size > MOST_OPERATIONS:
            self.flush()
            self.size, self.is_ordered = 1, False
        return [self.expression(each) for each in operands]

    def expression(self, operand: Operand) -> Node:
        if isinstance(operand, Const):
            return syntax.literal(None) if isinstance(operand.value, Slot) else self.module.constant(operand.value)
        return self.pending.pop(operand).node if operand in self.pending else syntax.name(self.variable(operand))

    def flush(self) -> None:
        pending, self.pending = self.pending, {}
        for value, each in pending.items():
            self.line(syntax.assign(self.targets([value]), each.node), each.loc)

    def line(self, statement: Node | str, loc: Location | None = None) -> None:
        self.flush()
        note = ""
        if loc and (self.noted is None or loc[:2] != self.noted[:2]):
            note, self.noted = f"{loc}  {loc.text.strip()}", loc
        text = statement if isinstance(statement, str) else syntax.text(statement)
        self.module.add("    " * self.indent + text, loc, note)

    def write(self, docstring: str = "", decorator: str = "") -> None:
        body, self.reuses_names = self.function.body, not decorator  # Numba wants one type for each name
        for line in f"@{decorator}".split("\n") if decorator else ():
            self.module.add(line)
        self.module.add(f"def {self.functions[self.function]}({', '.join(map(self.variable, body.params))}):")
        if docstring:
            self.line(syntax.docstring(docstring))
        self.region(body, self.leave)

    def leave(self, results: list[Operand]) -> None:
        self.line(ast.Return(syntax.several(self.take(results)) if results else None))

    def region(self, region: Region, ending: Ending, ops: Sequence[Op] | None = None) -> None:
        ops = region.ops if ops is None else ops
        for position, op in enumerate(ops):
            if op.prim is primitives.silence:
                quiet = syntax.call(self.module.reference(np.errstate), [syntax.literal("ignore")], ["all"])
                self.line(ast.With([ast.withitem(quiet, None)], [ast.Pass()]))
                self.block(region, ending, ops[position + 1 :])
                return
            if op.prim is Form.IF and op is ops[-1] and only_ends(op, region):
                self.conditional(op, lambda given: ending(substitute(region.results, op.results, given)))
                return
            self.operation(op)
            if op.prim is Form.RAISE:
                return
        ending(region.results)
        self.flush()

    def block(self, region: Region, ending: Ending, ops: Sequence[Op] | None = None) -> bool:
        """Print an indented region, and tell whether it holds anything."""
        start = len(self.module.lines)
        self.indent += 1
        self.region(region, ending, ops)
        filled = len(self.module.lines) > start
        if not filled:
            self.line("pass")
        self.indent -= 1
        return filled

    def moves(self, targets: Sequence[Value], sources: Sequence[Operand]) -> list[tuple[Value, Operand]]:
        return [
            (target, source)
            for target, source in zip(targets, sources)
            if isinstance(source, Const) or source in self.pending or self.variable(source) != self.variable(target)
        ]

    def copy(self, targets: Sequence[Value], sources: Sequence[Operand]) -> None:
        moves = self.moves(targets, sources)
        together = [move for move in moves if isinstance(move[1], Value)]
        for group in filter(None, [together, *([move] for move in moves if isinstance(move[1], Const))]):
            names = self.targets([target for target, _ in group])
            self.line(syntax.assign(names, syntax.several(self.take([source for _, source in group]))))

    def conditional(self, op: Op, ending: Ending) -> None:
        (test,), lines = self.take(op.args), self.module.lines
        arms = op.regions
        if not arms[0].ops and arms[1].ops:
            test, arms = test.operand if is_negation(test) else ast.UnaryOp(ast.Not(), test), arms[::-1]
        self.line(ast.If(test, [ast.Pass()], []), op.loc)
        self.block(arms[0], ending)
        start, margin = len(lines), "    " * self.indent
        self.line("else:")
        if not self.block(arms[1], ending):
            del lines[start:]
            return
        heads = [text.split()[0] for text, _ in lines[start + 1 :] if not text.startswith(margin + "     ")]
        if heads[0] == "if" and set(heads[1:]) <= {"elif", "else:"}:
            lines[start:] = [(text[4:], loc) for text, loc in lines[start + 1 :]]
            lines[start] = (f"{margin}el{lines[start][0].lstrip()}", lines[start][1])

    def loop(self, op: Op) -> None:
        body = op.regions[0]
        ops = body.ops
        if op.prim is Form.FOR:
            (source,) = self.take(op.args[:1])
            if {getattr(node, "id", None) for node in ast.walk(source)} & set(map(self.variable, op.carried)):
                self.line(syntax.assign(kept := self.targets([Value("items")]), source), op.loc)
                source = kept[0]
            self.copy(op.carried, op.initial)
            items = body.params[:1]
            if ops and ops[0].prim is intrinsics.identity and ops[0].args == items and self.uses[items[0]] == 1:
                items, ops = ops[0].results, ops[1:]
            self.line(ast.For(syntax.several(self.targets(items)), source, [ast.Pass()], []), op.loc)
        else:
            self.copy(op.carried, op.initial)
            self.line("while True:", op.loc)

        def ending(results: list[Operand]) -> None:
            stop, *following = results
            if stop in self.pending:
                self.flush()
            changing = {self.variable(target) for target, _ in self.moves(op.carried, following)}
            if isinstance(stop, Value) and self.variable(stop) in changing:  # the test is of the value that it had
                self.copy([kept := Value("stop")], [stop])
                stop = kept
            self.copy(op.carried, following)
            if isinstance(stop, Value):
                self.line(f"if {self.variable(stop)}:")
            if isinstance(stop, Value) or stop.value:
                self.line("    " * isinstance(stop, Value) + "break")

        self.block(body, ending, ops)
        if self.reuses_names:
            own = (value for value in body.defined() if value in self.names and value not in self.variables.joined)
            self.namer.release(self.names[value] for value in own)

    def operation(self, op: Op) -> None:
        if op.is_loop:
            return self.loop(op)
        if op.prim is Form.IF:
            return self.conditional(op, lambda given: self.copy(op.results, given))
        if op.prim is Form.TRY:
            self.line("try:", op.loc)
            self.block(op.regions[0], lambda given: self.copy(op.results, given))
            self.line(f"except BaseException as {self.variable(caught := Value('caught'))}:")
            self.line(f"    {self.variable(op.regions[1].params[0])} = {self.variable(caught)}")
            self.block(op.regions[1], lambda given: self.copy(op.results, given))
            return
        args = self.take(op.args)
        node = self.special_form(op, args) or syntax.call(self.callee(op.prim), args, op.keywords)
        if isinstance(node, ast.stmt):
            return self.line(node, op.loc)
        if len(op.results) == 1 and self.is_temporary(op):
            self.pending[op.result] = Pending(node, op.loc, self.size, self.is_ordered or not op.derived)
            return
        targets = self.targets(op.results) if any(self.uses[result] for result in op.results) else []
        updates_itself = targets and isinstance(node, ast.BinOp) and getattr(node.left, "id", None) == targets[0].id
        if updates_itself and isinstance(op.result.type, Scalar):
            return self.line(ast.AugAssign(targets[0], node.op, node.right), op.loc)
        self.line(syntax.assign(targets, node), op.loc)

    def is_temporary(self, op: Op) -> bool:
        result = op.result
        inert = op.prim not in (Form.YIELD, intrinsics.pop, intrinsics.external) and not isinstance(op.prim, Function)
        return inert and not result.name and self.uses[result] == 1 and result not in self.variables.joined

    def callee(self, prim: Any) -> Node:
        return syntax.name(self.functions[prim]) if isinstance(prim, Function) else self.module.reference(prim)

    def special_form(self, op: Op, args: list[Node]) -> Node | None:
        """The statement or expression for an operation that is not printed as a call."""
        prim: Any = op.prim
        if prim is Form.RAISE:
            return ast.Raise(*args, *[None] * (2 - len(args)))
        if prim is Form.YIELD:
            return ast.Yield(syntax.several(args))
        if prim is operator.call or prim is intrinsics.external:
            return syntax.call(args[0], args[1:], op.keywords)
        if prim is operator.setitem:
            return syntax.assign([syntax.subscript(*args[:2])], args[2])
        if prim in primitives.UPDATES:
            whole = isinstance(args[0], ast.Name) and getattr(args[1], "value", None) is ...
            target = args[0] if whole else syntax.subscript(*args[:2])
            return ast.AugAssign(target, syntax.BINARY[primitives.UPDATES[prim]](), args[2])
        if prim is intrinsics.push:
            return ast.Expr(syntax.call(syntax.attribute(args[0], "append"), [syntax.several(args[2:])]))
        if prim is intrinsics.pop:
            return syntax.call(syntax.attribute(args[0], "pop"), [])
        if prim is primitives.shape_of:
            return syntax.attribute(args[0], "shape")
        if prim is primitives.silence:
            return self.module.reference(np.errstate)
        if prim is np.transpose and (len(args) == 1 or is_constant(op.args[1], None)):
            return syntax.attribute(args[0], "T")
        if prim in (np.conjugate, np.real) and op.derived and isinstance(op.args[0].type, Scalar):
            own = syntax.attribute(args[0], prim.__name__)
            return own if prim is np.real else syntax.call(own, [])
        is_method = type(prim) is types.MethodDescriptorType or prim in METHODS
        if is_method and op.args and isinstance(op.args[0].type, Array):
            return syntax.call(syntax.attribute(args[0], prim.__name__), args[1:], op.keywords)
        return syntax.operation(prim, args)


def only_ends(op: Op, region: Region) -> bool:
    """Whether the branches of a final `if` can each end the region, with their own `return` or `break`."""
    passes_on = all(isinstance(result, Const) or result in op.results for result in region.results)
    return bool(op.results) and (passes_on or len(region.results) < MOST_REPEATED)


def substitute(operands: Sequence[Operand], old: Sequence[Operand], new: Sequence[Operand]) -> list[Operand]:
    replacements = dict(zip(old, new))
    return [replacements.get(each, each) for each in operands]


def is_negation(node: Node) -> bool:
    return isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.Not)


def write_function(
    module: Module, function: Function, docstring: str = "", decorator: Callable[[Function], str] | None = None
) -> str:
    """Add a function and those that it calls to `module`, and give its name there."""
    names = {each: module.namer.new(each.name) for each in dict.fromkeys([*callees(function.body)[::-1], function])}
    for each in names:
        module.add()
        module.add()
        writer = FunctionWriter(module, each, names)
        writer.write(docstring if each is function else "", decorator(each) if decorator else "")
    return names[function]
