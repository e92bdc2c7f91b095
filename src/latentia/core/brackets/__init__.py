"""Pin a likelihood from both sides, given unbiased estimates of it."""
