"""`make bench` runs them all, and `make bench ARGS=training` one. docs/performance.md gives the method."""
