"""A random sample that coders have read: drawing it, reading it back, and what it shows."""
