"""Differentiate ordinary Python: NumPy code with loops, branches, recursion and in-place updates."""

from ssagrad.api import differentiate, grad, gradient, hessian, hvp, jacobian, jvp, pullback, rrule, value_and_grad
from ssagrad.checking import check_grad
from ssagrad.exporting.writer import export
from ssagrad.inspection.stages import inspect
from ssagrad.neighbours import to_jax, to_numba, to_torch
from ssagrad.runtime.checkpoints import checkpoint, checkpointed
from ssagrad.runtime.custom import NoTangent, thunk
from ssagrad.runtime.errors import UnsupportedError
from ssagrad.runtime.surgery import hook, stop_gradient

__all__ = [
    "NoTangent",
    "UnsupportedError",
    "checkpoint",
    "checkpointed",
    "check_grad",
    "differentiate",
    "export",
    "grad",
    "gradient",
    "hessian",
    "hook",
    "hvp",
    "inspect",
    "jacobian",
    "jvp",
    "pullback",
    "rrule",
    "stop_gradient",
    "thunk",
    "to_jax",
    "to_numba",
    "to_torch",
    "value_and_grad",
]
