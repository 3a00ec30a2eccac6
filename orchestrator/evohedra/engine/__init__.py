"""Decides what a campaign does next, and computes its generations. Start at `generation.py`."""
