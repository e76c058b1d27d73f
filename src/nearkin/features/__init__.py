"""Columns to points: scaling, weights and selection."""
