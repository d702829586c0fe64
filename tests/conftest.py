import os
import tempfile

import pytest

# Check the IR after every pass, and let a fault in the specialiser fail the test instead of falling back.
os.environ["SSAGRAD_VERIFY"] = "1"
CACHE = tempfile.TemporaryDirectory(prefix="ssagrad-tests-")
os.environ.setdefault("SSAGRAD_CACHE", CACHE.name)


@pytest.fixture
def erased_types(monkeypatch):
    """Run the untyped tier alone, without the specialised code that earlier tests have left."""
    from ssagrad.derived import forget_compiled_code

    monkeypatch.setenv("SSAGRAD_ERASE_TYPES", "1")
    forget_compiled_code()


@pytest.fixture(params=["typed", "untyped"])
def both_tiers(request):
    if request.param == "untyped":
        request.getfixturevalue("erased_types")
