"""From topics to findings: the effects of covariates on topics, with intervals."""
