"""Numerical methods that minimise an objective, for the algorithms that are defined by one."""
