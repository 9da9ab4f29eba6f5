"""The sheet editor's document, and what the preview process works out for it."""
