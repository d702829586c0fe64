"""Conductivity profile of a cooling rod from a thermocouple trace: implicit Euler and the Thomas algorithm."""

import numpy as np

LENGTH = 1.0
T_AIR = 20.0


def tridag(a, b, c, r, u, n):
    gam = np.empty(n)
    piv = b[0]
    u[0] = r[0] / piv
    for j in range(1, n):
        gam[j] = c[j - 1] / piv
        piv = b[j] - a[j] * gam[j]
        if piv == 0.0:
            raise ZeroDivisionError("zero pivot in row %d" % j)
        u[j] = (r[j] - a[j] * u[j - 1]) / piv
    for j in range(n - 2, -1, -1):
        u[j] -= gam[j + 1] * u[j + 1]


def rodfit(cond, hloss, temp, tobs, iprobe, dt):
    n = temp.shape[0]
    dx = LENGTH / n
    a = np.zeros(n)
    b = np.zeros(n)
    c = np.zeros(n)
    r = np.zeros(n)
    for i in range(n - 1):
        kface = 2.0 * cond[i] * cond[i + 1] / (cond[i] + cond[i + 1])
        c[i] = a[i + 1] = -kface * dt / dx**2
    for i in range(n):
        b[i] = 1.0 - a[i] - c[i] + hloss * dt
    chi2 = 0.0
    for it in range(len(tobs)):
        for i in range(n):
            r[i] = temp[i] + hloss * dt * T_AIR
        tridag(a, b, c, r, temp, n)  # temp holds the final field on return
        chi2 = chi2 + (temp[iprobe] - tobs[it]) ** 2
    return chi2


def arguments():
    x = np.linspace(0, 1, 200)
    trace = 25 + 12 * (1 - np.exp(-np.arange(30) / 9))
    return 0.05 + 0.03 * np.sin(3 * x), 0.15, 20 + 80 * np.exp(-30 * (x - 0.25) ** 2), trace, 12, 0.04


MODEL, WRT = rodfit, (0, 1, 2)
