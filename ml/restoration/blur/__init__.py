"""Estimating the blur of one picture, with no reference."""
