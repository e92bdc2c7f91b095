"""Latent-variable models of text, fast, with likelihoods you can check."""

import lazy_loader

__version__ = "0.2.0"

# The public names are in __init__.pyi. Each is imported when first used, so commands start at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
