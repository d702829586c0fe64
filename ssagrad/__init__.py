"""Differentiate ordinary Python."""

from ssagrad.derived import grad, gradient, jvp, pullback, value_and_grad
from ssagrad.runtime.errors import UnsupportedError
from ssagrad.runtime.surgery import hook, stop_gradient

__all__ = ["UnsupportedError", "grad", "gradient", "hook", "jvp", "pullback", "stop_gradient", "value_and_grad"]
