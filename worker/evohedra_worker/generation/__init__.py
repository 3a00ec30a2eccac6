"""A generation as pure functions, which have their tasks run by whoever calls them."""
