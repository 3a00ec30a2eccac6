"""Who is asking, and what they may do: people, groups and tokens."""
