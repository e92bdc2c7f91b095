"""Low-rank matrix completion: singular value thresholding and soft-impute."""
