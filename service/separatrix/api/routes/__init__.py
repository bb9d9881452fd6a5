"""The routes, in a file for each resource. A route parses the request, makes one call and returns."""
