"""Models that Latentia did not fit, in a ranking: scored here, or on the user's word."""
