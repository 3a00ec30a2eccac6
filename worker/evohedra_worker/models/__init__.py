"""The model families, and the cross-validation that chooses among them."""
