"""Metrics that a dataset defines for itself."""
