"""What a user asks of a campaign: its status, predictions, models and findings."""
