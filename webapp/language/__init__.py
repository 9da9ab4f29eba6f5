"""The interface in the reader's language. docs/translating.md explains the three catalogues."""
