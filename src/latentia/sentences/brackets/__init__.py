"""Both bounds on a likelihood, from proposals that are fitted to each sentence."""
