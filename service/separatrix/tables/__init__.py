"""Bytes to a typed table, and a table to a feature matrix."""
