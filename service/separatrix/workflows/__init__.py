"""What the service does, without HTTP. Each workflow is a function of the Service and a request."""
