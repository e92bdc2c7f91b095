"""Bag-of-words models and their held-out estimators."""
