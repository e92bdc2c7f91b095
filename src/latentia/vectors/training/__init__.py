"""From counts to vectors: shuffled tiles, AdaGrad over them, and refining."""
