"""How many pieces a curve has, and where they start."""
