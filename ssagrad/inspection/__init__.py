"""Show people what the compiler makes of a function."""
