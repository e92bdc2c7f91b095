"""An adapter for each format of table that is read."""
