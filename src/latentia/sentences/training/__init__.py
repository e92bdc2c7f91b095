"""Fit the network by stochastic gradients."""
