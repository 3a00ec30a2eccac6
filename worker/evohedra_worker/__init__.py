"""The numerics of Evohedra, as functions of arrays and a random generator."""
