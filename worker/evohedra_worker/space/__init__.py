"""The geometry of a problem: which points are allowed, and how to draw and move them."""
