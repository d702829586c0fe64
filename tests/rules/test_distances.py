import numpy as np
import pytest
from scipy.spatial import distance, distance_matrix

import ssagrad
from tests.rules.table import case, normal, rule_test

METRICS = ("euclidean", "sqeuclidean", "cosine", "correlation", "minkowski", "cityblock", "chebyshev")
A, B = normal(4, 3), normal(2, 3)


def every_form(metric):
    return lambda a, b: (distance.cdist(a, b, metric), distance.pdist(a, metric), distance.cdist(a, a, metric))


test_rule = rule_test(
    [
        *(case(metric, every_form(metric), A, B) for metric in METRICS),
        *(case(f"vectors-{metric}", getattr(distance, metric), A[0], B[0]) for metric in METRICS),
        case("callable", every_form(lambda u, v: np.sin(u) @ v), A, B),
        case("power", lambda a, p: distance.pdist(a, "minkowski", p=p), A, 2.5),
        case("mahalanobis", lambda a, m: distance.cdist(a, a, "mahalanobis", VI=m), A, A.T @ A),
        case("squareform", lambda a: distance.squareform(distance.pdist(a)), A),
        case("condensed", lambda a: distance.squareform(a, checks=False), normal(3, 3)),
        case("distance_matrix", distance_matrix, A, B, single=False),
    ]
)


@pytest.mark.parametrize("options", [{"metric": "canberra"}, {"w": [1.0, 2.0, 3.0]}, {"metric": "seuclidean"}])
def test_other_metrics_and_options_are_refused(options):
    with pytest.raises(ssagrad.UnsupportedError, match="metric"):
        ssagrad.grad(lambda a: distance.pdist(a, **options).sum())(A)
