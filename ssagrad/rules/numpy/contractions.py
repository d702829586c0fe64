"""`np.einsum`, as a sequence of diagonals, sums and products of two operands."""

import itertools
import string
from typing import Any

import numpy as np

from ssagrad.rules.numpy.matrices import scaled
from ssagrad.rules.registry import constant, define, primitive
from ssagrad.runtime.primitives import spread, unbroadcast

LETTERS = string.ascii_uppercase + string.ascii_lowercase
WORTH_BLAS = 1 << 18  # the product of two operands' sizes from which looking for a matrix product pays


def relabel(a: Any, given: str, wanted: str) -> Any:
    """A view of `a` with its axes permuted, and with the diagonal of those that share a label."""
    return np.einsum(f"{given}->{wanted}", a)


def pull_relabel(d: Any, a_shape: tuple[int, ...], given: str, wanted: str) -> Any:
    result = np.zeros(a_shape, d.dtype)
    relabel(result, given, wanted)[...] = d
    return result


def contract(a: Any, b: Any, left: str, right: str, output: str) -> Any:
    """`np.einsum` where each label is in at least two of the three terms, and in none of them twice."""
    is_matrix_product = set(left) - set(right) and set(right) - set(left) and set(left) - set(output)
    optimize = bool(is_matrix_product) and np.size(a) * np.size(b) > WORTH_BLAS
    return np.einsum(f"{left},{right}->{output}", a, b, optimize=optimize)


def scale_contract(a: Any, b: Any, left: str, right: str, output: str) -> Any:
    return scaled(lambda a, b: contract(a, b, left, right, output), a, b)


def fitted(d: Any, shape: tuple[int, ...]) -> Any:
    """Undo the stretching of axes of size one, be they an operand's own or its partner's."""
    return d if d.shape == shape else unbroadcast(spread(d, np.broadcast_shapes(d.shape, shape)), shape)


primitive(relabel, signature=lambda a, given, wanted: None, linear=True, view=True, a=pull_relabel)
primitive(
    contract,
    scale_contract,
    signature=lambda a, b, left, right, output: None,
    linear=True,
    a=lambda d, a_shape, b, left, right, output: fitted(scale_contract(d, b, output, right, left), a_shape),
    b=lambda d, a, b_shape, left, right, output: fitted(scale_contract(a, d, left, output, right), b_shape),
)


def subscripts_of(sublists: tuple, output: Any) -> str:
    """The string for the form of call in which a list of integers follows each operand."""

    def term(sublist: Any) -> str:
        return "".join("..." if label is ... else LETTERS[label] for label in sublist)

    return ",".join(map(term, sublists)) + ("" if output is None else "->" + term(output))


def parse(subscripts: str, ndims: tuple[int, ...]) -> tuple[list[str], str]:
    """One label for each axis of each operand, and of the result."""
    ndim = np.ndim(np.einsum(subscripts, *[np.ones((1,) * n) for n in ndims]))  # raises if they are malformed
    inputs, arrow, output = subscripts.replace(" ", "").partition("->")
    if not arrow:
        output = "..." + "".join(label for label in LETTERS if inputs.count(label) == 1)
    spare = "".join(label for label in LETTERS if label not in subscripts)

    def expand(term: str, ndim: int) -> str:
        return term.replace("...", spare[: ndim - len(term) + 3][::-1])

    return list(map(expand, inputs.split(","), ndims)), expand(output, ndim)


def plan_einsum(subscripts: str, ndims: tuple[int, ...]) -> tuple[tuple, tuple]:
    """How to prepare each operand, and which pairs to contract. Each product is numbered after the operands."""
    terms, output = parse(subscripts, ndims)
    live = dict(enumerate(terms))

    def needed(*taken: int) -> str:
        """The labels of these terms that the result or another term has too."""
        others = [term for k, term in live.items() if k not in taken]
        labels = dict.fromkeys("".join(live[k] for k in taken))
        return "".join(label for label in labels if label in output + "".join(others)) if others else output

    preparations = []
    for k, term in enumerate(terms):
        live[k] = needed(k)
        summed = "".join(label for label in dict.fromkeys(term) if label not in live[k])
        preparations.append((term, summed + live[k], tuple(range(len(summed)))))
    steps: list[tuple] = []
    while len(live) > 1:
        # Ranks, not sizes, decide the order, so that it is known at compile time.
        i, j = min(itertools.combinations(live, 2), key=lambda pair: len(needed(*pair)))
        live[len(terms) + len(steps)] = product = needed(i, j)
        steps.append((i, j, live.pop(i), live.pop(j), product))
    return tuple(preparations), tuple(steps)


constant(subscripts_of, plan_einsum, np.einsum_path)


def prepared(operand: Any, given: str, wanted: str, summed: tuple[int, ...]) -> Any:
    operand = operand if given == wanted else relabel(operand, given, wanted)
    return np.sum(operand, summed) if summed else operand


@define(np.einsum)
def einsum(*operands: Any, optimize: Any = False) -> Any:
    if isinstance(operands[0], str):
        subscripts, given = operands[0], operands[1:]
    else:
        subscripts = subscripts_of(operands[1::2], operands[-1] if len(operands) % 2 else None)
        given = operands[:-1:2]
    arrays = tuple([np.asarray(operand) for operand in given])
    if len(arrays) > 2:  # or two masks would be multiplied as masks
        dtype = np.result_type(*[array.dtype for array in arrays])
        arrays = tuple([np.asarray(array, dtype) for array in arrays])
    preparations, steps = plan_einsum(subscripts, tuple([array.ndim for array in arrays]))
    values = tuple([prepared(arrays[k], *preparations[k]) for k in range(len(arrays))])
    for i, j, left, right, output in steps:
        values = values + (contract(values[i], values[j], left, right, output),)
    return values[-1] if steps else values[-1][()]
