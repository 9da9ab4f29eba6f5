"""Uploaded files, read and labelled."""
