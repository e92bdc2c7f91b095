"""What the topic models' fits share."""
