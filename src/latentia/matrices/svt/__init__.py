"""Singular value thresholding, for values without noise."""
