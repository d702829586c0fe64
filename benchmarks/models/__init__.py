"""Whole models as their authors would write them. Each has a `MODEL`, its `arguments()` and the positions `WRT`."""
