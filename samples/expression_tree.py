"""Differentiate an expression through its evaluator, by its variables and by the constants in the tree."""

from dataclasses import dataclass

import ssagrad


@dataclass
class Symbol:
    name: str


@dataclass
class Constant:
    value: float


@dataclass
class Plus:
    left: object
    right: object


@dataclass
class Product:
    left: object
    right: object


def evaluate(expression, variables):
    match expression:
        case Symbol(name):
            return variables[name]
        case Constant(value):
            return value
        case Plus(left, right):
            return evaluate(left, variables) + evaluate(right, variables)
        case Product(left, right):
            return evaluate(left, variables) * evaluate(right, variables)
    raise TypeError(f"not an expression: {expression!r}")


def main():
    x, y = Symbol("x"), Symbol("y")
    expression, variables = Plus(Product(Constant(2.0), Product(x, y)), Constant(3.0)), {"x": 4.0, "y": 5.0}
    print(f"2xy + 3 at {variables} is {evaluate(expression, variables)}")
    by_constants, by_variables = ssagrad.gradient(evaluate, expression, variables)
    print(f"by the variables: {by_variables}")
    print(f"by the constants, as a tree of the same shape: {by_constants}")
    return by_constants, by_variables


if __name__ == "__main__":
    main()
