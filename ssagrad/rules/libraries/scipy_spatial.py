"""`scipy.spatial.distance`."""

from typing import Any

import numpy as np
from scipy import spatial
from scipy.spatial import distance

from ssagrad.rules.numpy.matrices import this_call
from ssagrad.rules.numpy.options import exact_value
from ssagrad.rules.registry import constant, define, primitive
from ssagrad.rules.solvers.probe import probes
from ssagrad.rules.solvers.results import detached, unfollowed
from ssagrad.runtime.primitives import scale_matmul


def separations(a: Any, b: Any, squared: bool) -> Any:
    return distance.cdist(a, b, "sqeuclidean" if squared else "euclidean")


def pull_separations(d: Any, own: Any, other: Any, y: Any, squared: bool) -> Any:
    # A matrix product in place of all the differences. Centring the points keeps it from cancelling.
    weights = 2.0 * d if squared else np.where(y == 0, 0.0, d / y)
    centre = detached(np.sum(other, 0) / max(len(other), 1))
    return np.sum(weights, 1)[:, None] * (own - centre) - scale_matmul(weights, other - centre)


primitive(
    separations,
    signature=lambda a, b, squared: None,
    a=lambda d, a, b, y, squared: pull_separations(d, a, b, y, squared),
    b=lambda d, a, b, y, squared: pull_separations(d.T, b, a, y.T, squared),
)

plain_cdist = unfollowed(distance.cdist, "there is no rule for this metric, or for its options.")


def directions(points: Any, centred: bool) -> Any:
    points = points - np.mean(points, 1, keepdims=True) if centred else points
    return points / np.linalg.norm(points, axis=1, keepdims=True)


@define(distance.cdist)
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", **options: Any) -> Any:
    a, b = np.asarray(XA), np.asarray(XB)
    if callable(metric):
        return np.reshape(np.array([float(metric(u, v, **options)) for u in a for v in b]), (len(a), len(b)))
    a, b = np.asarray(a, dtype=float), np.asarray(b, dtype=float)
    if metric in ("euclidean", "sqeuclidean") and not options:
        return separations(a, b, metric == "sqeuclidean")
    value = plain_cdist(a, b, metric, **options)
    if metric in ("cosine", "correlation") and not options:
        return exact_value(-directions(a, metric != "cosine") @ directions(b, metric != "cosine").T, value)
    if metric == "mahalanobis" and list(options) == ["VI"]:
        gaps = a[:, None] - b
        return exact_value(root(np.sum((gaps @ np.asarray(options["VI"])) * gaps, 2), 2.0), value)
    if metric == "minkowski" and list(options) in ([], ["p"]):
        p = options.get("p", 2.0)
    elif metric in ("cityblock", "chebyshev") and not options:
        p = 1.0 if metric == "cityblock" else np.inf
    else:
        return value
    gaps = np.abs(a[:, None] - b)
    return exact_value(np.max(gaps, 2) if p == np.inf else root(np.sum(gaps**p, 2), p), value)


def root(total: Any, p: Any) -> Any:
    """The `p`th root, with a slope of zero at zero as a norm has."""
    return np.where(total > 0, total, 1.0) ** (1.0 / p) * (total > 0)


plain_pdist = unfollowed(distance.pdist, "there is no rule for this metric, or for its options.")


@define(distance.pdist)
def pdist(X: Any, metric: Any = "euclidean", **options: Any) -> Any:
    x = np.asarray(X)
    if callable(metric):
        return np.array([float(metric(x[i], x[j], **options)) for i in range(len(x)) for j in range(i + 1, len(x))])
    if metric in METRICS or options:  # the other metrics may estimate their options from all the points
        return cdist(x, x, metric, **options)[~np.tri(len(x), dtype=bool)]
    return plain_pdist(x, metric)


METRICS = ("euclidean", "sqeuclidean", "cosine", "correlation", "minkowski", "cityblock", "chebyshev")


def square_places(x: np.ndarray, force: str, checks: bool) -> np.ndarray:
    """For each entry of the other form, one more than its flat index in `x`; zero on the diagonal."""
    distance.squareform(x, force, checks)  # for its errors
    return distance.squareform(np.arange(1, x.size + 1).reshape(x.shape), force, checks=False)


constant(square_places)


@define(distance.squareform)
def squareform(X: Any, force: str = "no", checks: bool = True) -> Any:
    x = np.asarray(X)
    return np.concatenate([np.zeros(1, x.dtype), np.ravel(x)])[square_places(x, force, checks)]


def between_vectors(function: Any) -> None:
    run = unfollowed(function, "there is no rule for its options, or for complex points.")

    @define(function)
    def definition(u: Any, v: Any) -> Any:
        if np.iscomplexobj(u) or np.iscomplexobj(v):
            return run(u, v)
        return exact_value(cdist([u], [v], function.__name__)[0, 0], run(u, v))


for metric in METRICS:
    between_vectors(getattr(distance, metric))


@define(spatial.distance_matrix)
def distance_matrix(x: Any, y: Any, p: float = 2, threshold: int = 1000000) -> Any:
    if np.iscomplexobj(x) or np.iscomplexobj(y):
        return this_call(spatial.distance_matrix, x, y, p, threshold)
    return cdist(x, y) if p == 2 and not probes(p) else cdist(x, y, "minkowski", p=p)
