"""Labelled datasets of simulated scans."""
