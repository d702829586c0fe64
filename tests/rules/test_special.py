import numpy as np
import pytest
import scipy.special as sp

import ssagrad
from tests.rules.table import case, normal, rule_test, uniform

HOLOMORPHIC = "gamma loggamma rgamma digamma erf erfc erfi erfcx dawsn wofz ndtr log_ndtr expm1 log1p expi exp1"
HOLOMORPHIC += " wrightomega lambertw airy"
REAL = "gammaln erfinv erfcinv ndtri expit logit log_expit softplus entr exp2 exp10 cbrt cosm1 exprel ellipe ellipk"
REAL += " j0 j1 y0 y1 i0 i1 k0 k1 i0e i1e k0e k1e"
BINARY = "beta betaln poch binom xlogy xlog1py rel_entr kl_div huber pseudo_huber boxcox boxcox1p inv_boxcox"
BESSEL = "jv yv iv kv ive kve hankel1 hankel2"
WITH_PARAMETER = "zeta gammainc gammaincc gammaincinv gammainccinv stdtr chdtr chdtrc hyp0f1"
WITH_INTEGER = "polygamma expn yn kn spherical_jn spherical_yn spherical_in spherical_kn"
X, A = uniform(0.2, 0.8, 4), normal(2, 3)


def named(names):
    return [(name, getattr(sp, name)) for name in names.split()]


def given(function, *parameters):
    return lambda x: function(*parameters, x)


test_rule = rule_test(
    [
        *(case(name, f, X, complex=True) for name, f in named(HOLOMORPHIC)),
        *(case(name, f, X) for name, f in named(REAL)),
        *(case(name, f, X, uniform(0.2, 0.9, 2, 1)) for name, f in named(BINARY)),
        *(case(name, given(f, 1.5), X + 1, complex=True) for name, f in named(BESSEL)),
        *(case(name, given(f, 2.5), X) for name, f in named(WITH_PARAMETER)),
        *(case(name, given(f, np.arange(3)[:, None]), X + 1) for name, f in named(WITH_INTEGER)),
        *(case(name, given(f, 2.5, 1.5), X) for name, f in named("betainc betaincc betaincinv hyp1f1")),
        *(case(f"{name}-at-0", f, 0.0) for name, f in named("j1 i1 exprel ellipe ellipk lambertw rgamma")),
        case("hyp2f1", given(sp.hyp2f1, 0.5, 1.5, 2.5), X),
        case("spherical-derivative", lambda x: sp.spherical_jn(2, x, derivative=True), X),
        case("rgamma-at-poles", sp.rgamma, np.array([-2.0, -1.0, -0.5])),
        case("binom-at-zeros", sp.binom, 2.0, np.array([1.0, 3.0, 4.0])),
        case("digamma-negative", sp.digamma, -X, complex=True),
        case("boxcox-at-0", sp.boxcox, X, 0.0),
        case("ndtri_exp", sp.ndtri_exp, -X),
        case("log_ndtr-tails", sp.log_ndtr, np.array([-50.0, 50.0])),
        case("xlogy-of-0", lambda x: sp.xlogy(np.array([0.0, 1.0]), x * np.array([0.0, 1.0])), 0.5),
        case("multigammaln", lambda a: sp.multigammaln(a, 3), X + 2),
        *(
            case(f"{name}-{axis}", lambda a, f=f, axis=axis: f(a, axis=axis), A)
            for name, f in named("logsumexp softmax log_softmax")
            for axis in (None, 0, -1, (0, 1))
        ),
        case("logsumexp-keepdims", lambda a: sp.logsumexp(a, 1, keepdims=True), A, complex=True),
        case("logsumexp-list", lambda a, b: sp.logsumexp([a, b, -np.inf]), 0.3, 1.2),
        case("logsumexp-number", sp.logsumexp, 0.3),
        case("logsumexp-weights", lambda a, b: sp.logsumexp(a, 1, b), A, X[:3]),
        case("logsumexp-sign", lambda a, b: sp.logsumexp(a, b=b, axis=0, return_sign=True), A, -X[:3]),
        case("logsumexp-of-nothing", lambda a: np.exp(sp.logsumexp(a + np.array([[0.0], [-np.inf]]), axis=1)), A),
    ]
)


@pytest.mark.parametrize("function", [sp.jv, sp.ive, sp.gammainc])
@pytest.mark.parametrize("order", [1.5, np.array(1.5), np.array([1.5, 1.5])])
def test_a_parameter_without_a_rule_is_refused(function, order):
    def f(v):
        return np.sum(function(v, X[:2]) * np.array([1.0, -1.0]))

    with pytest.raises(ssagrad.UnsupportedError, match="test_special.py.*last argument"):
        ssagrad.grad(f)(order)
    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.jvp(f, (order,), (order,))


def test_far_tails_keep_their_relative_accuracy():
    assert ssagrad.grad(sp.erfcx)(1e8) == pytest.approx(-1e-16 / np.sqrt(np.pi), rel=1e-12, abs=0)
    assert ssagrad.grad(sp.dawsn)(1e8) == pytest.approx(-0.5e-16, rel=1e-12, abs=0)
    assert ssagrad.grad(sp.expit)(50.0) == pytest.approx(np.exp(-50.0), rel=1e-12, abs=0)
