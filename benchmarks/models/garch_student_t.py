"""Negative log-likelihood of an asymmetric GARCH(1,1) model with Student t innovations."""

import logging
import math

import numpy as np

logger = logging.getLogger(__name__)


def conditional_variance(resid, omega, alpha, gamma, beta):
    T = len(resid)
    sigma2 = np.ones(T) * np.var(resid, ddof=1)
    for t in range(1, T):
        leverage = gamma * (resid[t - 1] < 0)
        sigma2[t] = omega + (alpha + leverage) * resid[t - 1] ** 2 + beta * sigma2[t - 1]
    return sigma2


def negloglik(params, returns):
    mu, *variance_params, nu = params
    omega, alpha, gamma, beta = variance_params
    if omega <= 0 or nu <= 2 or alpha + gamma / 2 + beta >= 1:
        logger.debug("rejected %s", params)
        return np.inf
    resid = returns - mu
    sigma2 = conditional_variance(resid, *variance_params)
    const = math.lgamma((nu + 1) / 2) - math.lgamma(nu / 2) - 0.5 * math.log(math.pi * (nu - 2))
    ll = const - 0.5 * np.log(sigma2) - (nu + 1) / 2 * np.log1p(resid**2 / (sigma2 * (nu - 2)))
    logger.debug("log-likelihood %.4f", ll.sum())
    return -ll.sum()


def arguments():
    rng = np.random.default_rng(31)
    returns = rng.standard_t(6, 2500) * (0.8 + 0.4 * np.sin(np.arange(2500) / 20))
    return np.array([0.03, 0.05, 0.04, 0.09, 0.86, 7.0]), returns


MODEL, WRT = negloglik, (0,)
