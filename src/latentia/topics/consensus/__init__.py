"""Topics that replicate: many short runs, what they agree on, and how firmly."""
