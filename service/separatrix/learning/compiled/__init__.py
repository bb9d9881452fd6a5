"""The row operations that compiled loops are built from, and the code that compiles those loops ahead of use."""
