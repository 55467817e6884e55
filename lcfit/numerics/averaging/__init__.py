"""Means and smooths of curves, and what they do to a curve's form."""
