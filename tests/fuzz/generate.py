"""Make the source of a random program from a seed.

A program is a module with a function `f`, and a function `arguments(variant)` that resets the module's globals and
gives fresh arguments. The variants differ in sizes and values, so that code made for one is tried on another.
"""

import ast
import random
import re
import textwrap

from tests.fuzz.grammar import LEAVES, LIBRARY, PROFILES

SIGNATURE = "a, b, u, v, A, k"
LOCALS = {
    "n": ["len(u)"],
    "flag": ["k > 1", "a > 0.2"],
    "c": ["0.0", "a * b", "1"],
    "w": ["np.zeros(n)", "u * v", "np.ones(n)", "v.copy()"],
    "B": ["np.zeros_like(A)", "A * a", "np.ones(A.shape)"],
    "pair": ["(a, b)", "(0.5, b)"],
    "p": ["Body(b, u * 0.5)", "Body(0.3, np.ones(n))"],
    "items": ["[a, 0.4, b]"],
    "table": ["{'x': b}"],
    "rows": ["[u, v * a]"],
}
RESULTS = [
    "a + 0.7 * b - 0.4 * c + u @ TABLE + np.sum(np.sin(v) * w) + np.sum(A * TABLE * B)",
    "a * b + c + np.sum(u * v + w * TABLE) + A[0, 1] * B[1, 0]",
    "a + b * c",
    "$s + $s",
]
ARGUMENTS = """
def arguments(variant):
    global SCALE, TABLE, ORDER, STATE, total
    rng = np.random.default_rng({seed} + variant)
    height, n, k = {sizes}[variant]
    SCALE, TABLE, ORDER = rng.uniform(0.5, 1), rng.uniform(-1, 1, n), rng.integers(-n, n, n)
    STATE, total = Body(0.6, rng.uniform(-1, 1, n)), 0.1
    a, b = rng.uniform(-1, 1, 2).tolist()
    u, v, A = rng.uniform(-1, 1, n), rng.uniform(-1, 1, n), rng.uniform(-1, 1, (height, n))
    return {returned}
"""
RETURNED = [*[SIGNATURE] * 5, "np.float64(a), b, u, v[::-1], A, k", "a, b, u, v, np.asfortranarray(A), k"]


class Writer:
    def __init__(self, rng, profile):
        self.rng, self.names, self.helpers = rng, 0, []
        # Each program draws on a part of the grammar, so that its few features meet one another often.
        share = rng.choice([0.15, 0.3, 1.0])
        self.rules = {
            kind: rng.sample(options, max(2, round(share * len(options))))
            for kind, options in PROFILES[profile].items()
        }

    def fill(self, template, depth):
        self.names += 1
        template = template.replace("$x", f"x{self.names}")
        return re.sub(r"\$(\w)\b", lambda match: self.expression(match[1], depth), template)

    def expression(self, kind, depth):
        if kind in self.rules and self.rng.random() < 0.33 * depth:
            return self.fill(self.rng.choice(self.rules[kind]), depth - 1)
        return self.fill(self.rng.choice(LEAVES[kind]), depth if kind in "abc" else max(depth - 1, 0))

    def statement(self, depth, in_loop):
        roll = self.rng.random()
        if roll < 0.12 and in_loop:
            return self.fill(f"if $t:\n    {self.rng.choice(['break', 'continue'])}", 1)
        if 0.12 < roll < 0.15:
            return self.fill(f"if $t and $t:\n    return {self.result}", 1)
        if 0.15 < roll < 0.25 and self.helpers:
            call = f"{self.rng.choice(self.helpers)}($a, $S, $V, $v, $M, k % 4)"
            return self.fill(f"$S, $V = {call}", 1)
        if 0.25 < roll < 0.3:  # what an optimiser might take for the same value
            twice, between = self.expression("v", 2), self.fill(self.rng.choice(self.rules["simple"]), 1)
            return self.fill(f"$x = {twice}\n{between}\n$S = np.sin($x @ np.cos({twice}))", 1)
        if roll < 0.6 or not depth:
            return self.fill(self.rng.choice(self.rules["simple"]), 2)

        def nested(match):
            return textwrap.indent(self.block(depth - 1, in_loop or match[2] == "loop", 1, 3), match[1])

        return re.sub(r"( *)\$(block|loop)", nested, self.fill(self.rng.choice(self.rules["compound"]), 1))

    def block(self, depth, in_loop, least, most):
        return "\n".join(self.statement(depth, in_loop) for _ in range(self.rng.randint(least, most)))

    def function(self, name, result, depth, most):
        self.result = result
        body = self.fill(f"{self.block(depth, False, 2, most)}\nreturn {result}", 2)
        used = [local for local in LOCALS if local == "n" or re.search(rf"\b{local}\b", body)]
        start = "".join(f"{local} = {self.rng.choice(LOCALS[local])}\n" for local in used)
        return f"def {name}({SIGNATURE}):\n{textwrap.indent(start + body, '    ')}\n"


def without_unused(source):
    """The source without the functions and classes that nothing mentions."""
    tree = ast.parse(source)
    while True:
        used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)} | {"f", "arguments"}
        kept = [node for node in tree.body if getattr(node, "name", "f") in used]
        if len(kept) == len(tree.body):
            return ast.unparse(tree) + "\n"
        tree.body = kept


def generate(seed, profile):
    rng = random.Random(f"{profile} {seed}")
    writer, parts = Writer(rng, profile), [LIBRARY]
    for number in range(rng.choice([0, 0, 1, 2])):
        parts.append(writer.function(f"helper{number}", rng.choice(["$a, $b", "$S, $V", "$a, $V"]), 1, 3))
        writer.helpers.append(f"helper{number}")
    parts.append(writer.function("f", rng.choice(RESULTS), rng.choice([1, 2, 2, 3]), 5))
    sizes = [(rng.choice([2, 3, 5]), rng.choice([2, 3, 4, 5, 7]), rng.randrange(4)) for _ in range(2)]
    parts.append(ARGUMENTS.format(seed=seed, sizes=sizes, returned=rng.choice(RETURNED)))
    return without_unused("".join(parts))
