"""Any nest of assignments, writes, branches and loops has the derivative that the complex step finds."""

import runpy
import textwrap

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import ssagrad

PLACES = st.sampled_from(["a", "b", "u[0]", "u[1]", "view[0]"])
VALUES = st.builds(
    str.format, st.sampled_from(["np.sin({} + {})", "np.cos({} * {})", "0.5 * ({} - {})"]), PLACES, PLACES
)
ASSIGNMENTS = st.builds("{} {} {}".format, PLACES, st.sampled_from(["=", "+=", "*="]), VALUES)


def block(statements):
    return st.lists(statements, min_size=1, max_size=3).map(lambda lines: textwrap.indent("\n".join(lines), "    "))


def compound(statements):
    body, leave = block(statements), st.sampled_from(["break", "continue", "return a * u[1]"])
    return st.builds("if {}.real > 0.31:\n{}\nelse:\n{}".format, PLACES, body, body) | st.builds(
        "for _ in range(2):\n{}\n    if {}.real < 0.43:\n        {}\n{}".format, body, PLACES, leave, body
    )


@settings(max_examples=30, deadline=None, derandomize=True, database=None)
@given(body=block(st.recursive(ASSIGNMENTS, compound, max_leaves=6)))
def test_gradient_matches_the_complex_step(tmp_path_factory, body):
    path = tmp_path_factory.mktemp("program") / "program.py"
    start = "import numpy as np\ndef f(x):\n    a, b, u = x[0], x[1], x.copy()\n    view = u[::-1]\n"
    path.write_text(f"{start}{body}\n    return a * b + np.sum(u * x)\n")
    f, x = runpy.run_path(str(path))["f"], np.array([0.7, -0.4])
    want = [f(x + 1e-30j * unit).imag / 1e-30 for unit in np.eye(2)]
    np.testing.assert_allclose(ssagrad.grad(f, backend="python")(x), want, rtol=1e-9, atol=1e-12)
