"""Runs of operations, their results, and trained models."""
