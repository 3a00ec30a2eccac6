"""Tells webhooks and people that a plate is ready, that something needs them, or of the end."""
