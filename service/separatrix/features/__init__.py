"""Turns a table into a matrix of features. The entry point is `preprocessor.py`."""
