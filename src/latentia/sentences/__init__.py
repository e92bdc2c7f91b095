"""LSTM and VAE language models, their bounds, and the audit.

The estimators hold NumPy arrays, and import the modules that need PyTorch only when they run a
network. Without PyTorch a model can still be loaded and shown.
"""
