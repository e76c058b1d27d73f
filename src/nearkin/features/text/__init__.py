"""Documents to points: words, their weights, and the spaces that the self-tuning model tries."""
