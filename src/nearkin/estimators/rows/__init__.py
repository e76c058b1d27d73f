"""The stored rows with their answers, and adding and removing them."""
