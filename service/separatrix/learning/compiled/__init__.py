"""These are the row operations that compiled loops are built from, and the warming of their cache."""
