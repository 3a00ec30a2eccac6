"""What a liquid handler needs for a plate: worklists and protocols."""
