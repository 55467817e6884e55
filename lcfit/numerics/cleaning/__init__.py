"""Ranks and outliers."""
