"""The training rows: their parts, where work on them runs, their encoding, and samples. Start at `dataset.py`."""
