"""All HTTP. A route parses, makes one call and returns."""
