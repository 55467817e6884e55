"""The least-squares optimum over all transition points."""
