"""`match`, as tests and assignments."""

import functools
import operator
from collections.abc import Callable, Sequence

import gast

from ssagrad.frontend.expressions import Expressions
from ssagrad.frontend.source import Node
from ssagrad.ir.nodes import FALSE, TRUE, Operand
from ssagrad.runtime import intrinsics

Test = Callable[[], Operand]


class Patterns(Expressions):
    def all_of(self, tests: Sequence[Test]) -> Operand:
        if not tests:
            return TRUE
        passed = tests[0]()
        if passed is TRUE:
            return self.all_of(tests[1:])
        return self.choose(passed, lambda: self.all_of(tests[1:]), lambda: FALSE)

    def matches(self, pattern: Node, subject: Operand) -> Operand:
        """Whether `subject` matches. Names are bound on the way."""
        match pattern:
            case gast.MatchValue():
                return self.emit(operator.eq, subject, self.lower(pattern.value))
            case gast.MatchSingleton():
                return self.emit(operator.is_, subject, pattern.value)
            case gast.MatchOr():
                result = self.matches(pattern.patterns[0], subject)
                for option in pattern.patterns[1:]:
                    result = self.choose(result, lambda: TRUE, lambda: self.matches(option, subject))
                return result
            case gast.MatchSequence():
                return self.matches_sequence(pattern.patterns, subject)
            case gast.MatchMapping():
                return self.matches_mapping(pattern, subject)
            case gast.MatchClass():
                return self.matches_class(pattern, subject)
        inner = getattr(pattern, "pattern", None)
        return self.all_of(
            [lambda: self.matches(inner, subject) if inner else TRUE, lambda: self.capture(pattern.name, subject)]
        )

    def capture(self, name: str | None, value: Operand) -> Operand:
        if name:
            self.store(name, value)
        return TRUE

    def matches_sequence(self, parts: list[Node], subject: Operand) -> Operand:
        star = next((k for k, part in enumerate(parts) if isinstance(part, gast.MatchStar)), None)
        compare, least = (operator.eq, len(parts)) if star is None else (operator.ge, len(parts) - 1)

        def items() -> Operand:
            values = self.unpack(subject, len(parts), star)
            return self.all_of([functools.partial(self.matches, *pair) for pair in zip(parts, values)])

        def fits() -> Operand:
            return self.emit(compare, self.emit(len, subject), least)

        return self.all_of([lambda: self.emit(intrinsics.is_sequence, subject), fits, items])

    def matches_mapping(self, pattern: Node, subject: Operand) -> Operand:
        keys = [self.lower(key) for key in pattern.keys]

        def entry(key: Operand, part: Node) -> Operand:
            found = self.emit(operator.contains, subject, key)
            return self.choose(
                found, lambda: self.matches(part, self.emit(operator.getitem, subject, key)), lambda: FALSE
            )

        def rest() -> Operand:
            others = self.emit(dict, subject)
            for key in keys:
                self.add(operator.delitem, [others, key])
            return self.capture(pattern.rest, others)

        entries = [functools.partial(entry, *pair) for pair in zip(keys, pattern.patterns)]
        return self.all_of(
            [lambda: self.emit(intrinsics.is_mapping, subject), *entries, *([rest] if pattern.rest else [])]
        )

    def matches_class(self, pattern: Node, subject: Operand) -> Operand:
        cls = self.lower(pattern.cls)

        def attribute(name: Operand | str, part: Node) -> Operand:
            found = self.emit(hasattr, subject, name)
            return self.choose(found, lambda: self.matches(part, self.emit(getattr, subject, name)), lambda: FALSE)

        def positional(position: int, part: Node) -> Operand:
            name = self.emit(intrinsics.matched_attribute, cls, position)
            value = self.choose(name, lambda: self.emit(getattr, subject, name), lambda: subject)
            return self.matches(part, value)

        tests = [functools.partial(positional, *pair) for pair in enumerate(pattern.patterns)]
        tests += [functools.partial(attribute, *pair) for pair in zip(pattern.kwd_attrs, pattern.kwd_patterns)]
        return self.all_of([lambda: self.emit(isinstance, subject, cls), *tests])
