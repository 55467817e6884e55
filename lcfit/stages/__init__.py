"""The analyses: tables and settings in, tables out."""
