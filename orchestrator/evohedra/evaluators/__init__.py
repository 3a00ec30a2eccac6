"""Runs a command or a function on the jobs of a campaign, near or far."""
