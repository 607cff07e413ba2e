"""The native samplers' compiled updates."""
