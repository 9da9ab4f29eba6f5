"""The radargram viewer with its picks, and the scene editor."""
