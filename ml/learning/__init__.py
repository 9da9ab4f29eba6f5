"""Splits, scores and classifiers that every study shares."""
