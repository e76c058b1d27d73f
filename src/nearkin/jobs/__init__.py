"""A function for each command: paths in, a result object out."""
