"""The language, its builtins and its standard library."""
