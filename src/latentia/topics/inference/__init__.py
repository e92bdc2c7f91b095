"""Held-out documents under fixed topics: their topic weights and their likelihood."""
