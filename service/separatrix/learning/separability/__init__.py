"""Decides whether a hyperplane separates two sets of rows. `proofs` verifies every answer that a solver suggests."""
