"""The operators of every GA in the project, and their use inside and across polyhedra."""
