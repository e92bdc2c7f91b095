"""Topics that follow embeddings: each document's nearest anchors are more words."""
