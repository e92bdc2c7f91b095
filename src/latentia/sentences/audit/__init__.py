"""Check any sentence VAE's figures, and probe it for faults."""
