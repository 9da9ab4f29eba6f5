"""Which differences between runs are real. docs/comparing.md gives the reasons.

The web process calls this, so it keeps to the standard library.
"""
