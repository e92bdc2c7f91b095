"""The mixture of unigrams: its estimator, and EM in memory and over shards."""
