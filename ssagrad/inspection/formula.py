"""The derivative of straight-line code as mathematics.

Invariant: the size is linear in that of the code, because only what is used once is merged into its use.
"""

import operator
from collections import Counter
from typing import Any

import numpy as np

from ssagrad import pipeline
from ssagrad.analysis.effects import WRITES, all_ops
from ssagrad.autodiff.sweeps import fuse
from ssagrad.inspection.expressions import Algebra, Expression, Latex, Text, definitions
from ssagrad.inspection.subject import Subject
from ssagrad.ir.nodes import Const, Function, Op, Operand, Region, Value
from ssagrad.ir.printer import describe
from ssagrad.optimize.speculate import speculate
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.errors import Location, UnsupportedError, refusal

SIGNS = {"add": (1, 1), "sub": (1, -1), "subtract": (1, -1), "neg": (-1,), "negative": (-1,)}
EXPONENTS = {"mul": (1, 1), "multiply": (1, 1), "truediv": (1, -1), "divide": (1, -1), "square": (2,)}
INFIX = {
    "matmul": "@",
    "pow": "**",
    "power": "**",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "eq": "==",
    "ne": "!=",
}
UNCHANGING = {float, np.float64, np.ndarray.copy, primitives.convert, primitives.spread, intrinsics.identity}
MOST_MERGED = 8  # terms or factors


def no_formula(loc: Location | None, problem: str) -> UnsupportedError:
    remedy = "The stages `python` and `adjoint` show the derivative of any code."
    return refusal([loc] if loc else [], f"A formula needs straight-line code, but {problem}.", remedy)


def index_text(index: Any) -> str:
    if isinstance(index, slice):
        ends = [index.start, index.stop, *[index.step] * (index.step is not None)]
        return ":".join("" if end is None else str(end) for end in ends)
    return ", ".join(map(index_text, index)) if isinstance(index, tuple) else describe(index)


