"""Sheets on their way into and out of a campaign's store."""
