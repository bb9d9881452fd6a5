"""A classifier that needs no server: it is trained from tables, and then predicts, explains, evaluates and exports."""
