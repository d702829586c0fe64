import numpy as np
import scipy.fft

from tests.rules.table import case, normal, rule_test

COMPLEX, REAL = ["fft", "ifft", "irfft", "hfft"], ["rfft", "ihfft"]
ONE_AXIS = [{}, {"n": 7, "norm": "ortho"}, {"n": 2, "axis": 0, "norm": "forward"}]
AXES = [{}, {"s": (5, 3), "axes": (2, 0), "norm": "ortho"}]


def transform(module, name, a, options, **kinds):
    function = getattr(module, name)
    return case(f"{module.__name__}.{name}-{options}", lambda a: function(a, **options), a, **kinds)


test_rule = rule_test(
    [
        *(
            transform(module, name + suffix, normal(3, 2, 4), options, complex=name in COMPLEX)
            for module in (np.fft, scipy.fft)
            for name in COMPLEX + REAL
            for suffix in ("", "2", "n")
            for options in (AXES if suffix else ONE_AXIS)
            if hasattr(module, name + suffix)
        ),
        *(
            transform(module, name, normal(3, 4), options, complex=True)
            for module in (np.fft, scipy.fft)
            for name in ("fftshift", "ifftshift")
            for options in ({}, {"axes": 0})
        ),
        *(
            transform(scipy.fft, name, normal(3, 4), {"type": type, **options}, complex="orthogonalize" not in options)
            for name in ("dct", "idct", "dst", "idst")
            for type in (1, 2, 3, 4)
            for options in (*ONE_AXIS, {"orthogonalize": True}, {"norm": "ortho", "orthogonalize": False})
        ),
        *(transform(scipy.fft, name, normal(3, 2, 4), AXES[1]) for name in ("dctn", "idctn", "dstn", "idstn")),
        case("frequencies", lambda d: (np.fft.fftfreq(5, d), np.fft.rfftfreq(4, d), scipy.fft.fftfreq(3, d)), 0.5),
    ]
)
