"""What a serving process shares among its requests: memory, threads and caches."""
