"""Expressions and assignment targets, in Python's order of evaluation."""

import operator
from collections.abc import Callable, Sequence

import gast

from ssagrad.frontend.flow import bound_flag
from ssagrad.frontend.scopes import Scope, assigned_names
from ssagrad.frontend.source import Node, NoSource
from ssagrad.ir.nodes import FALSE, NONE, TRUE, Const, Form, Operand, Region, Value
from ssagrad.runtime import intrinsics
from ssagrad.runtime.errors import Location

MAGNITUDES = {"abs", "absolute", "fabs", "hypot", "norm", "vector_norm"}


def called_name(node: Node) -> str | None:
    """`f`, if `node` is `f(...)` or `owner.f(...)`."""
    callee = getattr(node, "func", None)
    return getattr(callee, "id", None) or getattr(callee, "attr", None)


def is_two(operand: Operand) -> bool:
    return isinstance(operand, Const) and type(operand.value) is int and operand.value == 2


class Expressions(Scope):
    def locate(self, node: Node) -> Location | None:
        raise NotImplementedError

    def unsupported(self, node: Node) -> NoSource:
        kind, where = type(node).__name__, self.file.locate(node)
        return NoSource(
            f"`{self.code.co_name}` uses the construct `{kind}` at {where}, which cannot be compiled.",
            "Move that part out of the function, or give the function a rule with @ssagrad.rrule.",
        )

    def lower(self, node: Node) -> Operand:
        """Lower any node with the method named after its class."""
        method = getattr(self, f"lower_{type(node).__name__}", None)
        if method is None:
            raise self.unsupported(node)
        outer, self.loc = self.loc, self.locate(node)
        result = method(node)
        self.loc = outer
        return result

    def optional(self, node: Node | None) -> Operand:
        return NONE if node is None else self.lower(node)

    def lower_Constant(self, node: Node) -> Operand:
        return TRUE if node.value is True else FALSE if node.value is False else Const(node.value)

    def lower_Name(self, node: Node) -> Operand:
        return self.load(node.id)

    def lower_NamedExpr(self, node: Node) -> Operand:
        value = self.lower(node.value)
        self.assign(node.target, value)
        return value

    def lower_BinOp(self, node: Node) -> Operand:
        function = intrinsics.BINARY_OPERATORS[type(node.op).__name__]
        left, right = self.lower(node.left), self.lower(node.right)
        is_square = function is operator.pow and is_two(right)
        if is_square and called_name(node.left) in MAGNITUDES and (call := self.region.ops[-1]).prim is operator.call:
            callee, *args = call.args
            return self.emit(operator.call, intrinsics.square_of_call, callee, left, *args, keywords=call.keywords)
        return self.emit(function, left, right)

    def lower_UnaryOp(self, node: Node) -> Operand:
        function, value = intrinsics.UNARY_OPERATORS[type(node.op).__name__], self.lower(node.operand)
        if function is operator.neg and isinstance(value, Const) and isinstance(value.value, int | float | complex):
            return Const(-value.value)
        return self.emit(function, value)

    def lower_BoolOp(self, node: Node) -> Operand:
        result = self.lower(node.values[0])
        for rest in node.values[1:]:
            keep, go_on = (lambda: result), (lambda: self.lower(rest))
            result = self.choose(result, *((go_on, keep) if isinstance(node.op, gast.And) else (keep, go_on)))
        return result

    def lower_IfExp(self, node: Node) -> Operand:
        return self.choose(self.lower(node.test), lambda: self.lower(node.body), lambda: self.lower(node.orelse))

    def lower_Compare(self, node: Node) -> Operand:
        def chain(left: Operand, position: int) -> Operand:
            name, right = type(node.ops[position]).__name__, self.lower(node.comparators[position])
            if name in intrinsics.COMPARISONS:
                result = self.emit(intrinsics.COMPARISONS[name], left, right)
            else:
                result = self.emit(operator.contains, right, left)
                result = self.emit(operator.not_, result) if name == "NotIn" else result
            if position + 1 == len(node.ops):
                return result
            return self.choose(result, lambda: chain(right, position + 1), lambda: result)

        return chain(self.lower(node.left), 0)

    def lower_Attribute(self, node: Node) -> Operand:
        return self.emit(getattr, self.lower(node.value), self.mangle(node.attr))

    def lower_Subscript(self, node: Node) -> Operand:
        return self.emit(operator.getitem, self.lower(node.value), self.lower(node.slice))

    def lower_Slice(self, node: Node) -> Operand:
        parts = [self.optional(part) for part in (node.lower, node.upper, node.step)]
        constants = [part.value for part in parts if isinstance(part, Const)]
        return Const(slice(*constants)) if len(constants) == 3 else self.emit(slice, *parts)

    def sequence(self, nodes: Sequence[Node], make: Callable, convert: type) -> Operand:
        """A display, whose items may be starred."""
        plain = next((k for k, node in enumerate(nodes) if isinstance(node, gast.Starred)), len(nodes))
        first = [self.lower(node) for node in nodes[:plain]]
        if plain == len(nodes):
            constants = tuple(item.value for item in first if isinstance(item, Const))
            return Const(constants) if convert is tuple and len(constants) == plain else self.emit(make, *first)
        items = self.emit(intrinsics.make_list, *first)
        for node in nodes[plain:]:
            starred = isinstance(node, gast.Starred)
            self.add(list.extend if starred else list.append, [items, self.lower(node.value if starred else node)])
        return items if convert is list else self.emit(convert, items)

    def lower_Tuple(self, node: Node) -> Operand:
        return self.sequence(node.elts, intrinsics.make_tuple, tuple)

    def lower_List(self, node: Node) -> Operand:
        return self.sequence(node.elts, intrinsics.make_list, list)

    def lower_Set(self, node: Node) -> Operand:
        return self.sequence(node.elts, intrinsics.make_set, set)

    def mapping(self, keys: Sequence[Node | str | None], values: Sequence[Node]) -> Operand:
        """A dict display or keyword arguments. A key of None stands for `**`."""
        result = self.emit(intrinsics.make_dict)
        for key, value in zip(keys, values):
            if key is None:
                self.add(dict.update, [result, self.lower(value)])
            else:
                self.add(
                    operator.setitem, [result, key if isinstance(key, str) else self.lower(key), self.lower(value)]
                )
        return result

    def lower_Dict(self, node: Node) -> Operand:
        return self.mapping(node.keys, node.values)

    def lower_JoinedStr(self, node: Node) -> Operand:
        return self.emit(intrinsics.join_text, *map(self.lower, node.values))

    def lower_FormattedValue(self, node: Node) -> Operand:
        value = self.lower(node.value)
        spec = self.lower(node.format_spec) if node.format_spec else ""
        return self.emit(intrinsics.format_value, value, node.conversion, spec)

    def lower_Call(self, node: Node) -> Operand:
        if isinstance(node.func, gast.Name) and self.is_global(node.func.id):
            result = self.call_that_reads_the_frame(node.func.id, node)
            if result is not None:
                return result
        callee, names = self.lower(node.func), [keyword.arg for keyword in node.keywords]
        values = [keyword.value for keyword in node.keywords]
        if None in names or any(isinstance(arg, gast.Starred) for arg in node.args):
            args = self.sequence(node.args, intrinsics.make_list, list)
            if None not in names or len(names) == 1:
                return self.emit(intrinsics.apply, callee, args, self.mapping(names, values))
            groups = [self.mapping([name], [value]) for name, value in zip(names, values)]
            return self.emit(intrinsics.apply, callee, args, self.emit(intrinsics.merge_keywords, *groups))
        return self.emit(operator.call, callee, *map(self.lower, [*node.args, *values]), keywords=tuple(names))

    def call_that_reads_the_frame(self, name: str, node: Node) -> Operand | None:
        """Generated code has other frames than the user's, so these builtins are told what they would have found."""
        match name, len(node.args) + len(node.keywords):
            case "super", 0 if "__class__" in self.cells:
                args = [self.load("__class__"), self.load(self.parameters[0])]
            case "globals", 0:
                return self.emit(intrinsics.globals_of, self.function)
            case "locals" | "vars", 0:
                return self.local_variables()
            case "eval" | "exec", 1:
                args = [
                    self.lower(node.args[0]),
                    self.emit(intrinsics.globals_of, self.function),
                    self.local_variables(),
                ]
            case _:
                return None
        return self.emit(operator.call, self.load(name), *args)

    def local_variables(self) -> Operand:
        result = self.emit(intrinsics.make_dict)
        for name in dict.fromkeys([*self.locals, *self.cells]):
            if name.isidentifier():
                bound = self.variables.get(bound_flag(name), FALSE)
                if name in self.cells:
                    bound = self.emit(intrinsics.is_filled, self.cells[name])
                self.branch(bound, lambda: self.add(operator.setitem, [result, name, self.load(name)]), lambda: None)
        return result

    def closure(self, node: Node, defaults: Operand, keywords: Operand) -> Operand:
        for path, code in self.nested:
            found = self.file.find(code)
            if found is not None and (found.lineno, found.col_offset) == (node.lineno, node.col_offset):
                names = [self.private.get(name, name) for name in code.co_freevars]
                if not self.cells.keys() >= set(names):  # it uses a type parameter
                    raise self.unsupported(node)
                cells = [self.cells[name] for name in names]
                return self.emit(intrinsics.make_function, self.function, path, defaults, keywords, *cells)
        return NONE  # Python found this scope unreachable, and kept no code for it

    def lower_Lambda(self, node: Node) -> Operand:
        defaults = self.sequence(node.args.defaults, intrinsics.make_tuple, tuple)
        named = {arg.id: value for arg, value in zip(node.args.kwonlyargs, node.args.kw_defaults) if value}
        return self.closure(node, defaults, self.mapping(list(named), list(named.values())) if named else NONE)

    def lower_GeneratorExp(self, node: Node) -> Operand:
        return self.emit(operator.call, self.closure(node, Const(()), NONE), self.lower(node.generators[0].iter))

    def comprehend(self, node: Node, first: Operand, produce: Callable[[], object]) -> None:
        """Run `produce` in the loops and tests of a comprehension whose first iterable is `first`."""
        outer = dict(self.private)
        for name in assigned_names(generator.target for generator in node.generators):
            self.make_private(name)

        def clauses(position: int) -> None:
            if position == len(node.generators):
                produce()
                return
            generator = node.generators[position]

            def tests(remaining: list[Node]) -> None:
                if remaining:
                    self.branch(self.lower(remaining[0]), lambda: tests(remaining[1:]), lambda: None)
                else:
                    clauses(position + 1)

            def body(item: Value) -> None:
                self.assign(generator.target, item)
                tests(generator.ifs)

            self.loop(self.lower(generator.iter) if position else first, self.rebound([node]), body)

        clauses(0)
        self.private = outer

    def collect(self, node: Node, make: Callable, add: Callable, *parts: Node) -> Operand:
        result = self.emit(make)
        self.comprehend(
            node, self.lower(node.generators[0].iter), lambda: self.add(add, [result, *map(self.lower, parts)])
        )
        return result

    def lower_ListComp(self, node: Node) -> Operand:
        return self.collect(node, intrinsics.make_list, list.append, node.elt)

    def lower_SetComp(self, node: Node) -> Operand:
        return self.collect(node, intrinsics.make_set, set.add, node.elt)

    def lower_DictComp(self, node: Node) -> Operand:
        return self.collect(node, intrinsics.make_dict, operator.setitem, node.key, node.value)

    def lower_Yield(self, node: Node) -> Operand:
        return self.emit(Form.YIELD, self.optional(node.value))

    def lower_YieldFrom(self, node: Node) -> Operand:
        source, replies = self.emit(iter, self.lower(node.value)), self.emit(intrinsics.make_list)

        def reply(method: str, value: Operand) -> None:
            self.add(list.append, [replies, self.emit(intrinsics.make_tuple, method, value)])

        def pass_on(item: Value) -> None:
            error = Value("error")

            def handle() -> None:
                is_closing = self.emit(isinstance, error, GeneratorExit)
                self.branch(is_closing, lambda: self.fail(error), lambda: reply("throw", error))

            arms = [(Region(), lambda: reply("send", self.emit(Form.YIELD, item))), (Region([error]), handle)]
            self.alternatives(Form.TRY, [], arms)

        self.loop(self.emit(intrinsics.relay, source, replies), [], pass_on)
        return self.emit(intrinsics.returned_value, source)

    def assign(self, target: Node, value: Operand) -> None:
        match target:
            case gast.Name():
                self.store(target.id, value)
            case gast.Attribute():
                self.add(setattr, [self.lower(target.value), self.mangle(target.attr), value])
            case gast.Subscript():
                self.add(operator.setitem, [self.lower(target.value), self.lower(target.slice), value])
            case gast.Starred():
                self.assign(target.value, value)
            case _:
                star = next((k for k, part in enumerate(target.elts) if isinstance(part, gast.Starred)), None)
                for part, item in zip(target.elts, self.unpack(value, len(target.elts), star)):
                    self.assign(part, item)

    def unpack(self, value: Operand, count: int, star: int | None) -> list[Operand]:
        last = self.region.ops[-1] if self.region.ops else None
        if last and last.prim is intrinsics.make_tuple and last.result is value:
            if len(last.args) == count and star is None:
                return list(last.args)  # `a, b = b, a`
        items = self.emit(intrinsics.unpack, value, count, star)
        return [self.emit(operator.getitem, items, position) for position in range(count)]
