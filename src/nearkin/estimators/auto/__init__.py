"""The self-tuning model."""
