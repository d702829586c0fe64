"""Find out which tier ran a derivative."""

import contextlib
from unittest import mock

from ssagrad import derived
from ssagrad.kernels import Kernel


@contextlib.contextmanager
def typed_as_a_whole():
    with mock.patch.object(derived, "program_for", side_effect=AssertionError("untyped code ran")):
        yield


@contextlib.contextmanager
def native_as_a_whole():
    with (
        typed_as_a_whole(),
        mock.patch.object(Kernel, "run_python", autospec=True, side_effect=Kernel.run_python) as spy,
    ):
        yield
    assert not spy.called, "Python ran"
