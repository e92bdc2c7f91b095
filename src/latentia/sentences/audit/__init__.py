"""Measure any sentence VAE's figures, and say what they are worth."""
