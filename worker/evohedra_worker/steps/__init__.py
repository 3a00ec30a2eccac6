"""The steps of a generation that a worker computes, one to a module."""
