"""What the cells of a grid mean: where the table starts, and its numbers, dates and column types."""
