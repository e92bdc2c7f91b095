"""A particle filter, for a model that has a latent at each token."""
