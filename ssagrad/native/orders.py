"""Give a kernel's arrays the order in memory that NumPy's would have, which `ravel` and `reshape` can tell.

A kernel makes every array in C order. NumPy's elementwise results follow their operands, where those agree.
"""

import functools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ssagrad.analysis.effects import is_elementwise, is_view
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region
from ssagrad.rules.numpy.shapes import memory_order

Order = tuple[int, ...]  # the axes, from the one with the longest step
LIKE_THEIR_ARGUMENT = (np.zeros_like, np.ones_like, np.empty_like)


def rank(value: Operand) -> int:
    return getattr(value.type, "ndim", 0)


def order_of(array: np.ndarray) -> Order:
    return memory_order(array) if all(array.strides) else tuple(range(array.ndim))


class Orders(dict[Operand, Order]):
    def __missing__(self, value: Operand) -> Order:
        return tuple(range(rank(value)))

    def agreed(self, result: Operand, sources: Sequence[Operand]) -> Order:
        found = {self[source] for source in sources if rank(source) == rank(result)}
        return found.pop() if len(found) == 1 else self.__missing__(result)

    def visit(self, region: Region) -> None:
        for op in region.ops:
            if op.is_loop:
                self.visit_loop(op)
            elif op.prim is Form.IF:
                for each in op.regions:
                    self.visit(each)
                for result, *sides in zip(op.results, *(each.results for each in op.regions)):
                    self[result] = self.agreed(result, sides)
            elif op.prim is np.transpose and (ndim := rank(op.result)) > 1:
                given = next((each.value for each in op.args[1:] if isinstance(each, Const)), None)
                axes = [axis % ndim for axis in (range(ndim)[::-1] if given is None else given)]
                self[op.result] = tuple(map(axes.index, self[op.args[0]]))
            elif is_elementwise(op) or op.prim in LIKE_THEIR_ARGUMENT or op.prim is operator.getitem and is_view(op):
                self[op.result] = self.agreed(op.result, op.args)

    def visit_loop(self, op: Op) -> None:
        orders = [self[value] for value in op.initial]
        for _ in range(2):  # so that an order can pass from one variable to another
            self.update(zip(op.carried, orders))
            self.visit(op.regions[0])
            orders = [self[value] for value in op.following]
        self.update(zip(op.results, orders))


def in_numpy_order(function: Function, run: Callable[..., Any]) -> Callable[..., Any]:
    """Wrap the native version of a function."""
    body = function.body
    matrices = [k for k, param in enumerate(body.params) if rank(param) > 1]

    @functools.cache
    def unusual_orders(given: tuple[Order, ...]) -> list[tuple[int, Order]]:
        orders = Orders((body.params[k], order) for k, order in zip(matrices, given))
        orders.visit(body)
        return [(k, orders[each]) for k, each in enumerate(body.results) if list(orders[each]) != sorted(orders[each])]

    def run_and_arrange(*inputs: Any) -> Any:
        if (results := run(*inputs)) is None:
            return None
        arranged = {id(each): each for each in inputs}  # an input that is given back stays itself
        for k, order in unusual_orders(tuple(order_of(inputs[k]) for k in matrices)):
            array = results[k]
            if id(array) not in arranged and array.base is None and array.flags.c_contiguous > array.flags.f_contiguous:
                arranged[id(array)] = array.transpose(order).copy().transpose(np.argsort(order))
        return tuple(arranged.get(id(each), each) for each in results)

    return run_and_arrange if any(rank(result) > 1 for result in body.results) else run
