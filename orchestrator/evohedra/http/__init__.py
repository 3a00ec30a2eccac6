"""The HTTP API: a thin front for the same functions as the command line."""
