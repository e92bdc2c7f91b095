"""Held-out likelihoods of sentences, and lower bounds on them."""
