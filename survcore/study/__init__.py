"""Saved studies and their background jobs."""
