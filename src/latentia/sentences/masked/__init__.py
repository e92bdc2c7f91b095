"""Masked and any-order models, whose latent is the order in which tokens are revealed.

Such a model gives p(x_i | x_S) for any set S of revealed places. Each order σ makes of those a
distribution p(x | σ) = Π_t p(x_σ(t) | x_σ(<t)), and the model's own is their mean.
"""
