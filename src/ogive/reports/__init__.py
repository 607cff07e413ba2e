"""HTML reports, their figures, and terminal tables."""
