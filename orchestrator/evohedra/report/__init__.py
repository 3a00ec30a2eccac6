"""What a campaign found and whether to trust it, as a page."""
