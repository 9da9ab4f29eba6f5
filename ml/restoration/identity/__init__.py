"""Finding the original of a degraded picture."""
