"""What a generation learns from, and its tasks in order. Whoever calls it runs those tasks."""
