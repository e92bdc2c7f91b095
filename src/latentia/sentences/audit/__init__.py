"""Measure a model's figures, probe it for faults, and judge what is claimed of it."""
