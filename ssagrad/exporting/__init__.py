"""Modules that compute derivatives without ssagrad."""
