"""A local page to read, name, merge and code in. Its journal keeps every change."""
