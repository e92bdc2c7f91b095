"""Weighted least squares, with clustered errors and their degrees of freedom."""
