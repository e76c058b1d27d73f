"""Estimators that tune nothing: the drop-ins for scikit-learn's, and the textbook model."""
