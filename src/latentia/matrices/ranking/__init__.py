"""Recommend columns to a row, judge such lists, and fit entries that all have one value."""
