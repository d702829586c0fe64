"""Chi-square of supernova distance moduli, with comoving distances from recursive adaptive Simpson quadrature."""

import math

C_KM_S = 299792.458
SUPERNOVAE = [
    (0.03, 35.62, 0.16),
    (0.11, 38.49, 0.13),
    (0.27, 40.77, 0.14),
    (0.52, 42.31, 0.17),
    (0.88, 43.85, 0.2),
    (1.35, 44.87, 0.26),
] * 10


def adaptive_simpson(f, a, b, tol=1e-9, max_depth=14):
    def panel(lo, f_lo, hi, f_hi):
        mid = (lo + hi) / 2
        f_mid = f(mid)
        return mid, f_mid, (hi - lo) * (f_lo + 4 * f_mid + f_hi) / 6

    def refine(lo, f_lo, hi, f_hi, coarse, tol, depth):
        mid, f_mid, whole = coarse
        left, right = panel(lo, f_lo, mid, f_mid), panel(mid, f_mid, hi, f_hi)
        change = left[2] + right[2] - whole
        if depth == max_depth or abs(change) < 15 * tol:
            return whole + change * 16 / 15
        return refine(lo, f_lo, mid, f_mid, left, tol / 2, depth + 1) + refine(
            mid, f_mid, hi, f_hi, right, tol / 2, depth + 1
        )

    f_a, f_b = f(a), f(b)
    return refine(a, f_a, b, f_b, panel(a, f_a, b, f_b), tol, 0)


def distance_modulus(z, h0, matter, dark, w):
    curvature = 1 - matter - dark
    chi = adaptive_simpson(lambda s: (matter * s**3 + curvature * s**2 + dark * s ** (3 * (1 + w))) ** -0.5, 1.0, 1 + z)
    root = math.sqrt(abs(curvature))
    if math.isclose(curvature, 0, abs_tol=1e-12):
        transverse = chi
    elif curvature > 0:
        transverse = math.sinh(root * chi) / root
    else:
        transverse = math.sin(root * chi) / root
    return 5 * math.log10((1 + z) * transverse * C_KM_S / h0) + 25


def chi_square(h0, matter, dark, w=-1.0):
    return sum(((mu - distance_modulus(z, h0, matter, dark, w)) / sigma) ** 2 for z, mu, sigma in SUPERNOVAE)


def arguments():
    return (68.0, 0.27, 0.64, -0.9)


MODEL, WRT = chi_square, (0, 1, 2, 3)
