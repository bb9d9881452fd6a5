"""The use cases that touch the store, a file for each. They know nothing of HTTP."""
