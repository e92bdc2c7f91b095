"""The network of both sentence models."""
