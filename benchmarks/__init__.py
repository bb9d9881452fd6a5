"""`make bench` runs them all, and `make bench ARGS=engine` one. docs/performance.md gives the method."""
