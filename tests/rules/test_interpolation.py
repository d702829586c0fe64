import numpy as np
import pytest
from scipy import interpolate

import ssagrad
from tests.rules.table import case, normal, rule_test

KNOTS, DATA = np.arange(6.0), normal(6)
X = np.array([-0.5, 0.3, 2.6, 5.5])
CURVES = {
    "cubic": interpolate.CubicSpline(KNOTS, DATA),
    "columns": interpolate.CubicSpline(KNOTS, normal(6, 4)),
    "rows": interpolate.CubicSpline(KNOTS, normal(4, 6), axis=1),
    "pchip": interpolate.PchipInterpolator(KNOTS, DATA),
    "b-spline": interpolate.make_interp_spline(KNOTS, DATA),
    "filled": interpolate.interp1d(KNOTS, DATA, bounds_error=False, fill_value=0.0),
    "extrapolated": interpolate.interp1d(KNOTS, DATA, fill_value="extrapolate"),
}

test_rule = rule_test(
    [
        *(
            case(name, lambda x, curve=curve: (curve(x), curve(x[1])), X, single=False)
            for name, curve in CURVES.items()
        ),
        case("slope", lambda x: CURVES["cubic"](x, 1), X),
    ]
)


@pytest.mark.parametrize("make", [interpolate.PchipInterpolator, interpolate.interp1d, interpolate.make_interp_spline])
def test_active_data_is_refused(make):
    with pytest.raises(ssagrad.UnsupportedError):
        ssagrad.grad(lambda y: make(KNOTS, y)(1.5 + 0.1 * y[0]))(DATA)
