"""Source to SSA."""

from textwrap import dedent

import pytest

import ssagrad
from ssagrad.frontend.lower import lower
from ssagrad.ir.printer import dump


def ssa(function):
    return dump(lower(function.__code__, function.__globals__))


def test_straight_line_code_is_a_wengert_list():
    def polynomial(x):
        y = x * x
        return y + x

    assert ssa(polynomial) == dedent("""\
        fn polynomial(%function, %x):
          %y = mul %x, %x
          %0 = add %y, %x
          return %0
        """)


def test_branch_joins_only_what_it_rebinds():
    def reduce(x, y):
        if x > y:
            x = x - y
        return x

    assert ssa(reduce) == dedent("""\
        fn reduce(%function, %x, %y):
          %0 = gt %x, %y
          %x.1 = if %0
            then:
              %x.2 = sub %x, %y
              give %x.2
            else:
              give %x
          return %x.1
        """)


def test_loop_carries_only_what_it_rebinds():
    def power(x, n):
        r = 1.0
        for _ in range(n):
            r = r * x
        return r

    assert ssa(power) == dedent("""\
        fn power(%function, %x, %n):
          %0 = load_global %function, 'range'
          %1 = call %0, %n
          %r = for %1, 1.0
            body(%_, %r.1):
              %r.2 = mul %r.1, %x
              next False, %r.2
          return %r
        """)


def test_lambdas_on_one_line_are_told_apart():
    square, cube = (lambda x: x * x), (lambda x: x * x * x)
    assert (ssagrad.grad(square)(3.0), ssagrad.grad(cube)(3.0)) == (6.0, 27.0)


def test_function_without_source_is_refused():
    with pytest.raises(ssagrad.UnsupportedError, match="no source"):
        ssagrad.grad(eval("lambda x: x * x"))(3.0)
