"""Typed IR to scalar loops, and those to machine code through Numba."""
