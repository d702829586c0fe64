"""Fit a Weibull model to censored lifetimes by Newton's method, with standard errors from the Hessian."""

import numpy as np

import ssagrad

TRUTH = np.array([1.5, 2.0])  # shape and scale


def negative_log_likelihood(parameters, times, failed):
    shape, scale = parameters
    log_hazard = np.log(shape / scale) + (shape - 1) * np.log(times / scale)
    return np.sum((times / scale) ** shape - failed * log_hazard)


def main():
    lifetimes = TRUTH[1] * np.random.default_rng(0).weibull(TRUTH[0], 500)
    data = np.minimum(lifetimes, 3.0), lifetimes < 3.0
    value_and_grad, hessian = ssagrad.value_and_grad(negative_log_likelihood), ssagrad.hessian(negative_log_likelihood)

    parameters = np.array([1.0, 1.5])
    for iteration in range(20):
        value, slope = value_and_grad(parameters, *data)
        print(f"step {iteration}: value {value:.6f}, |gradient| {np.linalg.norm(slope):.1e}")
        if np.linalg.norm(slope) < 1e-8:
            break
        parameters -= np.linalg.solve(hessian(parameters, *data), slope)

    errors = np.sqrt(np.diag(np.linalg.inv(hessian(parameters, *data))))
    for name, found, error, true in zip(("shape", "scale"), parameters, errors, TRUTH):
        print(f"{name} = {found:.3f} +/- {error:.3f} (true {true})")
    return parameters, errors


if __name__ == "__main__":
    main()
