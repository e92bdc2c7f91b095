"""pLSA: its estimator, and EM in memory and over shards."""
