"""A model in another language. The exports read effect tables."""
