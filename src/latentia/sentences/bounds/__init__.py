"""Held-out likelihoods of sentences, and bounds on them."""
