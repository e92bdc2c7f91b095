"""Repeat an analysis under other defensible choices, and say which findings hold."""
