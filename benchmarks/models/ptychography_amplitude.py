"""Amplitude error of a ptychographic phase retrieval problem, for a complex object and probe."""

import numpy as np
from numpy.fft import fft2, fftshift


def far_field(exit_wave):
    return fftshift(fft2(exit_wave, norm="ortho"))


def total_variation(image, eps=1e-3):
    gy, gx = np.gradient(image)
    return np.sqrt(gx**2 + gy**2 + eps).sum()


def amplitude_error(obj, probe, patterns, positions, beamstop, tv_weight=0.02):
    if len(patterns) != len(positions):
        raise ValueError("one diffraction pattern is needed for each scan position")
    h, w = probe.shape
    probe = probe / np.linalg.norm(probe)
    error = 0
    for k, (top, left) in enumerate(positions):
        window = np.s_[top : top + h, left : left + w]
        residual = np.abs(far_field(obj[window] * probe)) - np.sqrt(patterns[k])
        residual[beamstop] = 0
        error += np.vdot(residual, residual)
    return error + tv_weight * total_variation(np.angle(obj))


def arguments():
    rng = np.random.default_rng(14)
    obj = rng.uniform(0.7, 1, (35, 35)) * np.exp(0.6j * rng.standard_normal((35, 35)))
    y, x = np.mgrid[-4:4, -4:4]
    probe = np.exp(-(x**2 + y**2) * (0.08 - 0.2j))
    positions = [(a, b) for a in range(0, 28, 3) for b in range(0, 28, 3)]
    return obj, probe, rng.exponential(0.015, (100, 8, 8)), positions, x**2 + y**2 < 2


MODEL, WRT = amplitude_error, (0, 1)
