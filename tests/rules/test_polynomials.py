import numpy as np
from numpy.polynomial import Chebyshev, chebyshev, hermite, hermite_e, laguerre, legendre, polynomial

from tests.rules.table import case, normal, rule_test, uniform

P, Q, X = normal(4), normal(2), normal(6)
CUBIC = np.poly1d([1.0, -2.0, 0.5, 3.0])
FAMILIES = {
    "poly": polynomial,
    "cheb": chebyshev,
    "leg": legendre,
    "herm": hermite,
    "herme": hermite_e,
    "lag": laguerre,
}
SERIES = Chebyshev([1.0, -2.0, 0.5], domain=[0, 3])

test_rule = rule_test(
    [
        case("polyval", np.polyval, P, normal(2, 3), complex=True),
        case("polyval-list", lambda a, x: np.polyval([a, 2, 1], x), 0.3, 0.7),
        case("poly1d", lambda x: CUBIC(x) + np.polyval(CUBIC, x), X, complex=True),
        case("vander", lambda x: (np.vander(x), np.vander(x, 3, True)), P, complex=True),
        *(case(f.__name__, f, P, Q, complex=True) for f in (np.polyadd, np.polysub, np.polymul)),
        case("polydiv", np.polydiv, P, np.array([2.0, 0.3]), complex=True),
        case("polymul-leading-zero", lambda p: np.polymul(p, [0, 1, 2]), P),
        case("polyder", lambda p: np.polyder(p, 2), P, complex=True),
        case("polyint", lambda p, k: (np.polyint(p), np.polyint(p, 2, k)), P, Q, complex=True),
        case("poly", np.poly, P, complex=True),
        case("poly-matrix", np.poly, normal(3, 3), complex=True),
        case("roots", np.roots, np.array([1.0, -2.0, 0.5, 3.0]), complex=True),
        case("polyfit", lambda x, y: np.polyfit(x, y, 2), X, normal(6, seed=1)),
        case("polyfit-weighted", lambda x, y, w: np.polyfit(x, y, 2, w=w), X, normal(6, 2), uniform(1, 2, 6)),
        *(case(f"{p}val", getattr(m, p + "val"), X, normal(4, 2), complex=True) for p, m in FAMILIES.items()),
        *(case(f"{p}vander", getattr(m, p + "vander"), X, 3, complex=True) for p, m in FAMILIES.items()),
        case("chebval-number", chebyshev.chebval, 0.3, [1.0, 2.0, 3.0]),
        case("legval-paired", legendre.legval, Q, normal(3, 2), False),
        case("legval2d", legendre.legval2d, P, normal(4, seed=1), normal(3, 2)),
        case("polyval3d", polynomial.polyval3d, 0.1, 0.2, 0.3, normal(2, 3, 2)),
        case("hermgrid2d", hermite.hermgrid2d, P, Q, normal(3, 2)),
        case("laggrid3d", laguerre.laggrid3d, P, Q, 0.5, normal(2, 3, 2)),
        case("chebvander2d", chebyshev.chebvander2d, P, normal(4, seed=1), (1, 2)),
        case("polyvander3d", polynomial.polyvander3d, Q, Q + 1, Q * 2, (1, 2, 1)),
        case("chebfit", chebyshev.chebfit, X, normal(6, seed=1), 2),
        case("polyvalfromroots", polynomial.polyvalfromroots, X, P, complex=True),
        case("series", lambda x: SERIES(x), X),
    ]
)
