"""Bytes to a typed table. `reader.py` is the way in."""
