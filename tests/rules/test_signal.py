import numpy as np
from scipy import signal

from tests.rules.table import case, normal, rule_test

MODES = ["full", "same", "valid"]
B, A = normal(4), np.array([2.0, -0.5, 0.3])


def call(function, *args, complex=True, **options):
    name = f"{function.__name__}-{[np.shape(arg) for arg in args]}-{options}"
    return case(name, lambda *args: function(*args, **options), *args, complex=complex)


test_rule = rule_test(
    [
        *(
            call(f, normal(*a), normal(*v), mode=mode)
            for f in (signal.convolve, signal.correlate, signal.fftconvolve, signal.oaconvolve)
            for mode in MODES
            for a, v in [((7,), (4,)), ((2,), (5,)), ((3,), (4,)), ((5, 4), (2, 3)), ((2, 3), (4, 4))]
        ),
        *(
            call(f, normal(*a), normal(*v), mode=mode, boundary=boundary, complex=mode != "valid" or a > v)
            for f in (signal.convolve2d, signal.correlate2d)
            for mode in MODES
            for boundary in ("fill", "wrap", "symm")
            for a, v in [((5, 4), (2, 3)), ((2, 3), (4, 4))]
        ),
        *(call(signal.fftconvolve, normal(2, 5), normal(n, 2), mode=mode, axes=1) for n in (1, 2) for mode in MODES),
        call(signal.convolve, normal(7), normal(4), method="fft"),
        case(
            "fillvalue",
            lambda a, v, fill: signal.convolve2d(a, v, "same", "fill", fill),
            normal(4, 3),
            normal(2, 3),
            0.7,
        ),
        call(signal.lfilter, B, A, normal(8)),
        call(signal.lfilter, B, 2.0, normal(3)),
        call(signal.lfilter, B[:2], A, normal(6, 2), axis=0),
        case(
            "lfilter-state",
            lambda *args: signal.lfilter(*args[:3], 0, args[3]),
            B,
            A,
            normal(6, 2),
            normal(3, 2),
            complex=True,
        ),
        case("lfilter-short", lambda *args: signal.lfilter(*args[:3], zi=args[3]), B, A, normal(2), normal(3)),
        case(
            "sosfilt",
            lambda c, x: signal.sosfilt(c * (np.arange(6) != 3) + (np.arange(6) == 3), x),
            0.3 * normal(2, 6),
            normal(7),
        ),
    ]
)
