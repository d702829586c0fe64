"""Band-averaged reflectance of an absorbing thin-film stack by the characteristic matrix method."""

from functools import reduce

import numpy as np

WAVELENGTHS = np.linspace(420.0, 680.0, 90)
CAUCHY = {
    "MgF2": (1.373, 2.6e3, 0.0),
    "TiO2": (2.21, 5.9e4, 2e-3),
    "SiO2": (1.449, 3.5e3, 0.0),
    "glass": (1.505, 4.2e3, 0.0),
}


def index(material, wavelength):
    a, b, k = CAUCHY[material]
    return a + b / wavelength**2 - 1j * k


def admittance(n, sin0, pol):
    cos = np.sqrt(1 - (sin0 / n) ** 2 + 0j)
    return (n * cos if pol == "s" else n / cos), cos


def reflectance(stack, wavelength, angle, pol):
    sin0 = np.sin(np.radians(angle))

    def layer(item):
        material, d = item
        n = index(material, wavelength)
        eta, cos = admittance(n, sin0, pol)
        delta = 2 * np.pi * n * d * cos / wavelength
        return np.array([[np.cos(delta), 1j * np.sin(delta) / eta], [1j * eta * np.sin(delta), np.cos(delta)]])

    M = reduce(np.matmul, map(layer, stack), np.eye(2, dtype=complex))
    eta_air, eta_sub = (admittance(n, sin0, pol)[0] for n in (1.0, index("glass", wavelength)))
    B, C = M @ np.array([1, eta_sub])
    return abs((eta_air * B - C) / (eta_air * B + C)) ** 2


def mean_reflectance(thicknesses, angle, materials):
    stack = list(zip(materials, thicknesses))
    spectrum = [0.5 * sum(reflectance(stack, w, angle, pol) for pol in "sp") for w in WAVELENGTHS]
    return 100 * np.trapezoid(spectrum, WAVELENGTHS) / np.ptp(WAVELENGTHS)


def arguments():
    return [95.0, 112.0, 36.0, 14.0], 25.0, ("MgF2", "TiO2", "SiO2", "TiO2")


MODEL, WRT = mean_reflectance, (0, 1)
