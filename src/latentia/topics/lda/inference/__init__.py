"""Held-out documents under LDA: the posterior of their topics, and their likelihood."""
