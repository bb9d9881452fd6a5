"""The mathematics: numpy in, numpy out.

Throughout, n counts rows, d features and K hyperplanes. A hyperplane `w` has d + 1 numbers, the bias
last, and `W` stacks K of them.
"""
