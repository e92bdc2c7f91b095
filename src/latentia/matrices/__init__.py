"""Low-rank matrix completion: singular value thresholding, soft-impute and Gibbs sampling."""
