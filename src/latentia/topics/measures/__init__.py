"""Functions of fitted topics, documents and their topic weights."""
