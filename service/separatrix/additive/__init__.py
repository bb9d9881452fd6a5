"""The additive model: a score is a sum of terms, each over one column or two. Start at `terms.py`."""
