"""This package is the mathematics. It takes numpy arrays and returns them.

Throughout, n counts rows, d features and K hyperplanes. A hyperplane `w` has d + 1 numbers, the bias
last, and `W` stacks K of them.
"""
