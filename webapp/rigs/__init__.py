"""Rigs: their rows and REST API, and the relay between them and their viewers."""
