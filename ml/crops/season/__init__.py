"""From dated photos or greenness values to a curve, its seasons and their dates."""
