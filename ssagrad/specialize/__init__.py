"""Partial evaluation: from untyped SSA and example arguments to typed IR over numbers and arrays alone.

Calls are inlined, and tuples, objects, cells and closures are taken apart. What is read from outside becomes an
input, with guards that say when the result may be used again. Anything else raises `Untypable`.
"""
