"""Users' files in; lcfit's own tables, with their provenance, in and out."""
