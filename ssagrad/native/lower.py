"""Lower typed IR to loops over machine numbers.

An array operation gives a formula, which is fused into its user. It is stored only if it would otherwise be computed
too often, or if the memory that it reads is about to change.
"""

import operator
from collections import Counter, defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from ssagrad.analysis.aliases import Aliases
from ssagrad.analysis.effects import WRITES, all_ops, folds_vector, is_elementwise, is_view, may_raise
from ssagrad.analysis.emitter import number
from ssagrad.ir.nodes import Const, Form, Function, Op, Operand, Region, Value
from ssagrad.ir.types import BOOL, FLOAT, INT, OBJECT, Array, Scalar
from ssagrad.native import elementary, forms, linalg, support  # noqa: F401 (forms and linalg fill the table)
from ssagrad.native.arrays import LOOP_COST, MOST_SEPARATE, Data, Formula, Memory, Numbers, fixed_size, is_data
from ssagrad.native.callbacks import Site, call_back, objects_in_use
from ssagrad.native.indexing import Indexing, Slice
from ssagrad.native.scalars import LIBM, NAMESAKES, UNCHANGED, NotNative, is_narrow, machine_type
from ssagrad.native.tables import FORMS
from ssagrad.runtime import intrinsics, primitives
from ssagrad.runtime.binding import bind, call_plainly

MOST_REPEATED = 8  # the cost of a formula that is computed again for each of its users
SLOW = LIBM | {operator.truediv, operator.floordiv, operator.mod, np.logaddexp, np.cbrt, np.exp2}
COMBINATIONS = {**primitives.UPDATES, primitives.scatter_add: operator.add}


