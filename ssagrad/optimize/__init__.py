"""Passes over typed IR. Each changes a region and its callees in place, and keeps their meaning."""
