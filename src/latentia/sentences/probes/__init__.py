"""Look for the faults that keep a model's figures from being bounds."""
