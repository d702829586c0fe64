"""Libraries that are imported on demand. `scipy_special.py` is read once `scipy.special` has been imported."""
