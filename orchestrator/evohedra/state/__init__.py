"""What is stored of a campaign, and what follows from it. Only this package talks to a store."""
