"""What the models see of a point, which model speaks for it, and their predictions."""
