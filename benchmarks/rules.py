"""What the value and gradient of each rule cost together on large inputs, in plain calls.

The plain call is the function followed by a weighted sum of its result.
"""

from functools import partial
from operator import attrgetter

import numpy as np
import scipy.sparse.linalg
from scipy import fft, integrate, linalg, optimize, signal, sparse, special, stats
from scipy.spatial import distance

import ssagrad
from benchmarks.timing import Table, best_seconds, parser_for

LIMIT = 5


def named(module, names, form=lambda function: function):
    """`form(function)` for each of the functions named, under its full name."""
    return {f"{module.__name__}.{name}": form(getattr(module, name)) for name in names.split()}


def before(*rest, **options):
    return lambda function: lambda x: function(x, *rest, **options)


def after(*first):
    return lambda function: lambda x: function(*first, x)


def families(side):
    """Pairs of an input and the calls to time on it."""
    rng = np.random.default_rng(0)
    vector, other = rng.uniform(0.1, 0.9, (2, side * side))
    matrix, second = vector.reshape(side, side), other.reshape(side, side)
    definite = matrix @ matrix.T / side**2 + np.eye(side)
    picks, grid = rng.integers(len(vector), size=len(vector)), np.linspace(0.0, 1.0, side)
    banded = sparse.diags_array([-1.0, 4.0, -1.0], offsets=[-1, 0, 1], shape=(len(vector),) * 2, format="csc")

    yield vector, {
        **named(np, "negative abs square sqrt cbrt reciprocal exp exp2 expm1 log log2 log10 log1p sin cos tan"),
        **named(np, "arcsin arccos arctan sinh cosh tanh arcsinh arctanh sinc i0 deg2rad nan_to_num"),
        **named(np, "add subtract multiply divide power mod maximum minimum fmax hypot arctan2", before(other)),
        **named(np, "logaddexp logaddexp2 copysign dot vdot append", before(other)),
        **named(np, "sum mean max min ptp var std median nansum nanmean nanstd average cumsum sort unique"),
        **named(np, "diff gradient trapezoid unwrap flip copy"),
        **named(np, "roll repeat tile pad partition percentile", before(3)),
        **named(np, "convolve correlate", before(grid[:32])),
        **named(np, "clip", before(0.3, 0.7)),
        **named(np, "interp", before(grid, grid**2)),
        **named(np, "take", before(picks)),
        **named(np, "bincount", after(picks)),
        **named(np, "polyval", after(grid[:8])),
        **named(np.polynomial.chebyshev, "chebval", before(grid[:8])),
        **named(np.polynomial.legendre, "legval", before(grid[:8])),
        **named(np.fft, "fft ifft rfft irfft fftshift"),
        **named(np.linalg, "norm"),
        **named(special, "gamma gammaln digamma erf erfc erfinv ndtr ndtri log_ndtr expit logit entr"),
        **named(special, "j0 j1 y0 i0e k0 logsumexp softmax log_softmax"),
        **named(special, "beta betaln xlogy rel_entr", before(other)),
        **named(special, "jv iv gammainc", after(1.5)),
        **named(fft, "fft rfft dct dst"),
        **named(signal, "convolve fftconvolve", before(grid)),
        **named(signal, "lfilter", after([0.2, 0.3], [1.0, -0.5])),
        **named(integrate, "simpson cumulative_trapezoid"),
        **named(stats, "norm laplace logistic cauchy expon", attrgetter("logpdf")),
        **named(stats, "t gamma lognorm chi2", lambda family: before(2.5)(family.logpdf)),
        "scipy.stats.norm.cdf": stats.norm.cdf,
        "numpy.where": lambda x: np.where(other > 0.5, x, other),
        "numpy.concatenate": lambda x: np.concatenate([x, other]),
        "numpy.stack": lambda x: np.stack([x, other]),
        "x[::2]": lambda x: x[::2],
        "x[indices]": lambda x: x[picks],
        "x[mask]": lambda x: x[other > 0.5],
        "sparse @ x": lambda x: banded @ x,
        **named(scipy.sparse.linalg, "spsolve", after(banded)),
    }  # fmt: skip
    yield 1 + (vector - 0.5) / len(vector), named(np, "prod cumprod")
    yield matrix, {
        **named(np, "transpose ravel trace diag tril rot90 cov corrcoef"),
        **named(np, "matmul tensordot inner", before(second)),
        **named(np, "kron", before(np.eye(2))),
        **named(np, "einsum", after("ij,jk->ik", second)),
        **named(np.fft, "fft2 rfft2"),
        **named(np.linalg, "qr svd svdvals pinv eig eigvals"),
        **named(linalg, "lu"),
        **named(signal, "convolve2d", before(second[:3, :3])),
        **named(distance, "cdist", before(second)),
        **named(distance, "pdist"),
    }  # fmt: skip
    yield definite, {
        **named(np.linalg, "inv det slogdet cholesky eigh eigvalsh"),
        **named(np.linalg, "matrix_power", before(3)),
        **named(np.linalg, "solve lstsq", before(grid)),
        **named(linalg, "inv cholesky eigh expm sqrtm"),
        **named(linalg, "solve solve_triangular", before(grid)),
        "scipy.linalg.cho_solve": lambda a: linalg.cho_solve(linalg.cho_factor(a), grid),
        "scipy.linalg.lu_solve": lambda a: linalg.lu_solve(linalg.lu_factor(a), grid),
    }  # fmt: skip
    yield np.stack([vector, 4 + vector, other]), {
        "scipy.linalg.solve_banded": lambda bands: linalg.solve_banded((1, 1), bands, other),
    }  # fmt: skip
    yield grid[:30], named(np, "outer", before(vector[: side * 30]))
    yield 1 + vector[: side * 100], {
        "scipy.optimize.brentq": lambda p: optimize.brentq(lambda r: np.mean(np.exp(p * r)) - 3, 0.0, 5.0),
        "scipy.integrate.quad": lambda p: integrate.quad(lambda t: np.sum(np.exp(-p * t * t)), 0.0, 3.0)[0],
    }  # fmt: skip
    times = np.linspace(0.0, 10.0, 20)
    yield 1 + grid, {
        "scipy.optimize.fsolve": lambda p: optimize.fsolve(lambda r: r**3 + r - p, np.ones(len(p))),
        "scipy.integrate.odeint": lambda p: integrate.odeint(lambda y, t: ring(p, y), np.cos(grid), times),
        "scipy.integrate.solve_ivp": lambda p: swings(p, np.cos(grid), times),
        "scipy.integrate.solve_ivp, rtol=1e-8": lambda p: swings(p, np.cos(grid), times, rtol=1e-8, atol=1e-10),
    }  # fmt: skip


