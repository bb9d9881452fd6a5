"""What turns the loops of the algorithms into machine code, and keeps it."""
