"""Likelihoods across model families."""
