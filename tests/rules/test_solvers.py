import math

import numpy as np
import pytest
from scipy import integrate, optimize

import ssagrad
from ssagrad import UnsupportedError, grad
from tests.rules.table import case, normal, rule_test, uniform

TIGHT = {"rtol": 1e-10, "atol": 1e-12}
TIMES = np.array([0.0, 0.3, 0.7, 1.0])
GRID = np.cumsum(uniform(0.2, 1, 6))


def solver(name, function, *args, rtol=1e-5):
    return case(name, function, *args, single=False, rtol=rtol, step=1e-3)


def cubic(x, p):
    return x**3 + x - p


def system(x, p):
    return [x[0] ** 3 + p[0] * x[1] - 1.0, x[1] - np.sin(x[0] * p[1])]


def pendulum(t, y, p):
    return [y[1], -p[0] * np.sin(y[0]) - p[1] * y[1] * t]


def integral(*args, **options):
    return integrate.quad(*args, **options)[0]


test_rule = rule_test(
    [
        *(
            solver(find.__name__, lambda p, find=find: find(cubic, 0.0, 5.0, args=(p,)), 1.3)
            for find in (optimize.brentq, optimize.brenth, optimize.bisect, optimize.ridder, optimize.toms748)
        ),
        solver("brentq-closure", lambda p: optimize.brentq(lambda x: math.exp(x) - p[0] * p[1], -p[0], 5), [2.0, 0.7]),
        solver("brentq-report", lambda p: optimize.brentq(cubic, 0, 5, p, full_output=True)[1].root, 1.3),
        solver("newton", lambda p: optimize.newton(cubic, 1.0, args=(p,)), 1.3),
        solver("newton-many", lambda p: optimize.newton(cubic, np.ones(3), args=(p,)), uniform(1, 2, 3)),
        solver("root_scalar", lambda p: optimize.root_scalar(cubic, p, bracket=(0, 5)).root, 1.3),
        solver("fixed_point", lambda p: optimize.fixed_point(lambda x: p * np.cos(x), 1.0), 0.7),
        solver("fsolve", lambda p: optimize.fsolve(system, [1, 1], p, xtol=1e-12), np.array([0.5, 0.8])),
        solver("fsolve-number", lambda p: optimize.fsolve(cubic, 1.0, p, xtol=1e-12)[0], 1.3),
        solver("root", lambda p: optimize.root(system, [1, 1], p, tol=1e-12).x, np.array([0.5, 0.8])),
        solver("quad", lambda p, a, b: integral(lambda x: math.exp(-p * x * x), a, b), 0.7, 0.1, 1.5),
        solver("quad-backwards", lambda p, b: integral(lambda x, p: np.exp(-p * x), np.inf, b, p), 0.7, 0.2),
        solver("quad-whole-line", lambda p: integral(lambda x: 1 / (p + x * x), -np.inf, np.inf), 0.7),
        solver("quad-singular", lambda b: integral(lambda x: x / math.sqrt(b - x), 0, b), 0.7),
        solver("quad-points", lambda p: integral(lambda x: x if x < p else 2.0, 0, 1, points=[p]), 0.4),
        solver("quad-fixed-jump", lambda p: integral(lambda x: p * p if x < 0.5 else x, 0, 1), 0.4),
        solver("fixed_quad", lambda p, b: integrate.fixed_quad(lambda x: np.sin(p * x), 0, b)[0], 0.7, 1.2),
        solver(
            "solve_ivp",
            lambda p, y0: integrate.solve_ivp(pendulum, (0, 1), y0, t_eval=TIMES, args=(p,), **TIGHT).y,
            np.array([2.0, 0.3]),
            np.array([1.0, 0.0]),
        ),
        solver(
            "solve_ivp-span",
            lambda a, b: integrate.solve_ivp(lambda t, y: -t * y, (a, b), [1], **TIGHT).y[0, -1],
            1.0,
            0.2,
        ),
        solver(
            "solve_ivp-complex",
            lambda w: integrate.solve_ivp(lambda t, y: 1j * w * y, (0, 1), [1 + 0j], **TIGHT).y[:, -1],
            0.8,
        ),
        solver("odeint", lambda k, t: integrate.odeint(lambda y, t: -k * y * y, 1.0, t, **TIGHT), 0.8, TIMES),
        *(
            case(f"{rule.__name__}-{name}", lambda y, x, f=f, rule=rule: f(rule, y, x), normal(6, 2), GRID)
            for rule in (integrate.trapezoid, integrate.cumulative_trapezoid, integrate.simpson)
            for name, f in {
                "even": lambda rule, y, x: rule(y, x, axis=0),
                "odd": lambda rule, y, x: rule(y[:5, 0], x=x[:5]),
                "dx": lambda rule, y, x: rule(y, dx=x[0]),
                "grid": lambda rule, y, x: rule(y, x[:, None] + 0.01 * y, axis=0),
            }.items()
        ),
        case("cumulative-initial", lambda y: integrate.cumulative_trapezoid(y, initial=0), normal(2, 4), complex=True),
    ]
)


def test_the_second_derivative_of_a_root():
    def cube_root(p):
        return optimize.brentq(lambda x: x**3 - p, 0.1, 5.0)

    assert grad(grad(cube_root))(1.0) == pytest.approx(-2 / 9)


