"""Bayesian matrix factorisation: its Gibbs sampler, its posterior and its likelihood."""
