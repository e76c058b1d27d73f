"""Judgements of a model, as plain result objects."""
