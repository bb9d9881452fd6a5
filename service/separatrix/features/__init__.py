"""A table to a matrix of features. `preprocessor.py` is the way in."""
