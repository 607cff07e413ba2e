"""The checks behind `ogive check`."""
