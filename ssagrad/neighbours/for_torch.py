"""A NumPy function as an operation of PyTorch's autograd."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.utils import _pytree as pytree

from ssagrad.neighbours.layers import own_copy, pull
from ssagrad.runtime.structures import Layout


def to_numpy(tensor: Any) -> Any:
    return own_copy(tensor.numpy(force=True))


class Call:
    """One call, with the tensors taken out of its arguments."""

    def __init__(self, function: Any, args: tuple, kwargs: dict[str, Any], backend: str) -> None:
        self.function, self.backend, self.records = function, backend, torch.is_grad_enabled()
        self.leaves, self.structure = pytree.tree_flatten((args, kwargs))
        self.tensors = [leaf for leaf in self.leaves if torch.is_tensor(leaf)]
        self.output = Layout(None)

    def forward(self) -> tuple[tuple, Any]:
        """The leaves of the result, and their pullback if one is needed."""
        leaves = [to_numpy(leaf) if torch.is_tensor(leaf) else leaf for leaf in self.leaves]
        args, kwargs = pytree.tree_unflatten(leaves, self.structure)
        wanted = [own for own, leaf in zip(leaves, self.leaves) if torch.is_tensor(leaf) and leaf.requires_grad]
        if wanted and self.records:
            y, back = pull(self.function, args, kwargs, wanted, self.backend)
        else:
            y, back = self.function(*args, **kwargs), None
        self.output, device = Layout(y), self.tensors[0].device if self.tensors else None
        return tuple(torch.from_numpy(np.array(leaf)).to(device) for leaf in self.output.leaves), back


class Operation(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, call: Call, *tensors: Any) -> tuple:
        results, context.back = call.forward()
        context.output, context.devices = call.output, [each.device if each.requires_grad else None for each in tensors]
        return results

    @staticmethod
    def backward(context: Any, *seeds: Any) -> tuple:
        if torch.is_grad_enabled():
            raise RuntimeError("to_torch gives first derivatives only, so create_graph=True cannot be used through it")
        found = map(torch.from_numpy, context.back(context.output.build([to_numpy(seed) for seed in seeds])))
        return None, *(None if device is None else next(found).to(device) for device in context.devices)


def wrap(function: Any, backend: str) -> Callable[..., Any]:
    @functools.wraps(function, updated=())
    def layer(*args: Any, **kwargs: Any) -> Any:
        call = Call(function, args, kwargs, backend)
        results = Operation.apply(call, *call.tensors)
        return call.output.build(results, keep=True)

    return layer
