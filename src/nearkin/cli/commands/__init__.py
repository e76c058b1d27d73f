"""One module for each command. A new one is found by its name."""
