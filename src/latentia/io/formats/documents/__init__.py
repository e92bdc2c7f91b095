"""Adapters from a file that is one document to its text."""
