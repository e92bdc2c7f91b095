"""Latent Dirichlet allocation, and how it is fitted."""
