"""Leave SSA: give the values that meet in a phi node one variable, wherever their lifetimes allow.

So `r = r * x` in a loop is printed as the user wrote it, and a copy appears only where two values are alive at once.
"""

from collections import defaultdict
from collections.abc import Iterable

from ssagrad.ir.nodes import Form, Op, Operand, Region, Value


def phi_pairs(op: Op) -> list[tuple[Value, Value]]:
    if op.is_loop:
        pairs: Iterable[tuple[Value, Operand]] = [*zip(op.carried, op.following), *zip(op.carried, op.initial)]
    else:
        pairs = op.joins() if op.regions else ()
    return [(target, source) for target, source in pairs if isinstance(source, Value)]


class Variables:
    def __init__(self, body: Region) -> None:
        ops = [op for op in body.walk() if op.regions]
        pairs = [pair for op in reversed(ops) for pair in phi_pairs(op)]
        self.joined = {value for pair in pairs for value in pair}
        self.joined.update(value for op in ops for value in (*op.results, *(op.carried if op.is_loop else ())))
        self.conflicts: dict[Value, set[Value]] = defaultdict(set)  # between groups, by their first values
        self.groups = {value: [value] for value in self.joined}
        self.scan(body, set(), set())
        for op in ops:
            for pair in zip(op.carried, op.results) if op.is_loop else ():
                self.merge(*pair)
        for first, second in pairs:
            if self.groups[second][0] not in self.conflicts[self.groups[first][0]]:
                self.merge(first, second)

    def group(self, value: Value) -> list[Value]:
        """The values that share a variable with `value`."""
        return self.groups.get(value) or [value]

    def merge(self, first: Value, second: Value) -> None:
        small, large = sorted((self.groups[first], self.groups[second]), key=len)
        if small is not large:
            for other in self.conflicts.pop(small[0], ()):
                self.conflicts[large[0]].add(self.groups[other][0])
                self.conflicts[self.groups[other][0]].add(large[0])
            large += small
            self.groups.update(dict.fromkeys(small, large))

    def tracked(self, operands: Iterable[Operand]) -> set[Value]:
        return {value for value in operands if isinstance(value, Value) and value in self.joined}

    def define(self, values: Iterable[Value], live: set[Value]) -> None:
        defined = self.tracked(values)
        for value in defined:
            for other in (live | defined) - {value}:
                self.conflicts[value].add(other)
                self.conflicts[other].add(value)

    def scan(self, region: Region, after: set[Value], throughout: set[Value]) -> set[Value]:
        """Record conflicts, going backwards. The result is what is alive on entry."""
        live = after | self.tracked(region.results)
        for op in reversed(region.ops):
            self.define(op.results, live | throughout)
            live -= set(op.results)
            if op.is_loop:
                body = op.regions[0]
                live |= self.tracked(body.free())
                self.define(op.carried, live | throughout | self.tracked(body.results[:1]) - set(op.following))
                self.scan(body, live, throughout | live)
            elif op.prim is Form.TRY:
                handler = self.scan(op.regions[1], live, throughout)
                live = self.scan(op.regions[0], live, throughout | handler) | handler
            elif op.regions:
                live = set.union(*(self.scan(inner, live, throughout) for inner in op.regions))
            live |= self.tracked(op.args)
        self.define(region.params, live | throughout)
        return live - set(region.params)
