"""Separatrix trains, serves and explains linear classifiers."""
