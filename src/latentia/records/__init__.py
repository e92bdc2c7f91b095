"""Records of analyses: the version, the settings, and digests of the inputs and the results."""
