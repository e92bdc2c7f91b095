"""A vector for each document: given by the user, read from a file, or computed by an encoder."""

from latentia.text.embeddings.attaching import embedded

__all__ = ["embedded"]
