"""Whether a hyperplane separates two sets of rows. Solvers only suggest; `proofs` checks every answer."""
