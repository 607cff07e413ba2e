"""Adapters to PyMC, nutpie and CmdStan."""
