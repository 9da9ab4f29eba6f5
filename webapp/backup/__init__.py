"""Backups, restores, the check of every hash, and migrating safely."""
