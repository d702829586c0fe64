import numpy as np
import pytest

import ssagrad
from tests.rules.table import case, rule_test, uniform


def global_stream(seed):
    np.random.seed(seed)
    return np.random


SOURCES = (np.random.default_rng, np.random.RandomState, global_stream)
DRAWS = dict.fromkeys(("normal", "laplace", "logistic", "gumbel", "uniform", "lognormal"), (0.2, 1.3))
DRAWS |= {"exponential": (1.3,), "rayleigh": (1.3,)}
COV = np.array([[2.0, 0.3], [0.3, 1.0]])


def draws(source, name):
    def call(*parameters):
        rng = source(1)
        draw = getattr(rng, name)
        one = draw(*parameters)
        assert type(one) is float
        many = draw(*parameters[:-1], parameters[-1] * np.array([1.0, 2.0]))
        return one, many, draw(*parameters, size=(2, 3)), rng.random()

    return call


test_rule = rule_test(
    [
        *(case(f"{name}-{s.__name__}", draws(s, name), *given) for name, given in DRAWS.items() for s in SOURCES),
        *(case(f"gamma-{s.__name__}", lambda x, s=s: s(1).gamma(2.0, scale=x), uniform(1, 2, 3)) for s in SOURCES),
        *(case(f"mean-{s.__name__}", lambda m, s=s: s(1).multivariate_normal(m, COV, 3), COV[0]) for s in SOURCES),
        case("cholesky", lambda m, c: SOURCES[0](1).multivariate_normal(m, c, 3, method="cholesky"), COV[0], COV),
    ]
)


def test_bad_parameters_raise_as_in_numpy():
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="scale < 0"):
        ssagrad.grad(lambda s: rng.normal(0.0, s))(-1.0)
    with pytest.raises(ValueError):
        ssagrad.grad(lambda m: rng.normal(m, 1.0, 1).sum())(np.zeros(3))


@pytest.mark.parametrize(
    "draw", [lambda rng, a: rng.gamma(a), lambda rng, a: rng.multivariate_normal([0, 0], a * COV)[0]]
)
def test_a_draw_that_is_not_reparameterised_is_refused(draw):
    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.grad(draw, 1)(np.random.default_rng(0), 1.5)
