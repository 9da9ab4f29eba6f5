"""The operation contract. Importing it loads pydantic and nothing heavier."""
