"""Drafts a problem from a table of earlier experiments, and says what was guessed and from what."""
