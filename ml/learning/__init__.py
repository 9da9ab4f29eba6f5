"""Splits, scores and classifiers that every study shares."""

GALLERY_PICTURES = 48  # the most that one gallery of a result shows
