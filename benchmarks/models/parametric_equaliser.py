"""Spectral error of a cascade of peaking biquad filters run sample by sample on a test signal."""

import math

import numpy as np

SAMPLE_RATE = 16000


class Biquad:
    def __init__(self, b, a):
        self.b = [coef / a[0] for coef in b]
        self.a = [coef / a[0] for coef in a[1:]]
        self._z = [0.0, 0.0]

    @staticmethod
    def peaking(freq, gain_db, q):
        w0 = math.tau * freq / SAMPLE_RATE
        amp = math.pow(10, gain_db / 40)
        alpha, middle = math.sin(w0) / (2 * q), -2 * math.cos(w0)
        return Biquad((1 + alpha * amp, middle, 1 - alpha * amp), (1 + alpha / amp, middle, 1 - alpha / amp))

    def tick(self, x):
        z = self._z
        y = self.b[0] * x + z[0]
        z[0] = self.b[1] * x - self.a[0] * y + z[1]
        z[1] = self.b[2] * x - self.a[1] * y
        return y


def spectrum_db(signal):
    bins = np.fft.rfft(signal * np.hanning(len(signal)))
    return 10 * np.log10(bins.real**2 + bins.imag**2 + 1e-6)


def spectral_error(bands, dry, target_db):
    chain = [Biquad.peaking(**band) for band in bands]
    wet = np.zeros_like(dry)
    for n, sample in enumerate(dry):
        for section in chain:
            sample = section.tick(sample)
        wet[n] = sample
    freqs = np.fft.rfftfreq(len(dry), 1 / SAMPLE_RATE)
    audible = (freqs >= 100) & (freqs <= 6000)
    return np.mean(np.square(spectrum_db(wet) - spectrum_db(dry) - target_db)[audible])


def arguments():
    bands = [
        dict(freq=400.0, gain_db=4.0, q=0.9),
        dict(freq=1500.0, gain_db=-5.0, q=2.0),
        dict(freq=4200.0, gain_db=2.5, q=1.3),
    ]
    return bands, np.random.default_rng(26).standard_normal(1280), 3 * np.cos(np.linspace(0, 7, 641))


MODEL, WRT = spectral_error, (0,)
