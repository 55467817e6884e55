"""The questions that open the page: a few sentences and one figure for each."""
