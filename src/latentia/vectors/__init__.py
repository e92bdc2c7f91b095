"""Word vectors: co-occurrence counts, GloVe, queries, PCA and sparse codes."""
