"""Sheets for coders: how they are written, and how they are read back as people save them."""
