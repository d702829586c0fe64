"""The verifier accepts valid IR and names each broken invariant."""

import operator

import pytest

from ssagrad.ir.builder import Builder, copy_function
from ssagrad.ir.nodes import Form, Function, Region, Value
from ssagrad.ir.printer import dump
from ssagrad.ir.verifier import InvalidIR, verify


@pytest.fixture
def function():
    """`-x if x else x`"""
    x, code = Value("x"), Builder()
    with code.inside(Region()) as then:
        then.results = [code.emit(operator.neg, x, name="negated")]
    branch = code.add(Form.IF, [x], [Value("y")], [then, Region(results=[x])])
    return Function("f", Region([x], [branch], [branch.result]))


def test_copy_is_valid_and_shares_no_value(function):
    copy = copy_function(function)
    verify(copy)
    assert dump(copy) == dump(function)
    assert set(copy.body.defined()).isdisjoint(function.body.defined())


def test_value_does_not_leave_its_region(function):
    function.body.results = function.body.ops[0].regions[0].results
    with pytest.raises(InvalidIR, match="%negated.* not defined"):
        verify(function)


def test_value_is_defined_once(function):
    function.body.ops[0].results = function.body.params
    with pytest.raises(InvalidIR, match="%x is defined twice"):
        verify(function)


def test_both_branches_give_every_result(function):
    function.body.ops[0].regions[1].results = []
    with pytest.raises(InvalidIR, match="differ in number"):
        verify(function)
