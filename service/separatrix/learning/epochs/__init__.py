"""This package runs the epochs of every rule: it orders the rows, shares out blocks and cores, and logs updates."""
