"""Stages from a table of dated colour values, for people who have no photos."""
