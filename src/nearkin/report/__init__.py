"""Result objects to one HTML page."""
