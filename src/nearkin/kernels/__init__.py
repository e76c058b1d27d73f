"""Serial loops over plain arrays. Callers own validation, memory and threads."""
