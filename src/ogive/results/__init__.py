"""Draws as ArviZ trees, their diagnostics, and their place on disk."""
