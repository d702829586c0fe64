import cmath
import math

import numpy as np
import pytest

import ssagrad
from ssagrad.rules.numpy.special import digamma
from tests.rules.likeness import calls, likeness_test
from tests.rules.table import case, rule_test, uniform

HOLOMORPHIC = """negative positive square reciprocal sqrt exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos
    arctan sinh cosh tanh arcsinh arctanh sinc abs conj real imag angle sign"""
REAL = "cbrt fabs radians degrees deg2rad rad2deg i0 modf frexp"
MATH = """sqrt cbrt exp exp2 expm1 log log2 log10 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh fabs
    erf erfc gamma lgamma radians degrees modf frexp"""
CMATH = "sqrt exp log log10 sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh phase polar"
BINARY = "remainder fmod arctan2 hypot logaddexp logaddexp2 copysign maximum minimum fmax fmin nextafter divmod"
X, Y = uniform(0.2, 0.8, 2, 3), uniform(0.9, 2.0, 3)
BAD = np.array([np.nan, np.inf, -np.inf])

CASES = [
    *(case(name, getattr(np, name), X, complex=True) for name in HOLOMORPHIC.split()),
    *(case(name, getattr(np, name), X) for name in REAL.split()),
    *(case(f"math.{name}", getattr(math, name), 0.6, single=False) for name in MATH.split()),
    *(case(f"cmath.{name}", getattr(cmath, name), 0.6 + 0.4j, single=False) for name in CMATH.split()),
    *(case(name, getattr(np, name), Y, X, complex=True) for name in "add subtract multiply divide power".split()),
    *(case(name, getattr(np, name), Y, X) for name in BINARY.split()),
    *(
        case(f"math.{name}", getattr(math, name), 1.7, 0.6)
        for name in "pow fmod remainder atan2 hypot copysign".split()
    ),
    *(
        case(f"emath.{name}", getattr(np.emath, name), np.array([-2.0, 0.5, 3.0]))
        for name in "sqrt log log2 log10 arcsin arccos arctanh".split()
    ),
    *calls(X, Y)(
        arccosh=lambda x, y: np.arccosh(x + y),
        ldexp=lambda x, y: np.ldexp(x, [1, -2, 3]) + math.ldexp(y[0], 3),
        heaviside=lambda x, y: np.heaviside([-1.0, 0.0, 1.0], x) * np.heaviside(y, 0.5),
        where=lambda x, y: (np.where(x > 0.5, x, y), np.where(x)),
        clip=lambda x, y: (np.clip(x, 0.3, y / 2), x.clip(max=0.5), np.clip(x, None, 0.5, None)),
        angle_in_degrees=lambda x, y: np.angle(x + 1j * y, deg=True),
        emath_of_two=lambda x, y: (np.emath.power(-x, y), np.emath.logn(y + 1, -x)),
        nan_to_num=lambda x, y: np.nan_to_num(np.r_[y, BAD], nan=x[0, 0], posinf=2.0, neginf=y[1]),
        nan_to_num_complex=lambda x, y: (np.nan_to_num(x + 1j * y), np.nan_to_num(y[0]), np.nan_to_num(x, False)),
        real_if_close=lambda x, y: (np.real_if_close(x + 0j), np.real_if_close(x + 1j * y)),
        kaiser=lambda x, y: np.kaiser(5, 4 * y[0]),
        dist=lambda x, y: math.dist(x[0], y),
        hypot_of_three=lambda x, y: math.hypot(*y),
    ),
    *calls(1.7, 0.6, single=False)(
        rect=cmath.rect,
        log_to_base=lambda a, b: (math.log(a, b), cmath.log(a + 1j, b)),
        gamma_of_negative=lambda a, b: (math.gamma(-a), math.lgamma(-b), math.lgamma(100 * a)),
    ),
    case("sinc_near_zero", np.sinc, np.array([0.0, 1e-9, 0.029, 0.031, -2.0])),
    case("i0_far_out", np.i0, np.array([0.0, -8.0, 12.0])),
    *([case("fma", math.fma, 0.3, 0.4, 0.5)] if hasattr(math, "fma") else []),
    *([case("sumprod", math.sumprod, [0.3, 0.4], [0.5, 2.0])] if hasattr(math, "sumprod") else []),
]

test_rule = rule_test(CASES)
test_likeness = likeness_test(CASES)


@pytest.mark.parametrize("x", [1e-8, 0.3, 1.0, 15.9, 1e6, -0.4, -20.25])
def test_digamma_is_exact_to_rounding(x):
    assert digamma(x) == pytest.approx(pytest.importorskip("scipy.special").digamma(x), rel=1e-13)


def test_conventions_at_kinks():
    assert ssagrad.gradient(lambda x: abs(x), 0.0) == (0.0,)
    assert ssagrad.gradient(lambda x, y: np.hypot(x, y), 0.0, 0.0) == (0.0, 0.0)
    assert ssagrad.gradient(lambda x, y: np.maximum(x, y), 1.0, 1.0) == (0.5, 0.5)
