"""Compiled inner loops, shared by every native sampler. They allocate nothing and hold no GIL."""
