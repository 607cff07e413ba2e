"""Compiled, vectorised arithmetic. Importing any module here imports numba."""
