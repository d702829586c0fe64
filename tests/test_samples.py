"""Each sample runs and finds its known answer."""

import sys

import numpy as np
from numpy.testing import assert_allclose

from samples import expression_tree, fit_ode, lattice_smearing, newton_fit, saddle_point, wave_inversion, wirtinger


def test_fit_ode_recovers_the_rates_and_does_without_matplotlib(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "matplotlib.figure", None)
    assert_allclose(fit_ode.main(["--plot", str(tmp_path / "fit.png")]), fit_ode.TRUTH, rtol=0.05)
    assert "matplotlib is not installed" in capsys.readouterr().out


def test_only_the_tempting_smearing_rule_fails(capsys):
    automatic, ruled = lattice_smearing.main()
    assert_allclose(ruled[:2], automatic[:2])
    assert_allclose(ruled[2].sites, automatic[2].sites)
    verdicts = [line.split()[1] for line in capsys.readouterr().out.splitlines() if line.startswith("  check_grad")]
    assert verdicts == ["passes", "fails:", "passes"]


def test_expression_tree():
    by_constants, by_variables = expression_tree.main()
    assert by_variables == {"x": 10.0, "y": 8.0}
    assert (by_constants.left.left.value, by_constants.right.value) == (20.0, 1.0)


def test_wirtinger():
    u, by_u = wirtinger.main()
    assert_allclose(by_u, u.T + u.conj())


def test_newton_fit_lands_within_its_standard_errors():
    parameters, errors = newton_fit.main()
    assert np.all(np.abs(parameters - newton_fit.TRUTH) < 3 * errors) and np.all(errors < 0.1)


def test_wave_inversion_lowers_the_misfit():
    first, last = wave_inversion.main(["--size", "10", "--steps", "40", "--iterations", "5"])
    assert last < 0.2 * first


def test_saddle_point():
    assert_allclose(saddle_point.main(), (1.0, 2.0), atol=1e-6)
