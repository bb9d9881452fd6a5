"""All HTTP, with its status codes."""
