"""What optimisation removes, beside what it must leave."""

import operator
from textwrap import dedent

from ssagrad.ir.builder import Builder
from ssagrad.ir.nodes import FALSE, Form, Function, Region, Value
from ssagrad.ir.printer import dump
from ssagrad.ir.types import FLOAT, INT, RANGE
from ssagrad.optimize.cleanup import optimise


def optimised(body):
    optimise(body)
    return dump(Function("f", body))


def test_repeats_are_shared_and_dead_code_goes_unless_it_can_raise():
    x, y = Value("x", FLOAT), Value("y", FLOAT)
    code = Builder(Region([x, y]))
    code.emit(operator.sub, x, y, type=FLOAT, name="unused")
    code.emit(operator.truediv, x, y, type=FLOAT, name="may_raise")
    code.region.results = [code.emit(operator.mul, x, y, type=FLOAT, name=name) for name in ("first", "second")]
    assert optimised(code.region) == dedent("""\
        fn f(%x: float, %y: float):
          %may_raise: float = truediv %x, %y
          %first: float = mul %x, %y
          return %first, %first
        """)


def test_invariant_leaves_a_loop_unless_it_can_raise():
    x, trips, carried = Value("x", FLOAT), Value("trips", RANGE), Value("r", FLOAT)
    code = Builder(Region([x, trips]))
    with code.inside(Region([Value("i", INT), carried])) as loop:
        square = code.emit(operator.mul, x, x, type=FLOAT, name="square")
        inverse = code.emit(operator.truediv, 1.0, square, type=FLOAT, name="inverse")
        loop.results = [FALSE, code.emit(operator.add, carried, inverse, type=FLOAT, name="r")]
    code.region.results = [code.add(Form.FOR, [trips, 0.0], [Value("r", FLOAT)], [loop]).result]
    assert optimised(code.region) == dedent("""\
        fn f(%x: float, %trips: range):
          %square: float = mul %x, %x
          %r: float = for %trips, 0.0
            body(%i: int, %r.1: float):
              %inverse: float = truediv 1.0, %square
              %r.2: float = add %r.1, %inverse
              next False, %r.2
          return %r
        """)
