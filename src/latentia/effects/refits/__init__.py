"""Measure documents' topic weights without bias, refitting the topics where they were fitted."""
