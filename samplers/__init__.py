"""The native samplers."""
