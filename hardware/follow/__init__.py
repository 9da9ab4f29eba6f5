"""Keeps a subject in the middle of the picture, by driving two motors."""