def ring(p, y):
    """Oscillators, each coupled to the one before."""
    return p + np.sin(np.roll(y, 1) - y) - 0.1 * y


def swings(p, start, times, **tolerances):
    return integrate.solve_ivp(lambda t, y: ring(p, y), times[[0, -1]], start, t_eval=times, **tolerances).y


def weighted_sum(function, example):
    """A real scalar that depends on every entry of the first floating-point result."""
    result = function(example)
    position = None if not isinstance(result, tuple) else 1 if hasattr(result, "logabsdet") else 0
    weights = np.random.default_rng(1).random(np.size(result if position is None else result[position]))

    def total(x):
        y = function(x)
        return np.real(np.ravel(y if position is None else y[position])) @ weights

    total.__code__ = total.__code__.replace()  # or all the rules would share one function's few specialisations
    return total


def main():
    parser = parser_for(__doc__)
    parser.add_argument("--side", type=int, default=700, help="of the matrices; vectors have its square as length")
    parser.add_argument("--only", default="", help="time the rules whose name contains this")
    options = parser.parse_args()
    table = Table(f"Rules, {options.backend} backend", "rule", "entries", "plain ms", "plain calls")
    for x, calls in families(options.side):
        for name in (name for name in calls if options.only in name):
            total = weighted_sum(calls[name], x)
            derived = ssagrad.value_and_grad(total, backend=options.backend)
            plain, both = best_seconds(partial(total, x), partial(derived, x))
            table.add(f"`{name}`", x.size, 1e3 * plain, both / plain)
    if not table.rows:
        parser.error(f"no rule's name contains {options.only!r}")
    table.summarise("plain calls")
    print(f"\nAbove {LIMIT}: {', '.join(row['rule'] for row in table.rows if row['plain calls'] > LIMIT) or 'none'}.")


if __name__ == "__main__":
    main()
