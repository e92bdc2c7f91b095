"""Where work runs: compiled kernels, threads and Dask, within the memory that is free."""
