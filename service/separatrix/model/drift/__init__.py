"""Drift: how new rows differ from the training rows, and how far that moves their scores."""
