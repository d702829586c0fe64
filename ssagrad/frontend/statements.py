"""Statements. `with`, `finally` and `except` clauses all become the one `try` form."""

import functools
import operator
from collections.abc import Callable, Sequence

import gast

from ssagrad.frontend.flow import EXITS, RAISED, RESULT, RETURNED, SKIP, STOP, UNWINDING
from ssagrad.frontend.patterns import Patterns
from ssagrad.frontend.source import Node
from ssagrad.ir.nodes import FALSE, NONE, TRUE, UNDEFINED, Const, Form, Operand, Region, Value
from ssagrad.runtime import intrinsics

# Below this depth the code after an early exit nests under its test, which reads best. Past it, tests follow one
# another, because Python allows only 100 levels of indentation.
NESTING = 12


def always_jumps(block: Sequence[Node]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, gast.If):
        return always_jumps(last.body) and always_jumps(last.orelse)
    return isinstance(last, gast.Return | gast.Break | gast.Continue)


def jumps_from_one_arm(statement: Node) -> bool:
    return isinstance(statement, gast.If) and always_jumps(statement.body) != always_jumps(statement.orelse)


class Statements(Patterns):
    def block(self, statements: Sequence[Node]) -> None:
        for position, statement in enumerate(statements):
            if RAISED in self.variables or self.variables[SKIP] is TRUE:
                return
            nests = self.depth < NESTING
            if self.variables[SKIP] is not FALSE:
                self.unless_skipped(lambda: self.block(statements[position:] if nests else [statement]))
                if nests:
                    return
            elif nests and jumps_from_one_arm(statement):
                return self.conditional(statement, statements[position + 1 :])
            else:
                self.lower(statement)

    def unless_skipped(self, lower: Callable[[], object]) -> None:
        def proceed() -> None:
            self.variables.update({SKIP: FALSE, STOP: FALSE, RETURNED: FALSE, RESULT: UNDEFINED})
            lower()

        if self.variables[SKIP] is FALSE:
            lower()
        elif self.variables[SKIP] is not TRUE:
            self.branch(self.variables[SKIP], lambda: self.variables.update({SKIP: TRUE}), proceed)

    def conditional(self, node: Node, rest: Sequence[Node] = ()) -> None:
        """An `if`, with the statements after it moved into the branch that reaches them."""
        self.loc = self.locate(node)
        if self.depth < NESTING:
            then, otherwise = ([*arm, *([] if always_jumps(arm) else rest)] for arm in (node.body, node.orelse))
            return self.branch(self.lower(node.test), lambda: self.block(then), lambda: self.block(otherwise))
        chain = [node]
        while len(chain[-1].orelse) == 1 and isinstance(chain[-1].orelse[0], gast.If):
            chain.append(chain[-1].orelse[0])
        clauses = [(functools.partial(self.lower, each.test), each.body) for each in chain]
        self.first_of([*clauses, (lambda: TRUE, chain[-1].orelse)])

    lower_If = conditional

    def first_of(self, clauses: Sequence[tuple[Callable[[], Operand], Sequence[Node]]]) -> None:
        """Run the block of the first clause whose test holds."""
        if len(clauses) > 2 and self.depth >= NESTING:
            return self.in_turn(clauses)
        if not clauses:
            return
        test, body = clauses[0]
        if (passed := test()) is TRUE:
            self.block(body)
        else:
            self.branch(passed, lambda: self.block(body), lambda: self.first_of(clauses[1:]))

    def in_turn(self, clauses: Sequence[tuple[Callable[[], Operand], Sequence[Node]]]) -> None:
        """The same without nesting: each clause is tried unless a flag says that one has been taken."""
        taken = f"{UNWINDING}taken {self.depth}"
        self.variables[taken] = FALSE

        def take(body: Sequence[Node]) -> None:
            self.variables[taken] = TRUE
            self.block(body)

        def attempt(test: Callable[[], Operand], body: Sequence[Node]) -> None:
            self.variables.update({SKIP: FALSE, STOP: FALSE, RETURNED: FALSE})
            self.branch(test(), lambda: take(body), lambda: None)

        for clause in clauses:
            self.branch(self.variables[taken], lambda: None, functools.partial(attempt, *clause))

    def lower_Expr(self, node: Node) -> None:
        self.lower(node.value)

    def lower_Pass(self, node: Node) -> None:
        pass

    lower_Global = lower_Nonlocal = lower_Pass

    def lower_Assign(self, node: Node) -> None:
        value = self.lower(node.value)
        for target in node.targets:
            self.assign(target, value)

    def lower_AnnAssign(self, node: Node) -> None:
        if node.value:
            self.assign(node.target, self.lower(node.value))

    def lower_AugAssign(self, node: Node) -> None:
        target, function = node.target, intrinsics.IN_PLACE[intrinsics.BINARY_OPERATORS[type(node.op).__name__]]
        if isinstance(target, gast.Name):
            return self.store(target.id, self.emit(function, self.load(target.id), self.lower(node.value)))
        owner = self.lower(target.value)
        is_attribute = isinstance(target, gast.Attribute)
        get, put = (getattr, setattr) if is_attribute else (operator.getitem, operator.setitem)
        key = Const(self.mangle(target.attr)) if is_attribute else self.lower(target.slice)
        self.add(put, [owner, key, self.emit(function, self.emit(get, owner, key), self.lower(node.value))])

    def lower_Delete(self, node: Node) -> None:
        pending = node.targets[::-1]
        while pending:
            match target := pending.pop():
                case gast.Name():
                    self.load(target.id)
                    self.forget(target.id)
                case gast.Attribute():
                    self.add(delattr, [self.lower(target.value), self.mangle(target.attr)])
                case gast.Subscript():
                    self.add(operator.delitem, [self.lower(target.value), self.lower(target.slice)])
                case _:
                    pending += reversed(target.elts)

    def lower_Return(self, node: Node) -> None:
        self.leave(self.optional(node.value))

    def leave(self, result: Operand) -> None:
        self.variables.update({RESULT: result, SKIP: TRUE, STOP: TRUE, RETURNED: TRUE})

    def lower_Break(self, node: Node) -> None:
        self.variables.update({SKIP: TRUE, STOP: TRUE})

    def lower_Continue(self, node: Node) -> None:
        self.variables[SKIP] = TRUE

    def lower_For(self, node: Node) -> None:
        def body(item: Value) -> None:
            self.assign(node.target, item)
            self.block(node.body)

        stopped = self.loop(self.lower(node.iter), self.rebound([node.target, *node.body]), body)
        self.loop_else(node, stopped)

    def lower_While(self, node: Node) -> None:
        ended = f"ended {node.lineno}"

        def end() -> None:
            self.variables.update({STOP: TRUE, ended: TRUE})

        def body(_: Value) -> None:
            self.variables[ended] = FALSE
            test = self.lower(node.test)
            if test is TRUE:
                self.block(node.body)
            else:
                self.branch(test, lambda: self.block(node.body), end)

        self.write(ended, FALSE)
        self.loop(None, [*self.rebound([node.test, *node.body]), ended], body)
        if node.orelse:
            self.unless_skipped(lambda: self.loop_else(node, self.emit(operator.not_, self.variables[ended])))

    def loop_else(self, node: Node, stopped: Operand) -> None:
        if node.orelse:
            self.unless_skipped(lambda: self.branch(stopped, lambda: None, lambda: self.block(node.orelse)))

    def lower_Raise(self, node: Node) -> None:
        self.fail(*(self.lower(part) for part in (node.exc, node.cause) if part))

    def lower_Assert(self, node: Node) -> None:
        def fail() -> None:
            self.fail(self.emit(AssertionError, *([self.lower(node.msg)] if node.msg else [])))

        if __debug__:
            self.branch(self.lower(node.test), lambda: None, fail)

    def attempt(self, catches: Operand, body: Callable[[], object], handle: Callable[[Value], object]) -> None:
        """The `try` form. `catches` is 1 if the handler might not raise again, and otherwise 0."""
        error = Value("error")

        def arm(lower: Callable[[], object], first: bool) -> Callable[[], None]:
            def run() -> None:
                if first:
                    lower()
                self.add(intrinsics.expect_errors, [self.emit(operator.neg, catches), *[error] * (not first)])
                if not first:
                    lower()

            return run

        self.add(intrinsics.expect_errors, [catches])
        self.alternatives(
            Form.TRY, [], [(Region(), arm(body, True)), (Region([error]), arm(lambda: handle(error), False))]
        )

    def lower_Try(self, node: Node) -> None:
        if not node.finalbody:
            return self.try_except(node)
        pending = f"{UNWINDING}pending {node.lineno}"
        self.variables[pending] = NONE
        jumps = any(
            isinstance(each, gast.Return | gast.Break | gast.Continue)
            for part in node.finalbody
            for each in gast.walk(part)
        )
        self.attempt(
            Const(int(jumps)), lambda: self.try_except(node), lambda error: self.variables.update({pending: error})
        )
        exits = {name: self.variables.get(name, UNDEFINED) for name in EXITS}
        error = self.variables.pop(pending)
        self.variables.update({SKIP: FALSE, STOP: FALSE, RETURNED: FALSE})
        self.block(node.finalbody)

        def resume() -> None:
            self.branch(self.emit(operator.is_, error, None), lambda: None, lambda: self.fail(error))
            self.variables.update(exits)

        self.unless_skipped(resume)

    def try_except(self, node: Node) -> None:
        if not node.handlers:
            return self.block(node.body)
        failed = f"{UNWINDING}failed {node.lineno}"

        def handle(error: Value, handlers: Sequence[Node]) -> None:
            if not handlers:
                return self.fail(error)
            clause = handlers[0]

            def run() -> None:
                self.variables[failed] = TRUE
                if clause.name:
                    self.store(clause.name.id, error)
                self.block(clause.body)

            caught = self.emit(isinstance, error, self.lower(clause.type)) if clause.type else TRUE
            self.branch(caught, run, lambda: handle(error, handlers[1:]))

        self.variables[failed] = FALSE
        self.attempt(Const(1), lambda: self.block(node.body), lambda error: handle(error, node.handlers))
        if node.orelse:
            self.unless_skipped(
                lambda: self.branch(self.variables[failed], lambda: None, lambda: self.block(node.orelse))
            )

    def lower_With(self, node: Node, position: int = 0) -> None:
        if position == len(node.items):
            return self.block(node.body)
        item, failed = node.items[position], f"{UNWINDING}failed {node.lineno} {position}"
        manager = self.lower(item.context_expr)
        leave = self.emit(getattr, manager, "__exit__")
        entered = self.emit(operator.call, self.emit(getattr, manager, "__enter__"))

        def body() -> None:
            if item.optional_vars:
                self.assign(item.optional_vars, entered)
            self.lower_With(node, position + 1)

        def handle(error: Value) -> None:
            swallowed = self.emit(
                operator.call, leave, self.emit(type, error), error, self.emit(getattr, error, "__traceback__")
            )
            self.branch(swallowed, lambda: self.variables.update({failed: TRUE}), lambda: self.fail(error))

        self.variables[failed] = FALSE
        self.attempt(self.emit(intrinsics.may_swallow, manager), body, handle)
        exits = {name: self.variables.get(name, UNDEFINED) for name in EXITS}
        self.branch(self.variables.pop(failed), lambda: None, lambda: self.emit(operator.call, leave, None, None, None))
        self.variables.update(exits)

    def lower_Match(self, node: Node) -> None:
        subject = self.lower(node.subject)

        def test(case: Node) -> Operand:
            return self.all_of(
                [lambda: self.matches(case.pattern, subject), lambda: self.lower(case.guard) if case.guard else TRUE]
            )

        self.first_of([(functools.partial(test, case), case.body) for case in node.cases])

    def lower_FunctionDef(self, node: Node) -> None:
        decorators = [self.lower(decorator) for decorator in node.decorator_list]
        function = self.lower_Lambda(node)
        for decorator in reversed(decorators):
            function = self.emit(operator.call, decorator, function)
        self.store(node.name, function)

    def lower_Import(self, node: Node) -> None:
        for alias in node.names:
            # With a name to fetch, `__import__` gives the submodule and not its top package.
            module = self.emit(
                intrinsics.import_module, self.function, alias.name, ("__name__",) if alias.asname else (), 0
            )
            self.store(alias.asname or alias.name.partition(".")[0], module)

    def lower_ImportFrom(self, node: Node) -> None:
        wanted = tuple(alias.name for alias in node.names)
        module = self.emit(intrinsics.import_module, self.function, node.module or "", wanted, node.level)
        for alias in node.names:
            self.store(alias.asname or alias.name, self.emit(getattr, module, alias.name))
