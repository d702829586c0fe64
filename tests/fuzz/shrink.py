"""Cut a failing program down, one statement or expression at a time."""

import ast

from tests.fuzz.generate import without_unused

BLOCKS = ("body", "orelse", "finalbody")


def generated_functions(tree):
    return [node for node in reversed(tree.body) if getattr(node, "name", "").rstrip("0123456789") in ("f", "helper")]


def statement_edits(node):
    """Each edit is an owner, a field and a new value for it. Outer statements come first, since they gain the most."""
    for owner in ast.walk(node):
        for field in BLOCKS:
            block = getattr(owner, field, None)
            for k, statement in reversed(list(enumerate(block))) if isinstance(block, list) else ():
                inner = [getattr(statement, name) for name in BLOCKS if getattr(statement, name, None)]
                for replacement in ([], *inner) if not isinstance(statement, ast.Return) or owner is not node else ():
                    edited = [*block[:k], *replacement, *block[k + 1 :]]
                    yield owner, field, edited or [ast.Pass()] * (field == "body")


def expression_edits(node):
    def parts(value):
        if not isinstance(getattr(value, "ctx", ast.Load()), ast.Load) or not isinstance(value, ast.expr):
            return []
        children = value.args if isinstance(value, ast.Call) else ast.iter_child_nodes(value)
        simple = [] if isinstance(value, ast.Name | ast.Constant | ast.Slice) else [ast.Name("a"), ast.Name("u")]
        return [child for child in children if isinstance(child, ast.expr)] + simple

    for owner in ast.walk(node):
        for field, value in ast.iter_fields(owner):
            if isinstance(value, list):
                for k, item in enumerate(value):
                    yield from ((owner, field, [*value[:k], part, *value[k + 1 :]]) for part in parts(item))
            elif field != "func":
                yield from ((owner, field, part) for part in parts(value))


def candidates(source, edits):
    tree = ast.parse(source)
    for function in generated_functions(tree):
        for owner, field, new in list(edits(function)):
            old = getattr(owner, field)
            setattr(owner, field, new)
            yield ast.unparse(tree) + "\n"
            setattr(owner, field, old)


def may_hang(source):
    """Whether a `while` loop has lost the count that ends it."""
    return any(
        not isinstance(loop.body[0], ast.AugAssign)
        or ast.unparse(loop.body[0].value) != "1"
        or f"{ast.unparse(loop.body[0].target)} < " not in ast.unparse(loop.test)
        and not ast.unparse(loop.body[1:2]).startswith(f"if {ast.unparse(loop.body[0].target)} > 2:\n    break")
        for loop in ast.walk(ast.parse(source))
        if isinstance(loop, ast.While)
    )


def is_valid(source):
    try:
        compile(source, "candidate", "exec")
    except SyntaxError:
        return False
    return not may_hang(source)


def shrink(source, still_fails, attempts):
    """A shorter source for which `still_fails` holds, found in at most `attempts` calls of it."""
    tried = set()
    for edits in (statement_edits, statement_edits, expression_edits, statement_edits):
        position = 0
        while attempts:
            for position, candidate in enumerate(list(candidates(source, edits))[position:], position):
                if attempts and len(candidate) < len(source) and candidate not in tried and is_valid(candidate):
                    tried.add(candidate)
                    attempts -= 1
                    if still_fails(candidate):
                        source = without_unused(candidate)
                        break
            else:
                break
    return source
