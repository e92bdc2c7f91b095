"""A corpus that is tokenised to disk once, and then streamed."""
