"""Arguments in, one job, text out."""
