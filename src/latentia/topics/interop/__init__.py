"""Other tools' topic models."""
