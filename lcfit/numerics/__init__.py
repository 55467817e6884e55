"""Arrays in, arrays out: the models, the search and the statistics. No I/O, no settings."""
