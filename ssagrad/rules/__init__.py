"""What each callable of Python, NumPy and SciPy means: a rule for the few primitives, a definition for the rest."""
