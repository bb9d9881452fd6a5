"""Reads the bytes of a file into a typed table. The entry point is `reader.py`."""
