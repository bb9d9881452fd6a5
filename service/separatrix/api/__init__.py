"""The HTTP layer: routes, middleware, and the formats of requests and responses."""
