"""Runs the epochs of the perceptron and LMS rules: orders the rows, divides up the work, and logs updates."""
