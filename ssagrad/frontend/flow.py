"""Variables to SSA values across branches and loops.

`break`, `continue` and `return` set hidden variables, and the statements after them run under a test of those.
So every region has one exit, at its end, and no code is duplicated.
"""

from collections.abc import Callable, Iterable, Sequence

from ssagrad.ir.builder import Builder
from ssagrad.ir.nodes import FALSE, TRUE, UNDEFINED, Form, Operand, Region, Value
from ssagrad.runtime.intrinsics import unbound

# No identifier starts with a space.
SKIP = " skip"  # the rest of the loop body or function is skipped
STOP = " stop"  # the innermost loop ends after this trip
RETURNED = " returned"
RESULT = " result"
RAISED = " raised"  # present only on a path that has surely raised
EXITS = (SKIP, STOP, RETURNED, RESULT)
UNWINDING = "!"  # starts the names that `finally` and `with` read on the way out of a function

Variables = dict[str, Operand]


def bound_flag(name: str) -> str:
    """The hidden variable that tells whether `name` has a value."""
    return f" has_{name}"


def display_name(variable: str) -> str:
    return variable.strip(" " + UNWINDING).partition(" ")[0]


class Flow(Builder):
    """A builder that knows the current value of each variable."""

    def __init__(self) -> None:
        super().__init__()
        self.variables: Variables = {SKIP: FALSE, STOP: FALSE, RETURNED: FALSE}
        self.depth = 0

    def write(self, name: str, value: Operand) -> None:
        if isinstance(value, Value) and not value.name:
            value.name = display_name(name)
        self.variables[name] = value
        self.variables[bound_flag(name)] = TRUE

    def read(self, name: str) -> Operand:
        bound = self.variables.get(bound_flag(name), FALSE)
        if bound is not TRUE:
            self.branch(bound, lambda: None, lambda: self.fail(self.emit(unbound, display_name(name))))
            self.variables[bound_flag(name)] = TRUE
        return self.variables.get(name, UNDEFINED)

    def fail(self, *error: Operand) -> None:
        self.add(Form.RAISE, error)
        self.variables[RAISED] = TRUE

    def branch(self, test: Operand, then: Callable[[], object], otherwise: Callable[[], object]) -> None:
        self.alternatives(Form.IF, [test], [(Region(), then), (Region(), otherwise)])

    def choose(self, test: Operand, then: Callable[[], Operand], otherwise: Callable[[], Operand]) -> Operand:
        """The value of a conditional expression."""
        name = f" choice {self.depth}"

        def give(value: Operand) -> None:
            self.variables[name] = value

        self.branch(test, lambda: give(then()), lambda: give(otherwise()))
        result = self.variables.pop(name, UNDEFINED)
        if isinstance(result, Value) and result.name == "choice":
            result.name = ""
        return result

    def alternatives(
        self, form: Form, args: list[Operand], arms: Sequence[tuple[Region, Callable[[], object]]]
    ) -> None:
        """Lower each arm into its region, and give the variables that differ between them a result each."""
        before, loc, ends = self.variables, self.loc, []
        self.depth += 1
        for region, lower in arms:
            self.variables = dict(before)
            with self.inside(region):
                lower()
            ends.append(self.variables)
        self.depth -= 1
        self.variables, self.loc, results = {}, loc, []
        for name in dict.fromkeys(name for end in ends for name in end if name != RAISED):
            values = [final_value(end, name) for end in ends]
            distinct = {value for value in values if value is not UNDEFINED} or {UNDEFINED}
            only = next(iter(distinct))
            if len(distinct) == 1 and (not isinstance(only, Value) or only is before.get(name)):
                self.variables[name] = only
                continue
            self.variables[name] = result = Value(display_name(name))
            results.append(result)
            for (region, _), value in zip(arms, values):
                region.results.append(value)
        if all(RAISED in end for end in ends):
            self.variables = {**before, RAISED: TRUE}
        elif all(has_left(end) for end in ends):
            self.variables = before | {name: value for name, value in self.variables.items() if outlives_return(name)}
        self.add(form, args, results, [region for region, _ in arms])

    def loop(self, iterable: Operand | None, assigned: Iterable[str], body: Callable[[Value], object]) -> Operand:
        """Lower a loop that rebinds at most `assigned`. The result tells whether it stopped early."""
        names = [each for name in assigned for each in (name, bound_flag(name))] + [RETURNED, RESULT, STOP]
        names = [name for name in names if not (name.startswith(" has_") and self.variables.get(name) is TRUE)]
        outer, loc, item = self.variables, self.loc, Value()
        initial = [FALSE if name == STOP else start_value(outer, name) for name in names]
        carried = [Value(display_name(name)) for name in names]
        self.variables = outer | dict(zip(names, carried))
        self.variables.update({SKIP: FALSE, STOP: FALSE, RETURNED: FALSE, RESULT: UNDEFINED})
        self.depth += 1
        with self.inside(Region(carried if iterable is None else [item, *carried])) as region:
            body(item)
        self.depth -= 1
        end, self.loc = self.variables, loc
        region.results = [TRUE if RAISED in end else end[STOP], *(final_value(end, name) for name in names)]
        results = [Value(value.name) for value in carried]
        if iterable is None:
            self.add(Form.WHILE, initial, results, [region])
        else:
            self.add(Form.FOR, [iterable, *initial], results, [region])
        self.variables = outer | dict(zip(names, results))
        stopped = FALSE if end[STOP] is FALSE else self.variables[STOP]
        if end[RETURNED] is FALSE or RAISED in end:
            self.variables.update({RETURNED: FALSE, RESULT: UNDEFINED})
        self.variables[SKIP] = self.variables[STOP] = self.variables[RETURNED]
        return stopped


def outlives_return(name: str) -> bool:
    return name in EXITS or name.startswith(UNWINDING)


def has_left(variables: Variables) -> bool:
    return RAISED in variables or variables[RETURNED] is TRUE


def start_value(variables: Variables, name: str) -> Operand:
    return variables.get(name, FALSE if name.startswith(" has_") else UNDEFINED)


def final_value(variables: Variables, name: str) -> Operand:
    """A variable at the end of a region. Nothing reads it if the function has been left."""
    if RAISED in variables or has_left(variables) and not outlives_return(name):
        return UNDEFINED
    return start_value(variables, name)
