"""The folded sections of the report: the full analyses, and every diagnostic."""
