"""The derivative transforms, from IR to IR."""
