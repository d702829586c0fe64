"""Random draws. One with active parameters is a function of a standard draw, which leaves the stream as it would be."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.random import Generator, RandomState

from ssagrad.rules.registry import constant, define
from ssagrad.rules.solvers.results import unfollowed

# The module's functions are bound methods of one `RandomState`, so they come to these same entries.
for name in "random random_sample rand randn standard_normal standard_exponential standard_cauchy integers".split():
    constant(*(getattr(cls, name) for cls in (Generator, RandomState) if hasattr(cls, name)), pure=False)
constant(RandomState.randint, RandomState.seed, np.random.seed, np.random.default_rng, pure=False)


def draw_shape(size: Any, *parameters: Any) -> tuple[int, ...] | None:
    shape = np.broadcast_shapes(*map(np.shape, parameters))
    if size is None:
        return shape or None
    return np.broadcast_to(np.broadcast_to(0, shape), size).shape


def require_spread(scale: Any, name: str = "scale") -> None:
    if np.any(np.less(scale, 0)):
        raise ValueError(f"{name} < 0")


constant(draw_shape)
constant(require_spread, pure=False)


def as_double(parameter: Any) -> Any:
    return np.asarray(parameter, dtype=float)


def as_drawn(x: Any, shape: Any) -> Any:
    return float(x) if shape is None else x


def shifted_and_scaled(method: Callable[..., Any]) -> None:
    @define(method)
    def draw(self: Any, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        require_spread(scale)
        shape = draw_shape(size, loc, scale)
        return as_drawn(as_double(loc) + as_double(scale) * method(self, 0.0, 1.0, shape), shape)


def scaled(method: Callable[..., Any]) -> None:
    @define(method)
    def draw(self: Any, scale: Any = 1.0, size: Any = None) -> Any:
        require_spread(scale)
        shape = draw_shape(size, scale)
        return as_drawn(as_double(scale) * method(self, 1.0, shape), shape)


def other_draws(cls: Any) -> None:
    standard_gamma = unfollowed(cls.standard_gamma, "a gamma draw is not a smooth function of its shape.")
    centred_normal = unfollowed(cls.multivariate_normal, "for an active covariance, use `mean + z @ cholesky(cov).T`.")

    @define(cls.uniform)
    def uniform(self: Any, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        shape, width = draw_shape(size, low, high), as_double(high) - as_double(low)
        if not np.all(np.isfinite(width)):
            raise OverflowError("high - low is not finite")
        if cls is Generator:
            require_spread(width, "high - low")
        return as_drawn(as_double(low) + width * cls.random(self, shape), shape)

    @define(cls.lognormal)
    def lognormal(self: Any, mean: Any = 0.0, sigma: Any = 1.0, size: Any = None) -> Any:
        require_spread(sigma, "sigma")
        return as_drawn(np.exp(cls.normal(self, mean, sigma, size)), draw_shape(size, mean, sigma))

    @define(cls.gamma)
    def gamma(self: Any, shape: Any, scale: Any = 1.0, size: Any = None) -> Any:
        require_spread(scale)
        size = draw_shape(size, shape, scale)
        return as_drawn(as_double(scale) * standard_gamma(self, shape, size), size)

    @define(cls.multivariate_normal)
    def multivariate_normal(self: Any, mean: Any, cov: Any, size: Any = None, *options: Any, **named: Any) -> Any:
        zeros = np.zeros(np.shape(mean))
        if named.get("method") != "cholesky":
            return as_double(mean) + centred_normal(self, zeros, cov, size, *options, **named)
        noise = centred_normal(self, zeros, np.eye(len(cov)), size, *options, **named)
        return as_double(mean) + noise @ np.linalg.cholesky(as_double(cov)).T


for cls in (Generator, RandomState):
    for name in ("normal", "laplace", "logistic", "gumbel"):
        shifted_and_scaled(getattr(cls, name))
    scaled(cls.exponential)
    scaled(cls.rayleigh)
    other_draws(cls)
