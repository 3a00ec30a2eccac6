"""What a user does to a campaign: creating, steering, adding jobs, telling results."""
