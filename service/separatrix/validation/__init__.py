"""What to expect on new rows: folds, the loop over them, figures, thresholds and checks of the data."""
