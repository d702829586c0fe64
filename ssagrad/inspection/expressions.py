"""Mathematical expressions that share their parts, and their spelling as text and as LaTeX."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ssagrad.codegen.module import Namer

SUM, PRODUCT, POWER, ATOM = range(4)  # how tightly an expression binds
LONGEST = 60  # characters; a longer part gets a name
LATEX_ESCAPES = {"\\": r"\backslash ", "^": r"\hat{}", "~": r"\sim "} | {c: f"\\{c}" for c in "_{}$%&#"}


@dataclass(eq=False)
class Expression:
    """A sum has a coefficient for each part, and a product has an exponent. Other kinds have a label."""

    kind: str  # "sum", "product", "atom", "call", "infix" or "index"
    parts: tuple["Expression", ...] = ()
    numbers: tuple[Any, ...] = ()
    label: str = ""
    name: str = ""  # what the user calls it


class Algebra:
    """Makes each distinct expression once, and after its parts."""

    def __init__(self) -> None:
        self.made: dict[tuple, Expression] = {}
        self.one = self.make("atom", label="1")

    def make(self, kind: str, parts: Iterable[Expression] = (), numbers: Iterable[Any] = (), label: str = "") -> Any:
        fields = kind, tuple(parts), tuple(numbers), label
        return self.made.setdefault(fields, Expression(*fields))

    def sum(self, terms: Iterable[tuple[Expression, Any]]) -> Expression:
        total = collected(terms)
        if list(total.values()) == [1]:
            return next(iter(total))
        return self.make("sum", *zip(*sorted(total.items(), key=lambda term: term[0] is not self.one)))

    def product(self, factors: Iterable[tuple[Expression, Any]], coefficient: Any = 1) -> Expression:
        total = collected(factor for factor in factors if factor[0] is not self.one)
        if list(total.values()) in ([], [1]):
            return self.sum([(next(iter(total), self.one), coefficient)])
        return self.sum([(self.make("product", total, total.values()), coefficient)])

    def number(self, value: Any) -> Expression:
        return self.sum([(self.one, value)])

    def value_of(self, expression: Expression) -> Any:
        """The number that an expression is, or None."""
        if expression.kind == "sum" and expression.parts in ((), (self.one,)):
            return sum(expression.numbers)
        return 1 if expression is self.one else None


def collected(pairs: Iterable[tuple[Expression, Any]]) -> dict[Expression, Any]:
    total: dict[Expression, Any] = {}
    for part, number in pairs:
        total[part] = total.get(part, 0) + number
    return {part: number for part, number in total.items() if number}


class Text:
    """Spells expressions as Python. `known` holds the spelling of each part, with how tightly it binds."""

    times = "*"

    def __init__(self) -> None:
        self.known: dict[Expression, tuple[str, int]] = {}

    def word(self, label: str) -> str:
        return label

    def number(self, value: float) -> str:
        return repr(value).removesuffix(".0")

    def bracket(self, text: str) -> str:
        return f"({text})"

    def power(self, base: str, exponent: str) -> str:
        return f"{base}**{exponent}"

    def fraction(self, above: str, below: list[str]) -> str:
        return f"{above}/{below[0] if len(below) == 1 else self.bracket(self.times.join(below))}"

    def call(self, label: str, args: list[str]) -> str:
        return f"{label}({', '.join(args)})"

    def derivative(self, output: str, variable: str) -> str:
        return f"d{output}/d{variable}"

    def part(self, expression: Expression, least: int) -> str:
        text, binding = self.known[expression]
        return text if binding >= least else self.bracket(text)

    def spell(self, expression: Expression) -> tuple[str, int]:
        parts, label, pairs = expression.parts, expression.label, list(zip(expression.parts, expression.numbers))
        if expression.kind == "sum":
            text = "".join(f" {'-' if number < 0 else '+'} {self.term(part, abs(number))}" for part, number in pairs)
            text = text[3:] if text.startswith(" +") else f"-{text[3:]}" if text else "0"
            return text, PRODUCT if len(parts) == 1 and not text.startswith("-") else SUM
        if expression.kind == "product":
            above, below = ([self.factor(part, sign * n) for part, n in pairs if sign * n > 0] for sign in (1, -1))
            text = self.times.join(above) or "1"
            return self.fraction(text, below) if below else text, POWER if len(parts) == 1 and above else PRODUCT
        if expression.kind == "infix":
            left, right = (self.part(part, ATOM) for part in parts)
            return (self.power(left, right), POWER) if label == "**" else (f"{left} {label} {right}", SUM - 1)
        if expression.kind == "index":
            return f"{self.part(parts[0], ATOM)}[{', '.join(self.known[part][0] for part in parts[1:])}]", ATOM
        args = [self.known[part][0] for part in parts]
        return self.call(label, args) if expression.kind == "call" else self.word(label), ATOM

    def term(self, part: Expression, coefficient: float) -> str:
        text = self.part(part, PRODUCT)
        if coefficient == 1:
            return text
        return self.number(coefficient) + (text[1:] if text == "1" or text.startswith("1/") else self.times + text)

    def factor(self, part: Expression, exponent: float) -> str:
        return self.part(part, POWER) if exponent == 1 else self.power(self.part(part, ATOM), self.number(exponent))


class Latex(Text):
    times = r" \cdot "

    def word(self, label: str) -> str:
        if re.fullmatch(r"[a-zA-Z]\d+", label):
            return f"{label[0]}_{{{label[1:]}}}"
        escaped = "".join(LATEX_ESCAPES.get(character, character) for character in label)
        return rf"\mathrm{{{escaped}}}" if len(label) > 1 else escaped

    def number(self, value: float) -> str:
        return re.sub(r"e\+?(-?)0*(\d+)", r" \\cdot 10^{\1\2}", super().number(value))

    def bracket(self, text: str) -> str:
        return rf"\left({text}\right)"

    def power(self, base: str, exponent: str) -> str:
        return f"{{{base}}}^{{{exponent}}}"

    def fraction(self, above: str, below: list[str]) -> str:
        return rf"\frac{{{above}}}{{{self.times.join(below)}}}"

    def call(self, label: str, args: list[str]) -> str:
        return rf"\sqrt{{{args[0]}}}" if label == "sqrt" else self.word(label) + self.bracket(", ".join(args))

    def derivative(self, output: str, variable: str) -> str:
        return rf"\frac{{\partial {self.word(output)}}}{{\partial {self.word(variable)}}}"


def definitions(algebra: Algebra, roots: Sequence[Expression], notations: Sequence[Text]) -> list[list[tuple]]:
    """Spell the roots in each notation, and give for each the names and spellings of the shared and long parts."""
    uses = Counter(roots)
    for expression in reversed(algebra.made.values()):
        uses.update(expression.parts if uses[expression] else ())
    namer, unnamed = Namer(each.label for each in algebra.made.values()), 0
    named: list[list[tuple]] = [[] for _ in notations]
    for expression in filter(uses.__getitem__, algebra.made.values()):
        for notation in notations:
            notation.known[expression] = notation.spell(expression)
        size, is_flat = len(notations[0].known[expression][0]), not any(part.parts for part in expression.parts)
        is_trivial = expression.kind == "atom" or is_flat and size <= 5
        if not is_trivial and (uses[expression] > 1 or size > LONGEST and expression not in roots):
            unnamed += not expression.name
            name = namer.new(expression.name or f"t{unnamed}")
            for notation, found in zip(notations, named):
                found.append((notation.word(name), notation.known[expression][0]))
                notation.known[expression] = notation.word(name), ATOM
    return named
