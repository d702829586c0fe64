"""Timings, each printed as a Markdown table. Run one with `python -m benchmarks.NAME`."""
