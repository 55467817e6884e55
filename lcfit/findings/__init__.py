"""The statistics behind the report, each set as a table."""
