"""Estimates, tests and regressions."""
