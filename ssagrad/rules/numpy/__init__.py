"""NumPy and `math`."""
