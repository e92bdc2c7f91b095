"""Soft-impute: the plain form by proximal gradient, and the weighted form by alternating."""
