"""From a function's code object, through its source and syntax tree, to untyped SSA."""
