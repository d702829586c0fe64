"""Parts of the rules for SciPy. The modules of `ssagrad.rules.libraries` import them when they are needed."""
