"""The learning algorithms and their mathematics. They take and return numpy arrays.

Throughout, n counts rows, d features and K hyperplanes. A hyperplane `w` has d + 1 numbers, the bias
last, and `W` stacks K of them.
"""
