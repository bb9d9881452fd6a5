"""Exact arithmetic: the rules' own source, run by Python on arrays of fractions."""
