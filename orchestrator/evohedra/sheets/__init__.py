"""What the columns of a table mean for a problem: recipes, results, descriptors and stocks."""
