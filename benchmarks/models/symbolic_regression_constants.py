"""Robust fitting error of a candidate formula, held as an expression tree, with respect to its constants."""

import math
import operator
from dataclasses import dataclass

import numpy as np


@dataclass
class Const:
    value: float


@dataclass
class Var:
    name: str


@dataclass
class Apply:
    op: str
    operands: tuple


def protected_log(x):
    try:
        return math.log(x)
    except ValueError:
        return 0.0


OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "exp": math.exp,
    "log": protected_log,
}


def evaluate(node, env):
    match node:
        case Const(value):
            return value
        case Var(name):
            return env[name]
        case Apply("if>0", (test, yes, no)):
            return evaluate(yes if evaluate(test, env) > 0 else no, env)
        case Apply(op, operands):
            return OPERATORS[op](*(evaluate(child, env) for child in operands))
    raise TypeError(f"not an expression: {node!r}")


def huber(r, delta=0.5):
    return 0.5 * r * r if abs(r) <= delta else delta * (abs(r) - 0.5 * delta)


def fit_error(tree, rows):
    return sum(huber(evaluate(tree, row) - row["y"]) for row in rows) / len(rows)


def arguments():
    def node(op, *parts):
        return Apply(
            op, tuple(Var(p) if isinstance(p, str) else Const(p) if isinstance(p, float) else p for p in parts)
        )

    decay = node("*", 1.7, node("exp", node("/", "t", -2.4)))
    switch = node("if>0", node("-", "u", 0.3), node("*", 0.8, "u"), node("log", node("+", "u", 0.6)))
    table = np.random.default_rng(13).uniform([0, -1, -0.5], [5, 1, 2], (250, 3)).tolist()
    return node("+", decay, switch), [dict(zip("tuy", row)) for row in table]


MODEL, WRT = fit_error, (0,)
