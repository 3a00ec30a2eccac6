"""The tasks outside a generation."""