class Translation(Algebra):
    def __init__(self, function: Function) -> None:
        super().__init__()
        ops = contributing(function.body)
        self.uses: Counter[Operand] = Counter(Region(ops=ops, results=function.body.results).used())
        self.values: dict[Operand, Expression] = {
            param: self.make("atom", label=param.name or "input") for param in function.body.params
        }
        self.entries: dict[Operand, dict[str, list]] = {}  # the terms added to each place of an array of zeros
        for op in ops:
            self.operation(op)

    def of(self, operand: Operand) -> Expression:
        if isinstance(operand, Value):
            return self.values[operand]
        if isinstance(operand.value, int | float | np.integer | np.floating):
            return self.number(float(operand.value))
        return self.make("atom", label=index_text(operand.value))

    def operation(self, op: Op) -> None:
        if op.regions or isinstance(op.prim, Function):
            raise no_formula(op.loc, "there is a branch, a loop or a recursion")
        if op.prim in primitives.UPDATES and op.args[0] in self.entries:
            index = index_text(op.args[1].value) if isinstance(op.args[1], Const) else None
            if index is None:
                raise no_formula(op.loc, "an index is computed")
            sign = 1 if op.prim is primitives.add_to else -1
            self.entries[op.args[0]].setdefault(index, []).extend(self.terms(op.args[2], sign))
        elif op.prim in WRITES or op.results and any(self.entries.get(arg) for arg in op.args):
            raise no_formula(op.loc, "an array is built up piece by piece")
        elif op.results:
            if op.prim in (np.zeros, np.zeros_like):
                self.entries[op.result] = {}
            self.values[op.result] = expression = self.expression(op)
            if not op.derived:
                expression.name = expression.name or op.result.name

    def can_merge(self, operand: Operand) -> bool:
        """Whether the parts of an operand may be copied into its use."""
        expression = self.of(operand)
        return len(expression.parts) <= 1 or self.uses[operand] == 1 and len(expression.parts) < MOST_MERGED

    def terms(self, operand: Operand, sign: int) -> list[tuple[Expression, Any]]:
        expression = self.of(operand)
        if expression.kind == "sum" and self.can_merge(operand):
            return [(part, sign * number) for part, number in zip(expression.parts, expression.numbers)]
        return [(expression, sign)]

    def multiplied(self, operands: list[Operand], exponents: tuple[int, ...]) -> Expression:
        factors, coefficient = [], 1.0
        for operand, exponent in zip(operands, exponents):
            expression = self.of(operand)
            if self.value_of(expression) == 0 and exponent > 0:
                return expression
            if expression.kind == "sum" and len(expression.parts) == 1:
                with np.errstate(all="ignore"):
                    coefficient *= float(np.float64(expression.numbers[0]) ** exponent)
                expression = expression.parts[0]
            if expression.kind == "product" and len(expression.parts) < MOST_MERGED and self.can_merge(operand):
                factors += [(part, exponent * number) for part, number in zip(expression.parts, expression.numbers)]
            else:
                factors.append((expression, exponent))
        return self.product(factors, coefficient)

    def expression(self, op: Op) -> Expression:
        name, args = describe(op.prim), [self.of(arg) for arg in op.args]
        if op.prim in UNCHANGING:
            return args[0]
        if op.prim in (np.zeros, np.zeros_like):
            return self.number(0)
        if name in SIGNS:
            return self.sum(term for arg, sign in zip(op.args, SIGNS[name]) for term in self.terms(arg, sign))
        if name in EXPONENTS:
            return self.multiplied(op.args, EXPONENTS[name])
        if INFIX.get(name) == "**" and (exponent := self.value_of(args[1])) is not None:
            is_whole = float(exponent).is_integer()
            return self.multiplied(op.args, (exponent,)) if is_whole else self.product([(args[0], exponent)])
        if name in INFIX:
            return self.make("infix", args, label=INFIX[name])
        if op.prim is operator.getitem:
            return self.make("index", args)
        return self.make("call", args, label="shape" if op.prim is primitives.shape_of else name)


def contributing(body: Region) -> list[Op]:
    """The operations without those that only check or print something."""
    needed, kept = set(body.results), []
    for op in reversed(body.ops):
        whole = Region(ops=[op])
        if not needed.isdisjoint(op.results) or any(each.prim in WRITES for each in all_ops(whole)):
            needed.update(whole.used())
            kept.append(op)
    return kept[::-1]


def formula(subject: Subject) -> tuple[str, str]:
    """The equations as text and as LaTeX. Where the result is not a scalar, they give the pullback."""
    try:
        sweeps, is_gradient = subject.sweeps(), subject.has_gradient()
        seeds = [Const(1.0) for _ in sweeps.reverse.params] if is_gradient else None
        sweeps.forward.results = []
        function = speculate(Function(subject.name, fuse(sweeps, False, seeds)))
    except pipeline.reasons_to_stay_untyped() as reason:
        raise no_formula(getattr(reason, "loc", None), f"this is not typed: {reason}") from None
    translation, rows = Translation(function), list[tuple[str, Expression]]()
    for variable, result in zip(subject.typed[1], function.body.results):
        places = sorted(translation.entries.get(result, {}).items())
        rows += [(f"{variable.name}[{index}]", translation.sum(terms)) for index, terms in places]
        rows += [] if places else [(variable.name, translation.of(result))]
    notations = Text(), Latex()
    text, latex = definitions(translation, [root for _, root in rows], notations)
    for notation, equations in zip(notations, (text, latex)):
        for name, root in rows:
            left = notation.derivative(subject.name, name) if is_gradient else notation.word(f"d_{name}")
            equations.append((left, notation.known[root][0]))
    aligned = r" \\ ".join(f"{left} &= {right}" for left, right in latex)
    return "".join(f"{left} = {right}\n" for left, right in text), rf"$$\begin{{aligned}}{aligned}\end{{aligned}}$$"
