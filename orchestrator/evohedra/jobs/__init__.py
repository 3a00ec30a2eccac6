"""The life of a job: its transitions, its lease, its place on a plate, and its result."""
