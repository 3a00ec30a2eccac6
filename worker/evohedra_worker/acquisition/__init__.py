"""What a batch is worth, and choosing it."""
