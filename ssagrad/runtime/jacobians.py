"""Jacobians from one run of the function and a pullback that is used again and again."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.runtime.drivers import vjp
from ssagrad.runtime.memory import shadow_dtype
from ssagrad.runtime.structures import Layout, zero_like

TRANSPOSING_COST = 40  # of recording a pullback, in runs of it


def unit_responses(
    linear: Callable[[Any], Any], source: Layout, target: Layout, unit: complex
) -> list[list[np.ndarray]]:
    """What `linear` gives for each entry of its argument, by leaf of the argument and then by leaf of the result."""
    blocks = []
    for position, leaf in enumerate(source.leaves):
        rows = []
        for index in np.ndindex(np.shape(leaf)):
            seed = np.zeros(np.shape(leaf), np.result_type(unit, 0.0))
            seed[index] = unit
            rows.append(
                target.match(
                    linear(source.build([seed if k == position else None for k in range(len(source.leaves))])), "a row"
                )
            )
        shapes = [np.shape(leaf) + np.shape(other) for other in target.leaves]
        blocks.append([np.reshape(np.array([row[k] for row in rows]), shape) for k, shape in enumerate(shapes)])
    return blocks


def jacobians(program: Any, function: Any, args: Sequence[Any], names: tuple[str, ...], wrt: Any, mode: str) -> Any:
    """The structure of the result, with that of the arguments at `wrt`, a position or a tuple of them, in each leaf."""
    positions = wrt if isinstance(wrt, tuple) else (wrt,)
    inputs = Layout(tuple([args[position] for position in positions]))
    y, back = vjp(program, function, args, names, positions, reusable=True)
    outputs = Layout(y)
    is_complex = [any([np.iscomplexobj(leaf) for leaf in layout.leaves]) for layout in (inputs, outputs)]
    if all(is_complex):
        raise TypeError("a Jacobian needs a real argument or a real result; split one into real and imaginary parts")
    columns, rows = (sum([np.size(leaf) for leaf in layout.leaves]) for layout in (inputs, outputs))
    prefers_forward = mode == "forward" or mode == "auto" and (columns + TRANSPOSING_COST) * 4 < rows
    if prefers_forward and not any(is_complex):
        # Forward mode is the transpose of the pullback, so the function's own work and effects still happen once.
        push = vjp(
            program,
            back,
            [outputs.build([zero_like(leaf) for leaf in outputs.leaves], keep=True)],
            (),
            (0,),
            reusable=True,
        )[1]
        by_input = unit_responses(lambda tangents: push(tangents)[0], inputs, outputs, 1.0)
        blocks = [
            [outputs_first(block[k], np.ndim(x)) for block, x in zip(by_input, inputs.leaves)]
            for k in range(len(outputs.leaves))
        ]
    else:
        blocks = unit_responses(back, outputs, inputs, 1.0)
        if is_complex[1]:
            imaginary = unit_responses(back, outputs, inputs, 1j)
            blocks = [[a + 1j * b for a, b in zip(*pair)] for pair in zip(blocks, imaginary)]
    results = [inputs.build([finished(block, x) for block, x in zip(row, inputs.leaves)]) for row in blocks]
    return outputs.build(results if isinstance(wrt, tuple) else [result[0] for result in results])


def outputs_first(block: np.ndarray, ndim: int) -> np.ndarray:
    return np.transpose(block, (*range(ndim, block.ndim), *range(ndim)))


def finished(block: np.ndarray, leaf: Any) -> Any:
    block = block if np.iscomplexobj(block) else block.astype(shadow_dtype(np.result_type(leaf)))
    return block if block.ndim or type(leaf) is np.ndarray else block.item()
