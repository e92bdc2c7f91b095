"""Bits-back compression, which turns a likelihood into a file.

One wrong bit in one probability garbles all that follows, so the decoder must repeat the encoder's
arithmetic on any machine. Probabilities here come from +, -, × and ÷ in a fixed order: strict
kernels, and NumPy's elementwise operations. Never use BLAS, PyTorch, a NumPy sum of floats, or a
library's exp or log for them. Any change to that arithmetic is a new format version.

A user's network cannot be held to that, so its code is decoded at once, and never handed out.
"""
