"""What every layer shares: errors, the base of documents, reserving memory, cancelling, packing and logs."""