def test_the_value_is_the_solvers_own():
    def f(k):
        return integrate.solve_ivp(lambda t, y: -k * y, (0, 3), [1.0]).y[0, -1]

    value, slope = ssagrad.value_and_grad(f)(1.0)
    assert value == f(1.0)
    assert slope == pytest.approx(-3 * math.exp(-3), rel=1e-5)


def test_a_derivative_is_resolved_where_the_value_is_flat():
    def forced(p):
        return integrate.solve_ivp(lambda t, y: p * math.cos(20 * t), (0, 3), [0.0]).y[0, -1]

    assert grad(forced)(0.0) == pytest.approx(math.sin(60) / 20, rel=1e-3)
    assert grad(lambda p: integral(lambda x: p * math.cos(40 * x), 0, 3))(0.0) == pytest.approx(math.sin(120) / 40)
    at_rest = grad(lambda y0: integrate.odeint(lambda y, t: [y[1], -9 * y[0]], y0, [0, 2])[1, 0])(np.zeros(2))
    assert at_rest == pytest.approx([math.cos(6), math.sin(6) / 3])


def test_a_stiff_system():
    def f(k):
        return integrate.solve_ivp(lambda t, y: [-k * y[0], 1e6 * (y[0] - y[1])], (0, 1), [1, 1], "BDF").y[1, -1]

    assert grad(f)(1.0) == pytest.approx(-math.exp(-1), rel=1e-5)


def test_controls_that_switch_at_fixed_times():
    def f(u):
        return integrate.solve_ivp(lambda t, y: u[min(int(t), 1)] - y, (0, 2), [0.0]).y[0, -1]

    assert grad(f)(np.zeros(2)) == pytest.approx((1 - math.exp(-1)) * np.exp([-1, 0]), rel=1e-3)


def payoff(strike):
    return integral(lambda x: np.maximum(x - strike, 0.0), 0, 1)


def test_a_moving_kink_has_a_first_derivative_only():
    assert grad(payoff)(0.3) == pytest.approx(-0.7)
    with pytest.raises(UnsupportedError, match="kink"):
        grad(grad(payoff))(0.3)


REFUSED = {
    "error-estimate": lambda p: integrate.quad(lambda x: p * x, 0, 1)[1],
    "weight": lambda p: integral(lambda x: p * x, 0, 1, weight="cos", wvar=2.0),
    "moving-jump": lambda p: integral(lambda x: 1.0 if x < p else 0.0, 0, 1),
    "moving-switch": lambda p: integrate.odeint(lambda y, t: 1.0 if t < p else 0.0, 0.0, [0, 1])[1, 0],
    "threshold": lambda p: integrate.odeint(lambda y, t: 2 + np.sign(y), -p, [0, 1])[1, 0],
    "events": lambda p: integrate.solve_ivp(lambda t, y: p, (0, 1), [0.0], events=lambda t, y: y[0] - 0.1).y[0, -1],
    "dense": lambda p: integrate.solve_ivp(lambda t, y: p, (0, 1), [0.0], dense_output=True).sol(0.5)[0],
    "no-root": lambda p: optimize.root(lambda x: x * x + p, 1.0).x[0],
    "step": lambda p: optimize.brentq(lambda x: x - 2 if x < p else x + 1, 0, 1),
    "opaque": lambda p: optimize.brentq(lambda x: float(str(x)) - p, 0, 1),
}


@pytest.mark.parametrize("name", REFUSED)
def test_what_cannot_be_had_is_refused_only_if_needed(name):
    with pytest.raises(UnsupportedError, match="test_solvers.py"):
        grad(REFUSED[name])(0.4)
    assert grad(lambda p: [REFUSED[name](p), 2 * p][1])(0.4) == 2


@pytest.mark.filterwarnings("ignore::scipy.integrate.ODEintWarning")
def test_a_solve_that_fails_is_refused():
    with pytest.raises(UnsupportedError, match="solver succeeds"):
        grad(lambda w: integrate.odeint(lambda y, t: [y[1], -w * y[0]], [1, 0], [0, 50], mxstep=5)[1, 0])(1.0)


@pytest.mark.parametrize("place", [0.4990, 0.5003, 0.8437, 0.99])
def test_a_fixed_jump_cannot_hide_between_panels(place):
    assert grad(lambda p: integral(lambda x: p * (x < place) + 1.0, 0, 1))(0.0) == pytest.approx(place, rel=1e-6)


def test_a_sensitivity_is_resolved_after_a_zero_times_infinity():
    def f(p):
        def rates(y, t):
            return [y[1] ** p[0], 0.0, p[1] * math.cos(30 * t)]

        return np.sum(integrate.odeint(rates, [1.0, 0.0, 0.0], [0, 2])[1])

    assert grad(f)(np.array([2.0, 0.0])) == pytest.approx([0.0, math.sin(60) / 30], rel=1e-5)


@pytest.mark.parametrize("times", [[1.0], [1.0, 1.0], [1.0, 0.5, 0.5, -1.0]])
def test_times_may_repeat_or_run_backwards(times):
    slope = grad(lambda y0: np.sum(integrate.odeint(lambda y, t: -y, y0, times)))(2.0)
    assert slope == pytest.approx(np.sum(np.exp(1.0 - np.array(times))))
