"""Made-up tables in the shapes of public ones, each with the right role of every column.

The roles are model-labelled, and were written down before any draft was made of a table.
"""
