"""The before/after viewer."""
