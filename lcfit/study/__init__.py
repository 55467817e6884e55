"""A study in memory: its scores, scales, sessions and strata, and the analysis on arrays."""
