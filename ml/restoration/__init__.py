"""Diagnosing a degraded picture, restoring it, and naming its original."""
