"""Fit an epidemic model, integrated by a plain loop, to noisy daily counts."""

import argparse

import numpy as np
from scipy.optimize import minimize

import ssagrad

NAMES = "contact rate", "recovery rate", "initially ill"
TRUTH = np.array([0.45, 0.12, 0.002])


def flow(state, contact, recovery):
    susceptible, ill = state
    infections = contact * susceptible * ill
    return np.array([-infections, infections - recovery * ill])


def simulate(parameters, days, steps_per_day=10):
    """The fraction who are ill on each day, by the midpoint method."""
    contact, recovery, seed = parameters
    state, dt = np.array([1.0 - seed, seed]), 1.0 / steps_per_day
    ill = np.zeros(days)
    for day in range(days):
        ill[day] = state[1]
        for _ in range(steps_per_day):
            middle = state + 0.5 * dt * flow(state, contact, recovery)
            state = state + dt * flow(middle, contact, recovery)
    return ill


@ssagrad.differentiate
def misfit(log_parameters, observed):
    predicted = simulate(np.exp(log_parameters), len(observed))
    return np.mean(np.log(predicted / observed) ** 2)


def main(argv=None):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--plot", metavar="FILE", help="save a plot of the fit; needs matplotlib")
    options = parser.parse_args(argv)

    observed = simulate(TRUTH, 60) * np.random.default_rng(0).lognormal(0.0, 0.05, 60)
    fit = minimize(
        misfit.value_and_grad,
        np.log([0.3, 0.2, 0.01]),
        args=(observed,),
        jac=True,
        callback=lambda intermediate_result: print(f"misfit {intermediate_result.fun:.6f}"),
    )
    fitted = np.exp(fit.x)
    for name, found, true in zip(NAMES, fitted, TRUTH):
        print(f"{name:14} fitted {found:.4f}, true {true:.4f}")
    if options.plot:
        save_plot(options.plot, observed, simulate(fitted, len(observed)))
    return fitted


def save_plot(path, observed, predicted):
    try:
        from matplotlib.figure import Figure
    except ImportError:
        print("No plot was saved, because matplotlib is not installed.")
        return
    figure = Figure()
    axes = figure.add_subplot(xlabel="day", ylabel="fraction ill")
    axes.plot(observed, "o", label="observed")
    axes.plot(predicted, label="fitted")
    axes.legend()
    figure.savefig(path)
    print(f"Saved {path}")


if __name__ == "__main__":
    main()