class Operations(Indexing):
    """Everything but control flow."""

    def __init__(self, body: Region, cautious: bool) -> None:
        super().__init__()
        self.cautious = cautious
        self.aliases = Aliases(body)
        self.values: dict[Operand, Any] = {}
        self.homes: dict[Operand, Any] = {}  # where a result of the kernel should be made, given its shape
        # A matrix has to be in memory for its factors to be found again.
        self.solved = {op.args[0] for op in all_ops(body) if op.prim is np.linalg.solve}
        self.reshaped: set[Operand] = set()  # the views that are made by way of a matrix's layout
        for op in filter(is_view, all_ops(body)):
            if op.args[0] in self.reshaped or op.prim in (np.ravel, np.reshape) and not folds_vector(op):
                self.reshaped.add(op.result)
        self.objects = objects_in_use(body)
        self.buffers: set[Operand] = set()  # pointers to copies of what a loop carries
        self.sites: list[Site] = []  # what is left to Python
        self.returned = {self.aliases.root(result) for result in body.results}

    def get(self, operand: Operand) -> Any:
        if isinstance(operand, Value) or operand in self.values:
            return self.values[operand]
        return self.constant(operand.value)

    def constant(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self.constant, value))
        if isinstance(value, slice):
            return Slice(*map(self.constant, (value.start, value.stop, value.step)))
        return (
            self.cast(Const(value), machine_type(type_))
            if isinstance(type_ := Const(value).type, Scalar)
            else Const(value)
        )

    def is_lasting(self, value: Value) -> bool:
        """Whether memory may still be in use after the trip in which it was allocated."""
        return self.aliases.root(value) in self.aliases.joined and self.aliases.is_written(value)

    def bind(self, value: Operand, lowered: Any) -> None:
        if isinstance(lowered, Memory) and self.aliases.is_written(value):
            lowered = replace(lowered, reads=frozenset({self.aliases.root(value)}))
        if isinstance(lowered, Value) and isinstance(value, Value) and not lowered.name:
            lowered.name = value.name
        self.values[value] = lowered

    def run(self, region: Region) -> list[Any]:
        uses: Counter[Operand] = Counter(region.results)
        last: dict[Operand, int] = defaultdict(int, dict.fromkeys(region.results, len(region.ops)))
        nested = [[value for inner in op.regions for value in inner.free()] for op in region.ops]
        for position, op in enumerate(region.ops):
            for value in (*op.args, *nested[position]) if op.prim not in (primitives.shape_of, len) else ():
                last[value] = max(last[value], position)
            uses.update(dict.fromkeys(op.args if op.prim not in (primitives.shape_of, len) else (), 1))
        pending: list[Value] = []
        for position, op in enumerate(region.ops):
            self.loc, self.is_derived = op.loc or self.loc, op.derived
            written = self.aliases.written_by(op)
            is_control = bool(op.regions) or isinstance(op.prim, Function)
            pending = [
                value for value in pending if isinstance(self.values[value], Formula) and last[value] >= position
            ]
            for value in pending:
                formula = self.values[value]
                outlives = last[value] > position or is_control
                if outlives and formula.reads & written or formula.cost and value in nested[position]:
                    self.values[value] = self.computed(formula, value.name)
            try:
                self.step(op)
            except NotNative as error:
                error.op = error.op or op
                raise
            for result in op.results:
                if isinstance(self.values.get(result), Formula | Numbers) and not is_control:
                    self.bind(result, self.settle(op, result, uses[result]))
                    pending.append(result)
        return [self.get(result) for result in region.results]

    def settle(self, op: Op, result: Value, uses: int) -> Any:
        """Decide where a new array lives."""
        array = self.values[result]
        if result in self.homes and (home := self.homes[result](array.shape, array.kind)) is not None:
            return self.fill(home, array)
        if self.aliases.is_written(result):
            return self.copied(array, self.is_lasting(result), result.name)
        is_cheap = uses <= 1 or getattr(array, "cost", 0) <= MOST_REPEATED and result not in self.solved
        if isinstance(array, Numbers) or fixed_size(array.shape) > MOST_SEPARATE and is_cheap:
            return array
        return self.computed(array, result.name)

    def step(self, op: Op) -> None:
        if op.prim is Form.RAISE:
            self.check(Const(False), support.expect_finite if op.derived else support.require)
        elif op.results and op.result.type is OBJECT and op.result not in self.objects:
            self.values[op.result] = None
        elif op.prim is intrinsics.make_list:
            self.values[op.result] = self.stack(op.result)
        elif op.prim is range:
            self.values[op.result] = [self.size(self.cast(self.get(arg), INT)) for arg in op.args]
        elif op.prim in WRITES:
            self.require_faithful(op)
            array, index, value = map(self.get, op.args)
            self.write(array, index, value, COMBINATIONS.get(op.prim))
        else:
            args = [self.get(arg) for arg in op.args]
            self.lasting = bool(op.results) and self.is_lasting(op.result)
            self.may_be_copy = not is_view(op) or self.aliases.may_be_copy(op)
            self.destination = self.homes.get(op.result) if op.results else None
            try:
                lowered = self.call(op, args)
            except NotNative:
                if is_view(op) and (not self.may_be_copy or self.aliases.root(op.result) in self.returned):
                    raise
                lowered = call_back(self, op, args, self.sites)
            if self.lasting and not is_view(op) and isinstance(lowered, Memory) and lowered.pointer in self.fleeting:
                lowered = self.copied(lowered, lasting=True)  # a form may give back its scratch, as a reduction does
            if op.results:
                self.bind(op.result, lowered)

    def require_faithful(self, write: Op) -> None:
        array, _, value = write.args
        machine_type(array.type)  # short integers would not wrap round
        is_vector = getattr(value.type, "ndim", 0) == 1 and write.prim is operator.setitem and not write.derived
        if is_vector and value in self.reshaped and self.aliases.root(value) is self.aliases.root(array):
            raise NotNative("whether NumPy garbles this assignment depends on its layout")

    def call(self, op: Op, args: list[Any]) -> Any:
        type_ = op.result.type if op.results else None
        is_read = type_ and is_narrow(type_) and (op.prim is operator.getitem or is_view(op))
        kind = INT if is_read else machine_type(type_) if isinstance(type_, Array | Scalar) else None
        is_number, name = isinstance(type_, Scalar), getattr(op.prim, "__name__", op.prim)
        if op.prim is operator.getitem:
            whole, index = args
            return whole[number(index)] if isinstance(whole, tuple) else self.read(whole, index, is_number)
        if op.prim in FORMS:
            if bind(FORMS[op.prim], [self, kind, *args], op.keywords, lambda *_: None, tuple, dict) is None:
                raise NotNative(f"`{name}` has no native form with these options")
            result = call_plainly(FORMS[op.prim], [self, kind, *args], op.keywords)
            return self.element(result, ()) if is_number else result
        is_known = (
            is_elementwise(op) or op.prim in NAMESAKES or op.prim in UNCHANGED or op.prim in (np.where, operator.invert)
        )
        are_numbers = all(isinstance(arg.type, Scalar) for arg in op.args)
        if op.keywords or kind is None or not is_known and not are_numbers:
            raise NotNative(f"`{name}` has no native form")
        if is_view(op):
            return args[0]
        args = args[:1] if op.prim is primitives.convert else args
        if not isinstance(type_, Scalar):
            return self.on_arrays(op, args, kind)
        if not any(map(is_data, args)):
            return self.on_numbers(op, args, type_)
        if any(is_data(arg) and arg.shape for arg in args):
            raise NotNative("an array is taken for a number")
        return self.element(self.on_arrays(op, args, kind), ())

    def on_numbers(self, op: Op, args: list[Operand], type_: Scalar) -> Operand:
        kind = machine_type(type_)
        value = self.compute(op.prim, args, kind, may_raise(op) and not type_.is_numpy)
        if kind == FLOAT and not op.derived and not type_.classes.isdisjoint((int, np.int64)):
            self.require_exact(value)
        return value

    def on_arrays(self, op: Op, args: list[Any], kind: Any) -> Formula:
        is_derived, shape = op.derived, self.broadcast([arg.shape for arg in args if is_data(arg)])
        substitutes = self.substitutes
        if kind == FLOAT and fixed_size(shape) > MOST_SEPARATE:
            substitutes = elementary.UNBOUNDED if self.cautious else elementary.VECTORISED

        def element(*items: Operand) -> Operand:
            outer, self.is_derived, self.substitutes = (self.is_derived, self.substitutes), is_derived, substitutes
            try:
                return self.compute(op.prim, items, kind)
            finally:
                self.is_derived, self.substitutes = outer

        samples = [Value("", arg.kind) if is_data(arg) else arg for arg in args]
        with self.inside(Region([each for each, arg in zip(samples, args) if each is not arg])) as trial:
            element(*samples)  # a formula would find out too late that there is no form
        called = {each.prim for each in trial.ops}
        if not called.isdisjoint(elementary.VECTORISED.values()):  # which only an innermost loop can be
            args = [self.computed(arg) if getattr(arg, "cost", 0) >= LOOP_COST else arg for arg in args]
        if not called.isdisjoint(elementary.PERIODIC.values()):
            args = [self.moderate_angles(*args)]
        prim = NAMESAKES.get(op.prim, op.prim)
        is_slow = prim in SLOW or prim is operator.pow and number(args[1]) not in (2, 3)
        return self.mapped(element, args, kind, 20 if is_slow else 1)

    def moderate_angles(self, angles: Data) -> Data:
        """The check has a loop of its own, since one that can be left early is not vectorised."""
        angles = self.computed(angles) if getattr(angles, "cost", 0) > MOST_REPEATED else angles

        def is_large(angle: Operand) -> Operand:
            return self.test(operator.gt, self.of_floats(abs, angle), elementary.LARGEST_ANGLE)

        axes = range(len(angles.shape))
        count = self.without_axes(self.total(self.mapped(is_large, [angles], BOOL), axes), axes)
        self.check(self.test(operator.eq, count, 0), support.assume)
        return angles
