"""Neighbours in, a weight for each stored row out."""
